// The kernels that call a user's hook. They write back only what it has changed.

#import "abi.wgsl"

var<storage, read_write> customs: array<vec4<f32>>;
// For each kind: from the shape's axes to the body's own.
var<storage, read> turns: array<vec4<f32>>;

fn fetch(own: u32, count: u32) -> Body {
    let spin = spins[subject];
    let motion = motions[subject];
    let note = notes[subject];
    let kind = kinds[spin.w & KIND];
    var body: Body;
    body.position = position_of(places[subject]) + settings.origin;
    body.orientation = composed(quats[subject], undone(turns[spin.w & KIND]));
    body.asleep = (spin.w & ASLEEP) != 0u;
    body.velocity = select(motion.xyz, vec3(0.0), body.asleep);
    body.spin = select(bitcast<vec3<f32>>(spin.xyz), vec3(0.0), body.asleep);
    body.custom = customs[subject];
    body.alive = true;
    body.touching = (note & TOUCHING) != 0u;
    body.rest = (note & REST) >> REST_SHIFT;
    body.mass = motion.w * motion.w * motion.w / kind.mobility.w;
    body.radius = kind.size.w * motion.w;
    body.gravity_scale = kind.forces.x;
    body.index = own - span.thread;
    body.count = count;
    body.solver = kind.ids.y;
    dice = vec4(span.key.x + first_turn, span.key.y ^ world.tick_high, body.index, world.tick);
    return body;
}

// By their bits, so that a compiler drops all that concerns a member which the hook leaves alone.
fn differ(a: vec4<f32>, b: vec4<f32>) -> bool {
    return any(bitcast<vec4<u32>>(a) != bitcast<vec4<u32>>(b));
}

fn constants_of(body: Body) -> vec4<f32> {
    return vec4(body.mass, body.radius, body.gravity_scale, f32(body.touching));
}

fn numbers_of(body: Body) -> vec4<u32> {
    return vec4(body.rest, body.index, body.count, body.solver);
}

// A body with a fault is left as it was.
fn store(before: Body, after: Body) {
    if differ(constants_of(before), constants_of(after)) || any(numbers_of(before) != numbers_of(after)) || (after.asleep && !before.asleep) {
        fault(OVERWRITTEN);
        return;
    }
    let placed = differ(before.position.xyzz, after.position.xyzz);
    let rotated = differ(before.orientation, after.orientation);
    let pushed = differ(before.velocity.xyzz, after.velocity.xyzz);
    let spun = differ(before.spin.xyzz, after.spin.xyzz);
    let noted = differ(before.custom, after.custom);
    let way = select(vec3(0.0), after.position - before.position, placed) + after.shift;
    let size = dot(after.orientation, after.orientation);
    if !is_finite(way) || (rotated && !(is_finite(vec3(size)) && size > 1e-30)) || (noted && !all_finite(after.custom))
        || (pushed && !is_finite(after.velocity)) || (spun && !is_finite(after.spin)) {
        fault(NOT_FINITE);
        return;
    }

    if noted {
        customs[subject] = after.custom;
    }
    // Zero of either sign leaves a sleeper asleep.
    var woken = before.asleep && !after.asleep;
    if pushed && any(after.velocity != before.velocity) {
        motions[subject] = vec4(after.velocity, motions[subject].w);
        woken = before.asleep;
    }
    if spun && any(after.spin != before.spin) {
        spins[subject] = vec4(bitcast<vec3<u32>>(after.spin), spins[subject].w);
        woken = before.asleep;
    }
    if rotated {
        quats[subject] = normalize(composed(after.orientation, turns[spins[subject].w & KIND]));
    }
    var removed = !after.alive;
    let displaced = any(way != vec3(0.0));
    if displaced {
        let place = moved(places[subject], way, f32((world.tick * 0x9e3779b9u) >> 8u) / 16777216.0);
        if place.w != 0xffffffffu {
            places[subject] = place;
        } else if !removed {
            removed = true;
            atomicAdd(&control.escaped, 1u);
        }
    }
    if removed {
        spins[subject].w &= ~ALIVE;
    }
    // The solver judges the speed of a body that is awake, so one under a gentle drag can still fall asleep.
    if woken || displaced || rotated || removed {
        disturb(subject, displaced || rotated || removed);
    }
}

#ifdef DEFINES_solve
@compute @workgroup_size(WIDTH)
fn run_solve(@builtin(global_invocation_id) id: vec3<u32>) {
    let count = take_up(thread(id));
    if count != 0u && spins[subject].w >= ALIVE {
        let before = fetch(thread(id), count);
        var body = before;
        solve(&body);
        store(before, body);
    }
}
#endif

#ifdef DEFINES_condition
@compute @workgroup_size(WIDTH)
fn run_condition(@builtin(global_invocation_id) id: vec3<u32>) {
    let count = take_up(thread(id));
    first_turn = 1u << 16u;
    if count != 0u && spins[subject].w >= ALIVE {
        let before = fetch(thread(id), count);
        var body = before;
        condition(&body);
        store(before, body);
    }
}
#endif
