// What carries colliders and fields: a CPU body, or a static collider by itself. solver.py fills the buffer.

#import "rotations.wgsl"

// At the start of a substep, in world axes.
struct Owner {
    // From the swarm's origin. w is 1 if it moves.
    position: vec4<f32>,
    quat: vec4<f32>,
    // Of its origin. w is 1 if it takes the reaction.
    velocity: vec4<f32>,
    spin: vec4<f32>,
    // The change of velocity for an impulse, of spin for an impulse, and of spin for a moment about its origin.
    // They are already multiplied by the number of contacts that share them.
    linear: mat3x3<f32>,
    coupled: mat3x3<f32>,
    angular: mat3x3<f32>,
}

// The world is owner 0. Then come the CPU bodies, and then the static colliders, which stand at the swarm's origin.
struct Owners {
    // How many move. Those have a row for each substep, and the others have none.
    moving: u32,
    // m/s, of any part of a collider.
    fastest: f32,
    rows: array<Owner>,
}

var<storage, read> owners: Owners;

// The substep that `owner_of` describes.
var<private> owners_substep: u32;

fn owner_of(number: u32) -> Owner {
#ifndef STILL
    if number - 1u < owners.moving {
        return owners.rows[owners_substep * owners.moving + number - 1u];
    }
#endif
    var still: Owner;
    still.quat.w = 1.0;
    return still;
}
