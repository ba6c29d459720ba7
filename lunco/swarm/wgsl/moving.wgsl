// One body's substep, before and after it meets the colliders.

#import "fields.wgsl"
#import "parties.wgsl"
#import "sums.wgsl"

#if PLANAR == true
var<storage, read_write> sums: array<i32>;
#else
var<storage, read_write> sums: array<vec4<i32>>;
#endif
// The bodies that may touch a collider in this substep.
var<storage, read_write> supported: array<u32>;

const TICKS_TO_SLEEP = 20u;
// The share of the speed that wakes it, from which a sleeper gives way to other bodies.
const GIVING_WAY = 0.02;
// Skins within which a body looks for colliders. If there is none, that is its clearance.
const LOOKOUT = 4.0;

struct Move {
    // As the substep began.
    own: Party,
    scale: f32,
    position: vec3<f32>,
    acceleration: vec3<f32>,
    counts: u32,
    link: i32,
    note: u32,
    velocity: vec3<f32>,
    spin: vec3<f32>,
    // To be added to its way, where it bounces part way through the substep.
    shift: vec3<f32>,
    touches: bool,
    pressed: bool,
}

// The first or the second four words.
fn half_sum(body: u32, half: u32) -> vec4<i32> {
#if PLANAR == true
    let at = word_of(body, 4u * half);
    let run = word_of(0u, 1u);
    return vec4(sums[at], sums[at + run], sums[at + 2u * run], sums[at + 3u * run]);
#else
    let words = sums[2u * body + half];
    let borrowed = vec4(0, i32(words.x < 0), 0, i32(words.z < 0 && half == 0u));
    return select(words, words + borrowed, #{TWINNED});
#endif
}

fn clear_sum(body: u32, link: i32) {
#if PLANAR == true
    for (var word = 0u; word < 7u; word++) {
        sums[word_of(body, word)] = 0;
    }
#else
    sums[2u * body] = vec4(0);
    sums[2u * body + 1u] = vec4(0, 0, 0, link);
#endif
}

// Of any part of its surface, towards anything.
fn top_speed(body: Move) -> f32 {
    var after = body.own;
    after.spin = body.spin;
    return max(length(body.velocity), length(body.own.velocity)) + max(sweep(body.own), sweep(after));
}

// It changes no buffer.
fn begin_move(index: u32, spin: vec4<u32>, kind: Kind) -> Move {
    let h = settings.h;
    owners_substep = (control.substep - 1u) % settings.substeps;
    let motion = motions[index];
    let own = party(index, places[index], motion, spin, kind);
    let position = position_of(own.place);
    let note = notes[index];
    let pulled = acceleration_at(position + 0.5 * h * own.velocity, kind, own.radius, own.lightness);
    let acceleration = select(pulled, vec3(0.0), (note & PARKED) != 0u);
    let linear = half_sum(index, 0u);
    let angular = half_sum(index, 1u);
    var change = vec3<f32>(linear.xyz);
    var turn = vec3<f32>(angular.xyz);
#if ALIKE == false
    if kind.links.y != 0u {
        change += vec3<f32>(half_sum(settings.count + kind.links.y - 1u, 0u).xyz) / FINER;
        turn += vec3<f32>(half_sum(settings.count + kind.links.y - 1u, 1u).xyz) / FINER;
    }
#endif
    let velocity = own.velocity * kind.forces.z + (acceleration * h + change / UNITS);
    let spun = own.spin * kind.forces.w + turn / (UNITS * own.radius);
    let pressed = any(change != vec3(0.0));
    return Move(own, motion.w, position, acceleration, u32(linear.w), angular.w, note, velocity, spun, vec3(0.0), linear.w != 0, pressed);
}

// The spin of a body with this orientation and angular momentum, up to the common scale of its moments.
fn spin_for(quat: vec4<f32>, momentum: vec3<f32>, kind: Kind) -> vec3<f32> {
    return turned(quat, turned(undone(quat), momentum) * kind.mobility.xyz);
}

// Gives the spin afterwards.
fn turn_body(index: u32, spin: vec3<f32>, kind: Kind) -> vec3<f32> {
    let quat = quats[index];
#if ROUND == true
    quats[index] = normalize(composed(rotation_by(settings.h * spin), quat));
    return spin;
#else
    // The midpoint rule, with the angular momentum held.
    let momentum = turned(quat, turned(undone(quat), spin) / kind.mobility.xyz);
    var midway = spin;
    for (var again = 0; again < 3; again++) {
        midway = spin_for(composed(rotation_by(0.5 * settings.h * midway), quat), momentum, kind);
    }
    let after = normalize(composed(rotation_by(settings.h * midway), quat));
    quats[index] = after;
    return spin + (spin_for(after, momentum, kind) - spin_for(quat, momentum, kind));
#endif
}

fn end_move(body: Move, kind: Kind) {
    let own = body.own;
    let index = own.index;
    let last = owners_substep + 1u == settings.substeps;
    if body.counts != 0u {
        clear_sum(index, body.link);
    }
#if ALIKE == false
    if kind.links.y != 0u {
        clear_sum(settings.count + kind.links.y - 1u, 0);
    }
#endif
    if !(is_finite(body.velocity) && is_finite(body.spin)) {
        atomicMax(&control.broken, ~index);
        return;
    }

    // A sleeper's pose is held, but it still passes its load on. The speed that an unbalanced one gives it wakes it.
    let speed = max(length(body.velocity), length(body.spin) * own.radius);
    var flags = (own.flags & (KIND | ASLEEP | COLLIDES | ALIVE)) | counts_code(body.counts);
    var note = (body.note & ~TOUCHING) | select(0u, TOUCHING, body.touches);
    if speed >= settings.rest_speed || !(body.touches || (note & PARKED) != 0u) {
        flags &= ~ASLEEP;
        note &= ~(REST | PARKED);
    } else if last && speed < settings.sleep_speed && (flags & ASLEEP) == 0u {
        note += 1u << REST_SHIFT;
        flags |= select(0u, ASLEEP, ((note & REST) >> REST_SHIFT) >= TICKS_TO_SLEEP);
    }
    var spin = body.spin;
    // Held among springs, it would pass a load on late, which drives its neighbours' sway up to the speed that frees it.
    // So that speed lies far below the one that wakes it.
    let gives_way = body.counts != 0u && (note & PARKED) == 0u && speed > GIVING_WAY * settings.rest_speed;
    if (flags & ASLEEP) == 0u || gives_way {
        // In free flight this is the leapfrog method.
        let way = settings.h * select(0.5 * (own.velocity + body.velocity), body.velocity, body.pressed) + body.shift;
        // The same dither for all bodies keeps a slow drift true, and bodies of one velocity together.
        let place = moved(own.place, way, f32((control.substep * 0x9e3779b9u) >> 8u) / 16777216.0);
        let escapes = place.w == 0xffffffffu;
        places[index] = select(place, own.place, escapes);
        spin = turn_body(index, spin, kind);

        let gone = select(0.0, length(way) + settings.h * sweep(own), (flags & COLLIDES) != 0u);
        let used = gone * (2.0 * f32(TRAVEL) / settings.skin);
        let travel = min(f32(note & TRAVEL) + ceil(used), f32(TRAVEL));
        note = (note & ~TRAVEL) | u32(travel);
        // Early enough for the two substeps that a pair looks ahead.
        if escapes || travel + 2.0 * used >= f32(TRAVEL) {
            find_pairs_again();
        }
        if escapes {
            flags &= ~ALIVE;
            atomicAdd(&control.escaped, 1u);
        }
        if last && gone > own.thickness {
            atomicAdd(&control.too_fast, 1u);
        }
    }
    motions[index] = vec4(body.velocity, body.scale);
    spins[index] = vec4(bitcast<vec3<u32>>(spin), flags);
    notes[index] = note;
}
