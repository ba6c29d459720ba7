// A hashed grid of the bodies, and a walk through those that may be near one.

#import "adding.wgsl"

// A bucket has 1 + its first body, under the stamp of the build that wrote it. With any other stamp it is empty, so a
// build need not clear the grid. A body's link in `sums` is 1 + the next.
struct Grid {
    // Of the latest build, and of the latest that has been searched.
    stamp: u32,
    searched: u32,
    heads: array<u32>,
}

var<storage, read_write> grid: Grid;
// The same buffers as `grid` and `sums`. An atomic load would pass a GPU's nearest cache by.
var<storage, read_write> atomic_grid: array<atomic<u32>>;
var<storage, read_write> links: array<u32>;
// The bodies that are too large for a cell, which every other body tries.
var<storage, read> oversized: array<u32>;

const NOBODY = 0xffffffffu;
// From one stamp to the next. There are 64.
const STAMP = 0x4000000u;

// In units of 1024 quanta.
fn coarse(place: vec4<u32>) -> vec3<u32> {
    return (high_bits(place) << vec3(22u)) | (place.xyz >> vec3(10u));
}

// The 27 cells around any one lie in 27 different buckets.
fn bucket_of(cell: vec3<u32>) -> u32 {
    return (cell.x + dot(cell.yz, settings.strides)) & (settings.buckets - 1u);
}

fn way_to(place: vec4<u32>, other: vec4<u32>) -> vec3<f32> {
    return vec3<f32>(bitcast<vec3<i32>>(other.xyz - place.xyz)) * settings.quantum;
}

fn is_filled(head: u32, stamp: u32) -> bool {
    return head - stamp - 1u < STAMP - 1u;
}

// Each substep starts here. This and the other kernels that mostly have nothing to do stride over their work.
@compute @workgroup_size(WIDTH)
fn fill_grid(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let stale = atomicLoad(&control.stale);
    let stamp = grid.searched + STAMP;
    if id.x == 0u {
        control.substep++;
        control.building = stale;
        atomicStore(&control.supported, 0u);
        if stale != 0u {
            grid.stamp = stamp;
            atomicAdd(&control.rebuilds, 1u);
            atomicStore(&control.crowded, 0u);
        }
    }
#if PAIRED == true
    for (var index = id.x; index < stale * settings.count; index += groups.x * WIDTH) {
        let flags = spins[index].w;
        let bucket = bucket_of(coarse(places[index]) / settings.cell);
        if flags >= (ALIVE | COLLIDES) && kind_of(flags).links.y == 0u {
            let head = atomicExchange(&atomic_grid[2u + bucket], stamp + index + 1u);
            links[word_of(index, 7u)] = select(0u, head - stamp, is_filled(head, stamp));
        }
    }
#endif
}

// For each thread of the kernel after `fill_grid`. A build clears what is outdated in one 32nd of the buckets, so none
// keeps a stamp until it comes round again. To a walk beside it, such a bucket is empty both before and after.
fn tidy_grid(own: u32, threads: u32) {
    let stamp = grid.stamp;
    if own == 0u {
        grid.searched = stamp;
        atomicStore(&control.stale, 0u);
    }
    let share = control.building * (settings.buckets / 32u);
    let first = (stamp / STAMP) % 32u * share;
    for (var at = first + own; at < first + share; at += threads) {
        if !is_filled(grid.heads[at], stamp) {
            grid.heads[at] = 0u;
        }
    }
}

struct Walk {
    // The bucket of the first of 27 cells, and a bit for each that has bodies and is still to come.
    first: u32,
    cells: u32,
    link: u32,
    // How many oversized bodies are to come after the cells.
    oversized: u32,
    // Of the body that was found last.
    place: vec4<u32>,
}

fn filled_in_row(first: u32, stamp: u32) -> u32 {
    let at = (first + vec3(0u, 1u, 2u)) & vec3(settings.buckets - 1u);
    let filled = vec3(is_filled(grid.heads[at.x], stamp), is_filled(grid.heads[at.y], stamp), is_filled(grid.heads[at.z], stamp));
    return dot(vec3<u32>(filled), vec3(1u, 2u, 4u));
}

fn filled_in_layer(first: u32, stamp: u32) -> u32 {
    let stride = settings.strides.x;
    return filled_in_row(first, stamp) | (filled_in_row(first + stride, stamp) << 3u) | (filled_in_row(first + 2u * stride, stamp) << 6u);
}

// It looks into all 27 buckets at once, so that no load waits for another. A loop would not be unrolled.
fn start_walk(own: Party, kind: Kind) -> Walk {
    let first = bucket_of(coarse(own.place) / settings.cell - 1u);
    let stamp = grid.stamp;
    let stride = settings.strides.y;
    let cells = filled_in_layer(first, stamp) | (filled_in_layer(first + stride, stamp) << 9u) | (filled_in_layer(first + 2u * stride, stamp) << 18u);
    let collides = own.flags >= (ALIVE | COLLIDES);
    return Walk(first, select(0u, cells, collides && kind.links.y == 0u), 0u, select(0u, settings.oversized, collides), own.place);
}

fn goes_on(walk: Walk) -> bool {
    return (walk.cells | walk.link | walk.oversized) != 0u;
}

// A body that may be near, or NOBODY. On a GPU it tries just one, or each thread that has found one would wait for the
// whole of another's walk. A software adapter tries until it finds one, since it pays for the caller's loop in full.
fn walk_on(walk: ptr<function, Walk>, own: Party) -> u32 {
    let side = f32(settings.cell) * 1024.0 * settings.quantum;
    while ((*walk).cells | (*walk).link) != 0u {
        if (*walk).link == 0u {
            let step = firstTrailingBit((*walk).cells);
            let layer = (step * 57u) >> 9u;
            let row = (step * 43u) >> 7u;
            (*walk).link = grid.heads[bucket_of(vec3((*walk).first + step - 3u * row, row - 3u * layer, layer))] % STAMP;
            (*walk).cells &= (*walk).cells - 1u;
        }
        let found = (*walk).link - 1u;
        (*walk).link = links[word_of(found, 7u)];
        if settings.uneven != 0u || keeps_among_equals(own.index, found) {
            (*walk).place = places[found];
            let apart = way_to(own.place, (*walk).place);
            if dot(apart, apart) < side * side {
                return found;
            }
        }
#if PLANAR == true
        return NOBODY;
#endif
    }
    if (*walk).oversized == 0u {
        return NOBODY;
    }
    (*walk).oversized--;
    let found = oversized[(*walk).oversized];
    (*walk).place = places[found];
    return found;
}

// Of the neighbours on two opposite sides in a lattice, a body keeps one. In any other order, it keeps about half.
fn keeps_among_equals(own: u32, other: u32) -> bool {
    return own != other && (own < other) == (((own ^ other) & 1u) == 1u);
}
