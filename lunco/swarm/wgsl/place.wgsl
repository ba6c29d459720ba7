// The bodies' own frames, for drawing. lunco/placements.py describes a row.

#import "state.wgsl"

// For each kind: the shape's place in the body's own frame, and the scale at which its prototype is drawn.
struct Framing {
    offset: vec4<f32>,
    turn: vec4<f32>,
    stretch: vec4<f32>,
}

struct Placement {
    position: vec4<f32>,
    quat: vec4<f32>,
    scale: vec4<f32>,
}

// The point from which positions are counted: the nearest place to it, and the way from there to it in m.
struct Viewpoint {
    place: vec4<u32>,
    beyond: vec4<f32>,
}

var<uniform> viewpoint: Viewpoint;
var<storage, read> framings: array<Framing>;
var<storage, read_write> placements: array<Placement>;

@compute @workgroup_size(WIDTH)
fn place_bodies(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = thread(id);
    if index >= settings.count {
        return;
    }
    let flags = spins[index].w;
    let place = places[index];
    let low = bitcast<vec3<i32>>(place.xyz - viewpoint.place.xyz);
    let borrowed = vec3<i32>(place.xyz < viewpoint.place.xyz) + (low >> vec3(31u));
    let words = vec3<i32>(high_bits(place)) - vec3<i32>(high_bits(viewpoint.place)) - borrowed;
    let centre = (vec3<f32>(words) * WORD + vec3<f32>(low)) * settings.quantum - viewpoint.beyond.xyz;
    let framing = framings[flags & KIND];
    let scale = motions[index].w;
    let quat = composed(quats[index], undone(framing.turn));
    let position = centre - turned(quat, framing.offset.xyz * scale);
    placements[index] = Placement(vec4(position, f32(flags >= ALIVE)), quat, framing.stretch * scale);
}
