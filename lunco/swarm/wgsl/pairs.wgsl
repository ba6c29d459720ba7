// Finds which bodies are near each other, and lets each such pair act.
//
// One body of a pair keeps it. The pairs are found again, through a hashed grid, once any body has gone half the skin.
// A body with more neighbours than room keeps the nearest, and walks the grid for the rest in every substep.

#import "grid.wgsl"
#import "law.wgsl"

// Pair k of body i is at k × count + i. x is the other body, under a 6-bit exponent that is 0 with no memory.
// yzw are the memory's six numbers.
var<storage, read_write> pairs: array<vec4<u32>>;
var<storage, read_write> crowded: array<u32>;

const OTHER = 0x3ffffffu;

fn remembered(pair: vec4<u32>) -> Memory {
    let exponent = pair.x >> 26u;
    let size = bitcast<f32>((exponent + 80u) << 23u);
    let middle = unpack2x16snorm(pair.z);
    return Memory(exponent != 0u, size * vec3(unpack2x16snorm(pair.y), middle.x), size * vec3(middle.y, unpack2x16snorm(pair.w)));
}

fn packed(other: u32, memory: Memory) -> vec4<u32> {
    if !memory.known {
        return vec4(other, 0u, 0u, 0u);
    }
    let largest = max(abs(memory.strain), abs(memory.turn));
    let exponent = clamp((bitcast<u32>(max(largest.x, max(largest.y, largest.z))) >> 23u) + 1u, 81u, 143u);
    let shrink = bitcast<f32>((254u - exponent) << 23u);
    let strain = memory.strain * shrink;
    let turn = memory.turn * shrink;
    return vec4(other | ((exponent - 80u) << 26u), pack2x16snorm(strain.xy), pack2x16snorm(vec2(strain.z, turn.x)), pack2x16snorm(turn.yz));
}

// Whether two bodies are within the skin of each other by the balls around them, may collide, and the first would keep
// the pair. A body that is much smaller keeps it.
fn is_own_pair(a: Party, first: Kind, b: Party, second: Kind) -> bool {
    let reach = a.radius + b.radius + settings.skin;
    let apart = way_to(a.place, b.place);
    let wraps = any(coarse(b.place) - coarse(a.place) + (1u << 21u) >= vec3(1u << 22u));
    let uneven = settings.uneven != 0u && max(a.radius, b.radius) > 1.25 * min(a.radius, b.radius);
    var keeps = select(keeps_among_equals(a.index, b.index), (a.radius < b.radius), uneven);
    keeps = select(keeps, second.links.y != 0u, (first.links.y != 0u) != (second.links.y != 0u));
    let meets = b.flags >= (ALIVE | COLLIDES) && (first.ids.w & second.ids.z) != 0u;
    return keeps && meets && !wraps && dot(apart, apart) < reach * reach;
}

// Bodies in the order of the bits of a positive measure of their distance, and then of their numbers.
struct Four {
    distances: vec4<u32>,
    bodies: vec4<u32>,
}

fn is_before(entry: vec2<u32>, four: Four) -> vec4<bool> {
    return (entry.xxxx < four.distances) | ((entry.xxxx == four.distances) & (entry.yyyy < four.bodies));
}

// With the entry in its place, and the last of the five left out.
fn ranked(four: Four, entry: vec2<u32>) -> Four {
    let before = is_before(entry, four);
    let shifted = vec4(false, before.xyz);
    return Four(
        select(four.distances, select(entry.xxxx, four.distances.xxyz, shifted), before),
        select(four.bodies, select(entry.yyyy, four.bodies.xxyz, shifted), before),
    );
}

@compute @workgroup_size(WIDTH)
fn find_pairs(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let end = control.building * settings.count;
    tidy_grid(id.x, groups.x * WIDTH);
    for (var index = id.x; index < end; index += groups.x * WIDTH) {
        find_pairs_of(index);
    }
}

