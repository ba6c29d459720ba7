// The contacts between one GPU body and the rigid solver's colliders. They are solved together, after all else that acts
// on the body, so a collider that takes no reaction is rigid under any load.
//
// ROLLING and BOUNCING say whether any material has rolling friction, and restitution. With LONE, a body has at most one
// contact.

#import "colliders.wgsl"
#import "moving.wgsl"
#import "reactions.wgsl"

// The last of a body's pairs is its grip, where owners take the reaction.
var<storage, read_write> pairs: array<vec4<u32>>;

#if ROUND == true
const BATCH = select(3u, 1u, #{LONE});
#else
const BATCH = 12u;
#endif
// Radii a second, at which what has been put inside a collider comes out, unless that takes the reaction.
const EASING_OUT = 2.0;
// m/s of slip under which friction is static, as on the CPU.
const STICKING = 1e-3;

struct Support {
    arm: vec3<f32>,
    owner: u32,
    normal: vec3<f32>,
    // The speed along the normal that the body must reach there.
    aim: f32,
    // The velocity there at which it does not slip, and the owner's spin.
    ground: vec3<f32>,
    spin: vec3<f32>,
    // The owner's change of velocity for a unit impulse along the normal and across it, and of spin for a unit moment.
    give: vec3<f32>,
    // The coefficient of friction, and the arm of rolling friction.
    grip: vec2<f32>,
    // So far.
    pressing: f32,
    friction: vec3<f32>,
    torque: vec3<f32>,
}

alias Batch = array<Support, BATCH>;

// A small batch is indexed by constants alone, so that it can stay in registers.
fn point_at(points: ptr<function, Batch>, k: u32) -> Support {
#if ROUND == true
    var p = (*points)[0];
    if k == 1u {
        p = (*points)[1u % BATCH];
    }
    if k == 2u {
        p = (*points)[2u % BATCH];
    }
    return p;
#else
    return (*points)[k];
#endif
}

fn set_point(points: ptr<function, Batch>, k: u32, p: Support) {
#if ROUND == true
    if k == 0u {
        (*points)[0] = p;
    }
    if k == 1u {
        (*points)[1u % BATCH] = p;
    }
    if k == 2u {
        (*points)[2u % BATCH] = p;
    }
#else
    (*points)[k] = p;
#endif
}

fn owner_yielding(owner: Owner, arm: vec3<f32>, direction: vec3<f32>) -> f32 {
    let moment = cross(arm, direction);
    return dot(direction, owner.linear * direction) + dot(moment, 2.0 * (owner.coupled * direction) + owner.angular * moment);
}

// One pass of projected Gauss-Seidel over one point.
fn relax(own: Party, point: ptr<function, Support>, now: ptr<function, Move>) {
    let p = *point;
    let n = p.normal;
    let lacking = p.aim - dot(n, (*now).velocity + cross((*now).spin, p.arm)) - p.give.x * p.pressing;
    let pressing = max(0.0, p.pressing + lacking / (yielding(own, p.arm, n) + p.give.x));
    var velocity = (*now).velocity + n * ((pressing - p.pressing) * own.lightness);
    var spin = (*now).spin + own.turning * cross(p.arm, n * (pressing - p.pressing));

    // Across the normal it takes the step for the direction that yields most, so that friction opposes the slip.
    let motion = velocity + cross(spin, p.arm) - p.ground + p.give.y * p.friction;
    let slip = motion - n * dot(motion, n);
#if ROUND == true
    let most = own.lightness + own.turning * dot(p.arm, p.arm);
#else
    let s = across(n);
    let most = yielding(own, p.arm, s) + yielding(own, p.arm, cross(n, s)) - own.lightness;
#endif
    let sticking = p.friction - slip / (most + p.give.y);
    var friction = limited(sticking, p.grip.x * pressing, p.grip.x * pressing);
    velocity += (friction - p.friction) * own.lightness;
    spin += own.turning * cross(p.arm, friction - p.friction);

#if ROLLING == true
    let rolling = p.grip.y * pressing;
    let lag = spin - p.spin + p.give.z * p.torque;
    var torque = limited(p.torque - lag / (own.turning_most + p.give.z), rolling, rolling);
#if ROUND == true
    // Where both frictions hold, they are found together. In turn they converge so slowly that a load would creep.
    if rolling > 0.0 && all(friction == sticking) {
        let twist = n * dot(lag, n);
        let pivoting = own.turning * (own.lightness + p.give.y) / (most + p.give.y);
        let held = p.torque - twist / (own.turning + p.give.z) - (lag - twist) / (pivoting + p.give.z);
        let more = cross(p.arm, held - p.torque) * (own.turning / (most + p.give.y));
        if length(held) <= rolling && length(friction + more) <= p.grip.x * pressing {
            torque = held;
            friction += more;
            velocity += more * own.lightness;
            spin += own.turning * cross(p.arm, more);
        }
    }
#endif
    spin += own.turning * (torque - p.torque);
    (*point).torque = torque;
#endif
    (*now).velocity = velocity;
    (*now).spin = spin;
    (*point).pressing = pressing;
    (*point).friction = friction;
}

// `free` has the velocities that the body would have with no collider.
fn support(free: Move, kind: Kind) -> Move {
    let own = free.own;
    let position = free.position;
    let h = settings.h;
    let slop = SLOP * own.thickness;
    // What float32 makes of a position is no overlap.
    let noise = 2.4e-7 * max(abs(position.x), max(abs(position.y), abs(position.z)));
    let reach = 2.0 * h * top_speed(free) + slop + noise;
    let lookout = LOOKOUT * settings.skin;
    var clearance = lookout;
    // Against an owner that takes the reaction, friction has a spring: that owner, and the bits of the shear in m.
    let grip_at = (MOST_PAIRS - 1u) * settings.count + own.index;
    var grip = vec4(0u);
    var now = free;
    var search: Search;
    var touch: Touch;
    var used = 0u;
    var more = true;
    loop {
        var points: Batch;
        var count = 0u;
        while count < BATCH {
            if used == touch.manifold.count {
                touch = next_touch(&search, own.solid, position, own.radius, max(reach, lookout), 2.0 * h, kind.ids.z);
                used = 0u;
                more = touch.manifold.count != 0u;
                if !more {
                    break;
                }
            }
            let point = touch.manifold.points[used % POINTS];
            let arm = point.xyz;
            let gap = point.w;
            used++;
            // A box's gap to a triangle's edge may be up to twice the distance.
            clearance = min(clearance, gap * select(0.5, 1.0, is_ball(own.solid)) - noise);
            if gap > reach + 2.0 * h * owners.fastest {
                continue;
            }
            let n = touch.manifold.normal;
            let owner = owner_of(touch.owner);
            let lever = position + arm - owner.position.xyz;
            let material = mixed(kind.material, touch.material);
            var p: Support;
            p.arm = arm;
            p.owner = touch.owner;
            p.normal = n;
            p.ground = owner.velocity.xyz + cross(owner.spin.xyz, lever);
            p.spin = owner.spin.xyz;
            let motion = own.velocity + cross(own.spin, arm) - p.ground;
            let closing = -dot(motion, n);
            p.grip = vec2(select(material.x, material.y, length(motion + n * closing) > STICKING), material.w * own.thickness);
            let out = STIFFNESS * max(-gap - noise, 0.0) / h;
            var aim = select(select(min(out, EASING_OUT * own.thickness), out, owner.velocity.w != 0.0), -gap / h, gap > 0.0);
            let gaining = -dot(free.acceleration, n);
            if #{BOUNCING} && material.z > 0.0 && closing > settings.slowest_blow && (closing + max(gaining, 0.0) * h) * h > gap {
                let after = h - clamp(gap / (closing + 0.5 * gaining * gap / closing), 0.0, h);
                let rebound = material.z * (closing + gaining * (h - after));
                aim = max(rebound - gaining * after, 0.0);
                if own.solid.shape == SPHERE && owner.velocity.w == 0.0 {
                    now.shift += n * (max((rebound - 0.5 * gaining * after) * after, 0.0) - max(gap, 0.0) - aim * h);
                }
            }
            p.aim = aim + dot(p.ground, n);
#ifndef STILL
            if owner.velocity.w != 0.0 {
                let s = across(n);
                let turning = owner.angular[0].x + owner.angular[1].y + owner.angular[2].z;
                let sideways = owner_yielding(owner, lever, s) + owner_yielding(owner, lever, cross(n, s));
                p.give = vec3(owner_yielding(owner, lever, n), 2.0 * sideways, 4.0 * turning);
                if gap < slop || 2.0 * h * closing > gap {
                    count_contact(touch.owner, own.index);
                }
                if grip.x == 0u && gap < slop {
                    let before = pairs[grip_at];
                    let strain = select(vec3(0.0), bitcast<vec3<f32>>(before.yzw), before.x == touch.owner) + h * motion;
                    grip = vec4(touch.owner, bitcast<vec3<u32>>(strain - n * dot(strain, n)));
                }
                if grip.x == touch.owner {
                    p.ground -= bitcast<vec3<f32>>(grip.yzw) * (STIFFNESS / h);
                }
            }
#endif
            now.touches |= gap < slop + noise;
            note_overlap(kind, (-gap - noise) / own.thickness);
            set_point(&points, count, p);
            count++;
        }

        for (var sweeps = 0u; sweeps < 40u; sweeps++) {
            let before = now;
            var k = 0u;
            loop {
                if k < count {
                    var p = point_at(&points, k);
                    relax(own, &p, &now);
                    set_point(&points, k, p);
                }
                k++;
                if #{LONE} || k >= count {
                    break;
                }
            }
            let change = length(now.velocity - before.velocity) + length(now.spin - before.spin) * own.radius;
            if change <= 1e-4 * length(now.velocity - free.velocity) || (count <= 1u && own.solid.shape == SPHERE && points[0].grip.y == 0.0) {
                break;
            }
        }

#ifndef STILL
        // What is rigid has the last word, or a body that is pinched against it would creep.
        for (var k = 0u; grip.x != 0u && k < count; k++) {
            var p = point_at(&points, k);
            if p.give.z == 0.0 {
                relax(own, &p, &now);
                set_point(&points, k, p);
            }
        }
#endif

        var longest = 0.0;
        var done = 0u;
        loop {
            let p = point_at(&points, done);
            if p.pressing > 0.0 {
                now.pressed = true;
                let impulse = -p.normal * p.pressing - p.friction;
                add_reaction(p.owner, own.index, IMPULSE, impulse);
#ifndef STILL
                let owner = owner_of(p.owner);
                if owner.position.w != 0.0 {
                    add_reaction(p.owner, own.index, MOMENT, cross(position + p.arm - owner.position.xyz, impulse) - p.torque);
                }
#endif
                longest = max(longest, select(0.0, p.give.y * p.grip.x * p.pressing * h / STIFFNESS, p.owner == grip.x));
            }
            done++;
            if #{LONE} || done >= count {
                break;
            }
        }
        grip = vec4(grip.x, bitcast<vec3<u32>>(limited(bitcast<vec3<f32>>(grip.yzw), longest, longest)));
        if #{LONE} || !more {
            break;
        }
    }
    if settings.room < MOST_PAIRS && any(pairs[grip_at] != grip) {
        pairs[grip_at] = grip;
    }
    now.note = (now.note & ~CLEARANCE) | (u32(max(clearance - 0.5 * reach - h * owners.fastest, 0.0) * (255.0 / lookout)) << CLEARANCE_SHIFT);
    return now;
}

@compute @workgroup_size(WIDTH)
fn move_supported(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let end = atomicLoad(&control.supported);
    var at = id.x;
    if at >= end {
        return;
    }
    // Loops here have their test at the end, or a software adapter would go through them once more for nothing.
    loop {
        let index = supported[at];
        let spin = spins[index];
        let kind = kind_of(spin.w);
        end_move(support(begin_move(index, spin, kind), kind), kind);
        at += groups.x * WIDTH;
        if at >= end {
            break;
        }
    }
}
