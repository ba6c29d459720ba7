// Turns a placer's rows into the renderer's instances, and finds where they are. members.py fills the buffers.
// A thread has a run of members to itself, so the instances come in the same order every time.

#import "row.wgsl"

// LuncoInstance of the prelude.
struct Instance {
    outer: mat4x4<f32>,
    inverse: mat4x4<f32>,
    color: vec4<f32>,
}

struct Member {
    row: u32,
    // Its place in `locals`.
    local: u32,
    // Its place in `colours`, or for `carry` in `instances`.
    number: u32,
    // What sorting.wgsl sorts by.
    key: f32,
}

// Places are in metres and world axes, from the eye.
struct Job {
    // Where the rows' origin is.
    shift: vec3<f32>,
    count: u32,
    // The box of a member's geometry, in its own frame.
    centre: vec3<f32>,
    threads: u32,
    half: vec3<f32>,
    // The radius that decides how fine its mesh is, or 0 for always the finest.
    radius: f32,
    // The cube outside which a member is left out of the bounds.
    middle: vec3<f32>,
    fence: f32,
    // Those of the view's sides, facing inwards.
    planes: array<vec4<f32>, 4>,
    // The radii in pixels below which each coarser mesh will do.
    limits: vec4<f32>,
    // Across a metre: 1 m away, or anywhere if the view is orthographic.
    pixels: f32,
    orthographic: u32,
    // The threads of `take_samples`.
    samples: u32,
    // The first instance that `scatter` writes.
    first: u32,
}

// Each mesh upright, each mirrored, and then what is out of view: large, and small.
const MESHES = 5u;
const BINS = 12u;

// What a thread has found. After `add_up`, each bin holds the thread's first instance, and one more tally the totals.
struct Tally {
    low: vec4<f32>,
    high: vec4<f32>,
    // In fours.
    bins: array<vec4<u32>, 3>,
}

var<storage, read> job: Job;
var<storage, read> rows: array<Row>;
// From a member's own frame to its row's.
var<storage, read> locals: array<Instance>;
var<storage, read> colours: array<vec4<f32>>;
var<storage, read_write> members: array<Member>;
var<storage, read_write> samples: array<Row>;
var<storage, read_write> tallies: array<Tally>;
var<storage, read_write> instances: array<Instance>;

fn is_shown(row: Row) -> bool {
    let exponents = bitcast<vec3<u32>>(row.position) & vec3(0x7f800000u);
    return row.shown != 0.0 && all(exponents != vec3(0x7f800000u));
}

fn placed(row: Row, local: Instance) -> Instance {
    let q = row.quat;
    let skew = mat3x3<f32>(0.0, q.z, -q.y, -q.z, 0.0, q.x, q.y, -q.x, 0.0);
    let turn = mat3x3<f32>(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0) + skew * (2.0 * q.w) + skew * skew * 2.0;
    let s = row.scale.xyz;
    // What is squashed flat gets the adjugate, which still turns its normal.
    let volume = s.x * s.y * s.z;
    let undo = s.yzx * s.zxy / select(volume, 1.0, volume == 0.0);
    let back = transpose(mat3x3<f32>(turn[0] * undo.x, turn[1] * undo.y, turn[2] * undo.z));
    let place = row.position + job.shift;
    let outer = mat4x4<f32>(
        vec4(turn[0] * s.x, 0.0), vec4(turn[1] * s.y, 0.0), vec4(turn[2] * s.z, 0.0), vec4(place, 1.0));
    let inverse = mat4x4<f32>(vec4(back[0], 0.0), vec4(back[1], 0.0), vec4(back[2], 0.0), vec4(-(back * place), 1.0));
    return Instance(outer * local.outer, local.inverse * inverse, local.color);
}

fn centre_of(outer: mat4x4<f32>) -> vec3<f32> {
    return (outer * vec4(job.centre, 1.0)).xyz;
}

// Half the box that holds it, in world axes.
fn reach_of(outer: mat4x4<f32>) -> vec3<f32> {
    return mat3x3<f32>(abs(outer[0].xyz), abs(outer[1].xyz), abs(outer[2].xyz)) * job.half;
}

fn bin_of(outer: mat4x4<f32>) -> u32 {
    let centre = centre_of(outer);
    let reach = reach_of(outer);
    let scale = max(length(outer[0].xyz), max(length(outer[1].xyz), length(outer[2].xyz)));
    let away = select(length(centre), 1.0, job.orthographic != 0u);
    let coarser = select(vec4(0u), vec4(1u), vec4(job.radius * scale * job.pixels) < job.limits * away);
    let mesh = select(coarser.x + coarser.y + coarser.z + coarser.w, 0u, job.radius == 0.0);
    var seen = true;
    for (var side = 0; side < 4; side++) {
        let plane = job.planes[side];
        seen = seen && dot(plane, vec4(centre, 1.0)) + dot(abs(plane.xyz), reach) >= 0.0;
    }
    let mirrored = dot(cross(outer[0].xyz, outer[1].xyz), outer[2].xyz) < 0.0;
    return select(2u * MESHES + u32(mesh > 1u), mesh + MESHES * u32(mirrored), seen);
}