fn find_pairs_of(index: u32) {
    let spin = spins[index];
    let kind = kind_of(spin.w);
    let own = party(index, places[index], motions[index], spin, kind);
    var nearest = array(Four(vec4(NOBODY), vec4(NOBODY)), Four(vec4(NOBODY), vec4(NOBODY)));
    var count = 0u;
    var walk = start_walk(own, kind);
    while goes_on(walk) {
        let next = walk_on(&walk, own);
        if next == NOBODY {
            continue;
        }
        let its_spin = spins[next];
        let its_kind = kind_of(its_spin.w);
        let other = party(next, walk.place, motions[next], its_spin, its_kind);
        if !is_own_pair(own, kind, other, its_kind) {
            continue;
        }
        let apart = way_to(own.place, other.place);
        var found = meet(own.solid, other.solid, apart, settings.skin);
        var gap = settings.skin;
        for (var k = 0u; k < POINTS; k++) {
            gap = select(gap, min(gap, found.points[k].w), k < found.count);
        }
        if found.count == 0u {
            continue;
        }
        // Among boxes that all touch, those that meet face to face have the nearest centres.
        let entry = vec2(bitcast<u32>(max(gap + own.radius + 0.02 * (length(apart) - other.thickness), 0.0)), next);
        let last = vec2(nearest[0].distances.w, nearest[0].bodies.w);
        nearest[1] = ranked(nearest[1], select(entry, last, is_before(entry, nearest[0]).w));
        nearest[0] = ranked(nearest[0], entry);
        count++;
    }
    let kept = min(count, settings.room);
    var first = nearest[0].bodies;
    var second = select(nearest[1].bodies, vec4(NOBODY), vec4(4u, 5u, 6u, 7u) >= vec4(kept));

    // The pairs that stay close up, with their memory, and the new ones follow.
    let note = notes[index];
    var to = index;
    for (var at = index; at < ((note & PAIRS) >> PAIRS_SHIFT) * settings.count; at += settings.count) {
        let pair = pairs[at];
        let other = vec4(pair.x & OTHER);
        if any(first == other) || any(second == other) {
            first = select(first, vec4(NOBODY), first == other);
            second = select(second, vec4(NOBODY), second == other);
            if to != at {
                pairs[to] = pair;
            }
            to += settings.count;
        }
    }
    for (; to < kept * settings.count; to += settings.count) {
        let least = min(first, second);
        let other = vec4(min(min(least.x, least.y), min(least.z, least.w)));
        first = select(first, vec4(NOBODY), first == other);
        second = select(second, vec4(NOBODY), second == other);
        pairs[to] = vec4(other.x, 0u, 0u, 0u);
    }
    notes[index] = (note & ~(TRAVEL | PAIRS | CROWDED)) | (kept << PAIRS_SHIFT) | select(0u, CROWDED, count > kept);
    if count > kept {
        let at = atomicAdd(&control.crowded, 1u);
        if at < settings.crowded_room {
            crowded[at] = index;
        }
    }
}

// Adds the other's share to its sums, and the first's to what is gathered.
fn act(own: Party, kind: Kind, other: Party, its_kind: Kind, before: Memory, gathered: ptr<function, Gathered>) -> Memory {
    let apart = way_to(own.place, other.place);
    let out = interact(own, other, apart, mixed(kind.material, its_kind.material), before);
    if out.counts != 0 {
        let share = sum_of(own, kind, out.impulse, out.moment, out.counts, gathered);
        let sum = (*gathered).sum;
        (*gathered).sum = Sum(sum.velocity + share.velocity, sum.spin + share.spin, sum.counts + share.counts);
        (*gathered).deepest = max((*gathered).deepest, out.overlap);
        add_sum(other.index, sum_of(other, its_kind, -out.impulse, cross(apart, out.impulse) - out.moment, out.counts, gathered));
#if ALIKE == false
        note_overlap(its_kind, select(0.0, out.overlap, its_kind.links.x != kind.links.x));
#endif
    }
    return out.memory;
}

