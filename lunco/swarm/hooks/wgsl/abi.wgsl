// All that a LunCoBodyHook sees of the solver. It defines one or both of
//
//     fn solve(body: ptr<function, Body>)
//     fn condition(body: ptr<function, Body>)
//
// Everything is in SI and in the world's axes. A change that would break a hook raises the version.

#define LUNCO_BODY_ABI 1

#import "dice.wgsl"
#import "events.wgsl"

struct Body {
    // Of its centre of mass. Only what a hook changes is written back, as a way to go.
    position: vec3<f32>,
    // A further way to go, which starts at 0. Far from the origin it is fine where `position` is coarse.
    shift: vec3<f32>,
    // From its own axes to the world's, as x, y, z, w. It is normalized for you.
    orientation: vec4<f32>,
    // In m/s and rad/s. A sleeper's are 0, and changing one wakes it.
    velocity: vec3<f32>,
    spin: vec3<f32>,
    // Its memory, which starts at 0. All hooks share it.
    custom: vec4<f32>,
    // Clear it to remove the body. No hook runs for a body that is removed.
    alive: bool,
    // Clear it to wake the body. It cannot be set.
    asleep: bool,

    // To change any of the rest stops the run.
    touching: bool,
    // Ticks for which it has been nearly still on something. It sleeps at 20.
    rest: u32,
    mass: f32,
    // Of the ball around it.
    radius: f32,
    gravity_scale: f32,
    // Its place in its crowd, and how many places that has. A prim is 0 of 1.
    index: u32,
    count: u32,
    solver: u32,
}

const SOLVER_FULL = 0u;
const SOLVER_SIMPLIFIED = 1u;
const SOLVER_NO_COLLISION = 2u;
const SOLVER_CUSTOM = 3u;
const SOLVER_SPACE = 4u;

struct World {
    // The scene's, without gravity volumes.
    gravity: vec3<f32>,
    // Seconds in a tick.
    dt: f32,
    // At the end of this tick, so the first call has a tick of 1. `tick_high` has its upper 32 bits.
    time: f32,
    tick: u32,
    tick_high: u32,
}

var<uniform> world: World;

// What watch rules call their payloads. A hook may pass any number.
const PAYLOAD_NONE = 0u;
const PAYLOAD_POSITION = 1u;
const PAYLOAD_VELOCITY = 2u;
const PAYLOAD_SPIN = 3u;
const PAYLOAD_CONTACT = 4u;
const PAYLOAD_CUSTOM = 5u;

// For this body. `event` is EVENT_name, for a name in the prim's lunco:hook:events.
fn emit_event(event: u32, payload_kind: u32, payload: vec4<f32>) {
    send(event, payload_kind, payload);
}

// Four numbers, each even from 0 to just under 1. Each call gives new ones. They depend only on the paths of the hook
// and of the body's prim, on the seed, the body's index and the tick.
fn random4() -> vec4<f32> {
    return vec4<f32>(roll() >> vec4(8u)) / 16777216.0;
}

fn random() -> f32 {
    return random4().x;
}

// Moves and turns a body for some seconds at its velocity and its spin. Nothing else does so for a custom solver.
fn drift(body: ptr<function, Body>, seconds: f32) {
    (*body).shift += (*body).velocity * seconds;
    if any((*body).spin != vec3(0.0)) {
        (*body).orientation = composed(rotation_by((*body).spin * seconds), (*body).orientation);
    }
}

// A vector in a body's own axes, in the world's.
fn rotate(orientation: vec4<f32>, own: vec3<f32>) -> vec3<f32> {
    return turned(orientation, own);
}
