// The contact between two GPU bodies: a spring and a damper along the normal, across it and against turning.
//
// All pairs act at once, so a damper or a blow gives only its share among the pairs on the two bodies. A spring is not
// shared, so it stores energy and makes none. Its stiffness follows from the pair's own mass.

#import "adding.wgsl"

// Under a steady load the normal spring takes a set of this share of the overlap, over so many substeps. That damps
// the slow swaying of a bed, on which a damper that is stable has little hold.
const SET = 0.27;
const SETTING = 20.0;
// From so many pairs on a body, the springs are shared too.
const DENSEST = 12.0;
// Against turning, beside `STIFFNESS`.
const TURNING_STIFFNESS = 0.06;

// What a contact remembers, in m: the set along the normal with the shear across it, and its turn times its radius.
struct Memory {
    known: bool,
    strain: vec3<f32>,
    turn: vec3<f32>,
}

// On the first body, and opposite on the second.
struct Outcome {
    impulse: vec3<f32>,
    // About the first's centre.
    moment: vec3<f32>,
    counts: i32,
    overlap: f32,
    memory: Memory,
}

fn velocity_at(a: Party, b: Party, apart: vec3<f32>, arm: vec3<f32>) -> vec3<f32> {
    return a.velocity + cross(a.spin, arm) - b.velocity - cross(b.spin, arm - apart);
}

// The largest change of their slip for a unit impulse across the normal.
fn yielding_across(a: Party, b: Party, apart: vec3<f32>, arm: vec3<f32>, normal: vec3<f32>) -> f32 {
#if ROUND == true
    return a.lightness + b.lightness + a.turning * dot(arm, arm) + b.turning * dot(arm - apart, arm - apart);
#else
    let s = across(normal);
    let t = cross(normal, s);
    let first = yielding(a, arm, s) + yielding(b, arm - apart, s);
    let second = yielding(a, arm, t) + yielding(b, arm - apart, t);
    let both = dot(cross(arm, s), a.turning * cross(arm, t)) + dot(cross(arm - apart, s), b.turning * cross(arm - apart, t));
    return 0.5 * (first + second) + length(vec2(0.5 * (first - second), both));
#endif
}

// The normal impulses that would by themselves change each point's velocity by `wanted` or more.
fn normal_impulses(a: Party, b: Party, apart: vec3<f32>, found: Manifold, wanted: vec4<f32>) -> vec4<f32> {
#if ROUND == true
    return vec4(max(wanted.x, 0.0) / (a.lightness + b.lightness), 0.0, 0.0, 0.0);
#else
    let n = found.normal;
    let on_a = mat4x3(cross(found.points[0].xyz, n), cross(found.points[1].xyz, n), cross(found.points[2].xyz, n), cross(found.points[3].xyz, n));
    let shift = cross(apart, n);
    let on_b = on_a - mat4x3(shift, shift, shift, shift);
    let even = vec4(a.lightness + b.lightness);
    let response = transpose(on_a) * (a.turning * on_a) + transpose(on_b) * (b.turning * on_b) + mat4x4(even, even, even, even);
    let own = select(vec4(0.0), 1.0 / vec4(response[0].x, response[1].y, response[2].z, response[3].w), vec4(0u, 1u, 2u, 3u) < vec4(found.count));
    var impulses = vec4(0.0);
    for (var sweeps = select(8u, 1u, found.count == 1u); sweeps > 0u; sweeps--) {
        impulses.x = max(0.0, impulses.x + (wanted.x - dot(response[0], impulses)) * own.x);
        impulses.z = max(0.0, impulses.z + (wanted.z - dot(response[2], impulses)) * own.z);
        impulses.y = max(0.0, impulses.y + (wanted.y - dot(response[1], impulses)) * own.y);
        impulses.w = max(0.0, impulses.w + (wanted.w - dot(response[3], impulses)) * own.w);
    }
    return impulses;
#endif
}