@compute @workgroup_size(WIDTH)
fn press_pairs(@builtin(global_invocation_id) id: vec3<u32>) {
    if thread(id) < settings.count {
        press_pairs_of(thread(id));
    }
}

fn press_pairs_of(index: u32) {
    let count = (notes[index] & PAIRS) >> PAIRS_SHIFT;
    if count == 0u {
        return;
    }
    let spin = spins[index];
    let kind = kind_of(spin.w);
    let own = party(index, places[index], motions[index], spin, kind);
    var gathered: Gathered;
    var at = index;
    loop {
        let pair = pairs[at];
        let next = pair.x & OTHER;
        let its_spin = spins[next];
        let its_kind = kind_of(its_spin.w);
        let other = party(next, places[next], motions[next], its_spin, its_kind);
        let memory = act(own, kind, other, its_kind, remembered(pair), &gathered);
        if memory.known || pair.x != next {
            pairs[at] = packed(next, memory);
        }
        // With the test at the end, a software adapter does not go through the loop once more for nothing.
        at += settings.count;
        if at >= count * settings.count {
            break;
        }
    }
    hand_in(own, kind, gathered);
}

// The pairs for which a body has no room. They act like the others, but remember nothing.
@compute @workgroup_size(WIDTH)
fn press_crowded(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    press_rest(id.x, groups.x * WIDTH, atomicLoad(&control.crowded));
}

// With more `listed` than there is room for, each thread tries the body of its own number.
fn press_rest(own: u32, threads: u32, listed: u32) {
    let all_listed = listed <= settings.crowded_room;
    // A few such bodies would keep the whole device waiting, so their walks are split among threads that are idle.
    let parts = select(1u, 28u, 28u * listed <= threads && all_listed);
    for (var at = own; at < select(settings.count, listed * parts, all_listed); at += threads) {
        var index = at;
        if all_listed {
            index = crowded[at / parts];
        }
        if (notes[index] & CROWDED) != 0u {
            press_rest_of(index, at % parts, parts);
        }
    }
}

fn press_rest_of(index: u32, part: u32, parts: u32) {
    let spin = spins[index];
    let kind = kind_of(spin.w);
    let own = party(index, places[index], motions[index], spin, kind);
    var walk = start_walk(own, kind);
    if parts > 1u {
        walk.cells &= 1u << part;
        walk.oversized *= u32(part == 27u);
    }
    var gathered: Gathered;
    var tests = 0u;
    while goes_on(walk) {
        let next = walk_on(&walk, own);
        if next == NOBODY {
            continue;
        }
        let its_spin = spins[next];
        let its_kind = kind_of(its_spin.w);
        let other = party(next, walk.place, motions[next], its_spin, its_kind);
        var fresh = is_own_pair(own, kind, other, its_kind);
        for (var k = 0u; fresh && k < settings.room; k++) {
            fresh = (pairs[k * settings.count + index].x & OTHER) != next;
        }
        if fresh {
            act(own, kind, other, its_kind, Memory(true, vec3(0.0), vec3(0.0)), &gathered);
            tests++;
        }
    }
    hand_in(own, kind, gathered);
    atomicAdd(&control.fallback_tests, tests);
}

// The three kernels above in one. While the pairs are being found, the list of crowded bodies is not yet whole.
@compute @workgroup_size(WIDTH)
fn find_and_press(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let index = thread(id);
    let threads = groups.x * groups.y * WIDTH;
    tidy_grid(index, threads);
    var listed = settings.crowded_room + 1u;
    if control.building == 0u {
        listed = atomicLoad(&control.crowded);
    } else if index < settings.count {
        find_pairs_of(index);
    }
    if index < settings.count {
        press_pairs_of(index);
    }
    press_rest(index, threads, listed);
}
