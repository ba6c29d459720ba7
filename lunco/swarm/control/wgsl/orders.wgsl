// Changes that the CPU makes to single bodies. orders.py packs the rows.

#import "../../wgsl/state.wgsl"

// What a row sets or does.
const POSITION = 1u;
const QUAT = 2u;
const VELOCITY = 4u;
const SPIN = 8u;
const IMPULSE = 16u;
const AT_A_POINT = 32u;
const VALUES = 64u;
const REMOVAL = 128u;

struct Order {
    body: u32,
    what: u32,
    // For `let_out`: 1 + the body that had its site before, and where its emitter counts clashes.
    earlier: u32,
    emitter: u32,
    place: vec4<u32>,
    // Or the custom values.
    quat: vec4<f32>,
    linear: vec3<f32>,
    angular: vec3<f32>,
}

struct Orders {
    count: u32,
    rows: array<Order>,
}

// As in place.wgsl.
struct Framing {
    offset: vec4<f32>,
    turn: vec4<f32>,
    stretch: vec4<f32>,
}

var<storage, read> orders: Orders;
var<storage, read> framings: array<Framing>;
var<storage, read_write> customs: array<vec4<f32>>;
var<storage, read_write> clashes: array<atomic<u32>>;

// In m, however far apart they are.
fn way_between(first: vec4<u32>, second: vec4<u32>) -> vec3<f32> {
    let low = bitcast<vec3<i32>>(second.xyz - first.xyz);
    let borrowed = vec3<i32>(second.xyz < first.xyz) + (low >> vec3(31u));
    let words = vec3<i32>(high_bits(second)) - vec3<i32>(high_bits(first)) - borrowed;
    return (vec3<f32>(words) * WORD + vec3<f32>(low)) * settings.quantum;
}

// At the edge of the range it stays where it is.
fn shift(index: u32, way: vec3<f32>, dither: f32) {
    let place = moved(places[index], way, dither);
    if place.w != 0xffffffffu {
        places[index] = place;
    }
}

fn spin_of(index: u32) -> vec3<f32> {
    return bitcast<vec3<f32>>(spins[index].xyz);
}

fn set_motion(index: u32, velocity: vec3<f32>, spin: vec3<f32>) {
    motions[index] = vec4(velocity, motions[index].w);
    spins[index] = vec4(bitcast<vec3<u32>>(spin), spins[index].w);
}

// The changes of velocity and of spin for an impulse and a moment about the centre.
fn yield_to(index: u32, impulse: vec3<f32>, moment: vec3<f32>) -> mat2x3<f32> {
    let scale = motions[index].w;
    let mobility = kinds[spins[index].w & KIND].mobility / (scale * scale * scale);
    let quat = quats[index];
    return mat2x3(impulse * mobility.w, turned(quat, turned(undone(quat), moment) * mobility.xyz) / (scale * scale));
}

// A sleeper starts from rest, as its state shows it.
fn wake(index: u32, displaced: bool) {
    if (spins[index].w & ASLEEP) != 0u {
        set_motion(index, vec3(0.0), vec3(0.0));
    }
    disturb(index, displaced);
    notes[index] &= ~select(0u, TOUCHING, displaced);
}

// In the terms of the body's own frame, whose origin keeps what is not given.
fn set_state(order: Order) {
    let index = order.body;
    let framing = framings[spins[index].w & KIND];
    let offset = turned(undone(framing.turn), framing.offset.xyz) * motions[index].w;
    let old_arm = turned(quats[index], offset);
    let old_spin = spin_of(index);
    var arm = old_arm;
    if (order.what & QUAT) != 0u {
        quats[index] = composed(order.quat, framing.turn);
        arm = turned(quats[index], offset);
    }
    if (order.what & POSITION) != 0u {
        places[index] = order.place;
    }
    shift(index, select(arm - old_arm, arm, (order.what & POSITION) != 0u), 0.5);
    let spin = select(old_spin, order.angular, (order.what & SPIN) != 0u);
    let kept = motions[index].xyz + (cross(spin, arm) - cross(old_spin, old_arm));
    set_motion(index, select(kept, order.linear + cross(spin, arm), (order.what & VELOCITY) != 0u), spin);
}

fn obey_one(order: Order) {
    let index = order.body;
    if order.what == VALUES {
        customs[index] = order.quat;
    }
    if spins[index].w < ALIVE {
        return;
    }
    wake(index, (order.what & (POSITION | QUAT | REMOVAL)) != 0u);
    if order.what < IMPULSE {
        set_state(order);
    } else if order.what == REMOVAL {
        spins[index].w &= ~ALIVE;
    } else if order.what != VALUES {
        let arm = select(vec3(0.0), way_between(places[index], order.place), (order.what & AT_A_POINT) != 0u);
        let change = yield_to(index, order.linear, order.angular + cross(arm, order.linear));
        set_motion(index, motions[index].xyz + change[0], spin_of(index) + change[1]);
    }
}

// The rows of one body stand together, and the first one's thread takes them all in turn.
@compute @workgroup_size(WIDTH)
fn obey(@builtin(global_invocation_id) id: vec3<u32>) {
    let first = thread(id);
    if first >= orders.count || (first > 0u && orders.rows[first - 1u].body == orders.rows[first].body) {
        return;
    }
    for (var at = first; at < orders.count && orders.rows[at].body == orders.rows[first].body; at++) {
        obey_one(orders.rows[at]);
    }
}

// Ahead of a substep. A body has one row at most, with a force and a torque.
@compute @workgroup_size(WIDTH)
fn push(@builtin(global_invocation_id) id: vec3<u32>) {
    if thread(id) >= orders.count {
        return;
    }
    let order = orders.rows[thread(id)];
    let index = order.body;
    if spins[index].w < ALIVE {
        return;
    }
    wake(index, false);
    let h = settings.h;
    let change = yield_to(index, h * order.linear, h * order.angular);
    set_motion(index, motions[index].xyz + change[0], spin_of(index) + change[1]);
    // The substep takes the new speeds for all of its length. In free flight, half of what that adds is too much.
    if (notes[index] & TOUCHING) == 0u && kinds[spins[index].w & KIND].ids.y != CUSTOM {
        shift(index, -0.5 * h * change[0], f32((control.substep * 0x9e3779b9u) >> 8u) / 16777216.0);
        quats[index] = composed(rotation_by(-0.5 * h * change[1]), quats[index]);
    }
}

fn thickness_of(index: u32) -> f32 {
    let size = kinds[spins[index].w & KIND].size;
    return motions[index].w * select(size.x, min(size.x, min(size.y, size.z)), kinds[spins[index].w & KIND].ids.x == 1u);
}

// The rows are of the shapes' own frames. No row's body is the earlier one of another.
@compute @workgroup_size(WIDTH)
fn let_out(@builtin(global_invocation_id) id: vec3<u32>) {
    if thread(id) >= orders.count {
        return;
    }
    let order = orders.rows[thread(id)];
    let index = order.body;
    places[index] = order.place;
    quats[index] = order.quat;
    set_motion(index, order.linear, order.angular);
    spins[index].w |= ALIVE;
    disturb(index, true);
    if order.earlier != 0u && spins[order.earlier - 1u].w >= ALIVE {
        let apart = length(way_between(order.place, places[order.earlier - 1u]));
        if apart < thickness_of(index) + thickness_of(order.earlier - 1u) {
            atomicAdd(&clashes[order.emitter], 1u);
        }
    }
}
