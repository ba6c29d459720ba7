// Sums over runs of bodies, always in the same order. report.py adds the runs up.

#import "state.wgsl"

struct Tally {
    // Bodies, sleepers, bodies that touch, and mass.
    counts: vec4<f32>,
    // Mass times position, and kinetic energy.
    moments: vec4<f32>,
    // Momentum, and the highest speed.
    motion: vec4<f32>,
    lowest: vec4<f32>,
    highest: vec4<f32>,
}

// The first body of each run, and the one after its last.
var<storage, read> runs: array<vec2<u32>>;
var<storage, read_write> tallies: array<Tally>;
var<workgroup> partial: array<Tally, WIDTH>;

fn joined(a: Tally, b: Tally) -> Tally {
    let motion = vec4(a.motion.xyz + b.motion.xyz, max(a.motion.w, b.motion.w));
    return Tally(a.counts + b.counts, a.moments + b.moments, motion, min(a.lowest, b.lowest), max(a.highest, b.highest));
}

@compute @workgroup_size(WIDTH)
fn tally(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let run = runs[group.x];
    var sum = Tally(vec4(0.0), vec4(0.0), vec4(0.0), vec4(3e38), vec4(-3e38));
    for (var index = run.x + lane; index < run.y; index += WIDTH) {
        let spin = spins[index];
        if spin.w >= ALIVE {
            let awake = f32((spin.w & ASLEEP) == 0u);
            let motion = motions[index];
            let velocity = motion.xyz * awake;
            let volume = motion.w * motion.w * motion.w;
            let mobility = kinds[spin.w & KIND].mobility;
            let mass = volume / mobility.w;
            let own_spin = turned(undone(quats[index]), bitcast<vec3<f32>>(spin.xyz)) * (motion.w * awake);
            let energy = 0.5 * (mass * dot(velocity, velocity) + volume * dot(own_spin, own_spin / mobility.xyz));
            let position = vec4(position_of(places[index]), 0.0);
            let counts = vec4(1.0, 1.0 - awake, f32((notes[index] & TOUCHING) != 0u), mass);
            sum = joined(sum, Tally(counts, vec4(mass * position.xyz, energy), vec4(mass * velocity, length(velocity)), position, position));
        }
    }
    partial[lane] = sum;
    workgroupBarrier();
    if lane == 0u {
        for (var other = 1u; other < WIDTH; other++) {
            sum = joined(sum, partial[other]);
        }
        tallies[group.x] = sum;
    }
}