// The first member of a thread's run, and the one after its last.
fn run_of(thread: u32) -> vec2<u32> {
    let each = (job.count + job.threads - 1u) / job.threads;
    return min(vec2(thread, thread + 1u) * each, vec2(job.count));
}

// Each thread gives one row that is shown, if it has one. Together they are spread over all the members.
@compute @workgroup_size(64)
fn take_samples(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= job.samples {
        return;
    }
    let own = (job.count - id.x + job.samples - 1u) / job.samples;
    let start = (id.x * 2654435761u) >> 8u;
    var row: Row;
    for (var n = 0u; n < own; n++) {
        row = rows[members[id.x + (start + n) % own * job.samples].row];
        if is_shown(row) {
            break;
        }
    }
    samples[id.x] = row;
}

@compute @workgroup_size(64)
fn survey(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= job.threads {
        return;
    }
    var tally: Tally;
    var low = vec3(3e38);
    var high = vec3(-3e38);
    let run = run_of(id.x);
    for (var n = run.x; n < run.y; n++) {
        let row = rows[members[n].row];
        if is_shown(row) {
            let outer = placed(row, locals[members[n].local]).outer;
            let bin = bin_of(outer);
            tally.bins[bin / 4u][bin % 4u] += 1u;
            if all(abs(row.position + job.shift - job.middle) <= vec3(job.fence)) {
                low = min(low, centre_of(outer) - reach_of(outer));
                high = max(high, centre_of(outer) + reach_of(outer));
            }
        }
    }
    tally.low = vec4(low, 0.0);
    tally.high = vec4(high, 0.0);
    tallies[id.x] = tally;
}

var<workgroup> shares: array<Tally, 64>;

fn joined(a: Tally, b: Tally) -> Tally {
    var both = Tally(min(a.low, b.low), max(a.high, b.high), a.bins);
    for (var n = 0u; n < BINS / 4u; n++) {
        both.bins[n] += b.bins[n];
    }
    return both;
}

// One workgroup, in which each thread has a share of the tallies.
@compute @workgroup_size(64)
fn add_up(@builtin(local_invocation_index) lane: u32) {
    let own = min(vec2(lane, lane + 1u) * ((job.threads + 63u) / 64u), vec2(job.threads));
    let nothing = Tally(vec4(3e38), vec4(-3e38), array<vec4<u32>, 3>());
    var share = nothing;
    for (var n = own.x; n < own.y; n++) {
        share = joined(share, tallies[n]);
    }
    shares[lane] = share;
    workgroupBarrier();
    var total = nothing;
    var next = nothing;
    for (var n = 0u; n < 64u; n++) {
        if n == lane {
            next = total;
        }
        total = joined(total, shares[n]);
    }
    var start = job.first;
    for (var bin = 0u; bin < BINS; bin++) {
        next.bins[bin / 4u][bin % 4u] += start;
        start += total.bins[bin / 4u][bin % 4u];
    }
    for (var n = own.x; n < own.y; n++) {
        let found = tallies[n];
        tallies[n].bins = next.bins;
        next = joined(next, found);
    }
    if lane == 0u {
        tallies[job.threads] = total;
    }
}

@compute @workgroup_size(64)
fn scatter(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= job.threads {
        return;
    }
    var next = tallies[id.x].bins;
    let run = run_of(id.x);
    for (var n = run.x; n < run.y; n++) {
        let member = members[n];
        let row = rows[member.row];
        if is_shown(row) {
            var instance = placed(row, locals[member.local]);
            instance.color = colours[min(member.number, arrayLength(&colours) - 1u)];
            let bin = bin_of(instance.outer);
            instances[next[bin / 4u][bin % 4u]] = instance;
            next[bin / 4u][bin % 4u] += 1u;
        }
    }
}

// Gives each member the key that puts the farthest first.
@compute @workgroup_size(64)
fn measure(@builtin(global_invocation_id) id: vec3<u32>) {
    let run = run_of(id.x);
    for (var n = run.x; n < run.y; n++) {
        let row = rows[members[n].row];
        members[n].key = select(0.0, -length(placed(row, locals[members[n].local]).outer[3].xyz), is_shown(row));
    }
}

// Takes instances that are in their bodies' frames to where the bodies are.
@compute @workgroup_size(64)
fn carry(@builtin(global_invocation_id) id: vec3<u32>) {
    let run = run_of(id.x);
    for (var n = run.x; n < run.y; n++) {
        instances[members[n].number] = placed(rows[members[n].row], instances[members[n].number]);
    }
}