fn interact(a: Party, b: Party, apart: vec3<f32>, material: vec4<f32>, before: Memory) -> Outcome {
    var out: Outcome;
    let h = settings.h;
    let thinner = min(a.thickness, b.thickness);
    // Two substeps ahead, so that a pair is counted before it acts.
    var found = meet(a.solid, b.solid, apart, 2.0 * h * (length(a.velocity - b.velocity) + sweep(a) + sweep(b)) + SLOP * thinner);
    if found.count == 0u {
        return out;
    }
    let n = found.normal;
    var gaps = vec4(1e30);
    var closing = vec4(0.0);
#if ROUND == true
    { // A software adapter would not unroll the loop.
        const k = 0u;
#else
    for (var k = 0u; k < POINTS; k++) {
#endif
        if k < found.count {
            let point = found.points[k];
            let arm = point.xyz - 0.5 * point.w * n;
            found.points[k] = vec4(arm, point.w);
            gaps[k] = point.w;
            closing[k] = -dot(n, velocity_at(a, b, apart, arm));
        }
    }
    let gap = min(min(gaps.x, gaps.y), min(gaps.z, gaps.w));
    let touches = gap < SLOP * thinner;
    let fast = closing > vec4(settings.slowest_blow);
    let blow = !before.known && any(fast & (closing * h > gaps));
    out.counts = select(0, PRESSES, touches || any(2.0 * h * closing > gaps));
    out.counts += select(0, STRIKES, !before.known && any(fast & (2.0 * h * closing > gaps)));
    out.overlap = -gap / thinner;

    let among = mix(counts_of(a.flags), counts_of(b.flags), b.lightness / (a.lightness + b.lightness));
    let parts = select(among.x, among.y, blow);
    let sprung = select(min(parts, DENSEST) / h, 0.0, blow);
    let taken = max(dot(before.strain, n), 0.0);
    let open = gaps + taken;
    let bounces = blow && material.z > 0.0;
    let firmness = select(STIFFNESS, SPHERES_STIFFNESS, (a.solid.shape | b.solid.shape) == SPHERE);
    let aims = select(select(-open * firmness * sprung, -open / h, open > vec4(0.0)), material.z * closing, vec4(bounces) & (closing * h > gaps));
    let impulses = normal_impulses(a, b, apart, found, aims + closing) / parts;
    let pressing = dot(impulses, vec4(1.0));
    out.memory.known = gap < 0.0;
    out.memory.strain = n * mix(taken, -SET * gap, 1.0 / SETTING);
    if pressing <= 0.0 {
        return out;
    }

    // Friction acts at the centre of pressure.
    var arm = found.points[0].xyz;
    var spread = 0.0;
#if ROUND == false
    let arms = mat4x3(arm, found.points[1].xyz, found.points[2].xyz, found.points[3].xyz);
    arm = arms * (impulses / pressing);
    spread = dot(impulses, vec4(distance(arms[0], arm), distance(arms[1], arm), distance(arms[2], arm), distance(arms[3], arm)));
#endif
    var motion = velocity_at(a, b, apart, arm);
    let strain = before.strain + h * motion;
    let shear = strain - n * dot(strain, n);
#if ROUND == false
    if blow {
        motion += cross(a.turning * cross(arm, n * pressing), arm) + cross(b.turning * cross(arm - apart, n * pressing), arm - apart);
    }
#endif
    let slip = motion - n * dot(motion, n);
    let mass = 1.0 / (yielding_across(a, b, apart, arm, n) * parts);
    let stiffness = mass * STIFFNESS * sprung;
    let friction = limited(-stiffness * shear - mass * select(0.5, 1.0, blow) * slip, material.x * pressing, material.y * pressing);
    if !blow {
        out.memory.strain += limited(shear, material.x * pressing / stiffness, material.y * pressing / stiffness);
    }
    out.impulse = n * pressing + friction;
    out.moment = cross(arm, out.impulse);

    let radius = a.thickness * b.thickness / (a.thickness + b.thickness);
    let rolling = material.w * radius * pressing;
    let twisting = max(rolling, material.y * spread);
    if (#{ROLLING} || POINTS > 1u) && twisting > 0.0 {
        let inertia = 1.0 / ((a.turning_most + b.turning_most) * parts);
        let spring = inertia * TURNING_STIFFNESS * sprung / radius;
        let turn = before.turn + (h * radius) * (a.spin - b.spin);
        let torque = -spring * turn - 0.5 * inertia * (a.spin - b.spin);
        let along = dot(torque, n);
        out.moment += n * clamp(along, -twisting, twisting) + limited(torque - n * along, rolling, rolling);
        if !blow {
            let twist = dot(turn, n);
            out.memory.turn = n * clamp(twist, -twisting / spring, twisting / spring) + limited(turn - n * twist, rolling / spring, rolling / spring);
        }
    }
    return out;
}
