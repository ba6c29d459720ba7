// What the kernels of a soft body share. rows.py has the same layouts. All is in SI.

const GROUP = 64u;
const STEP = 0.0009765625;

struct Settings {
    gravity: vec3<f32>,
    substep: f32,
    // Stress over strain, for a strain that is the same in all directions and for one that has no trace.
    bulk: f32,
    shear: f32,
    // Viscosity over stiffness.
    damping: f32,
    // The share of its velocity that drag takes from a node in a substep.
    slowing: f32,
    clearance: f32,
    // Negative if it has no material.
    friction: f32,
    nodes: u32,
    elements: u32,
    shown: u32,
}

struct Node {
    // It lies at `steps * STEP + rest` from the body's origin.
    steps: vec3<i32>,
    rest: vec3<f32>,
    // 0 if it is pinned.
    inverse_mass: f32,
    velocity: vec3<f32>,
    // The force of its elements.
    pull: vec3<f32>,
    // The part of its predicted velocity that comes from contacts.
    hold: vec3<f32>,
}

// What a dispatch is to go through.
struct Span {
    first: u32,
    end: u32,
}

var<uniform> settings: Settings;
var<storage, read_write> nodes: array<Node>;
