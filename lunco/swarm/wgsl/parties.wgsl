// A body as a party to a contact.

#import "shapes.wgsl"
#import "state.wgsl"

#if ROUND == true
alias Tensor = f32;
#else
alias Tensor = mat3x3<f32>;
#endif

// The stiffness of a contact, over its mass and per substep squared. Two spheres take more along their normal, since
// theirs cannot turn them. A close-packed lattice would be unstable at about one and a half times these.
const STIFFNESS = 0.25;
const SPHERES_STIFFNESS = 0.5;
// Over the thinner body's radius: the gap within which two things count as touching.
const SLOP = 1e-3;

struct Party {
    index: u32,
    place: vec4<u32>,
    flags: u32,
    velocity: vec3<f32>,
    spin: vec3<f32>,
    solid: Solid,
    // Of the balls around it and inside it.
    radius: f32,
    thickness: f32,
    // The inverses of its mass, of its inertia in world axes, and of its least moment.
    lightness: f32,
    turning: Tensor,
    turning_most: f32,
}

#if ALIKE == true
var<uniform> only_kind: Kind;
#endif

// With ALIKE, all bodies are of one kind.
fn kind_of(flags: u32) -> Kind {
#if ALIKE == true
    return only_kind;
#else
    return kinds[flags & KIND];
#endif
}

fn party(index: u32, place: vec4<u32>, motion: vec4<f32>, spin: vec4<u32>, kind: Kind) -> Party {
    let scale = motion.w;
    let per_volume = 1.0 / (scale * scale * scale);
    let moments = kind.mobility.xyz * (per_volume / (scale * scale));
    var own: Party;
    own.index = index;
    own.place = place;
    own.flags = spin.w;
    own.velocity = motion.xyz;
    own.spin = bitcast<vec3<f32>>(spin.xyz);
    own.solid.size = kind.size.xyz * scale;
    own.radius = kind.size.w * scale;
    own.lightness = kind.mobility.w * per_volume;
#if ROUND == true
    own.thickness = own.radius;
    own.turning = moments.x;
    own.turning_most = moments.x;
#else
    let axes = axes_of(quats[index]);
    let size = own.solid.size;
    own.solid.shape = kind.ids.x;
    own.solid.axes = axes;
    own.thickness = select(size.x, min(size.x, min(size.y, size.z)), kind.ids.x == BOX);
    own.turning = mat3x3(axes[0] * moments.x, axes[1] * moments.y, axes[2] * moments.z) * transpose(axes);
    own.turning_most = max(moments.x, max(moments.y, moments.z));
#endif
    return own;
}

// The most by which its spin makes any part of its surface advance, in m/s.
fn sweep(own: Party) -> f32 {
#if ROUND == true
    return 0.0;
#else
    return select(length(own.spin) * own.radius, 0.0, own.solid.shape == SPHERE);
#endif
}

// The change of its velocity at an arm, along a direction, for a unit impulse there.
fn yielding(own: Party, arm: vec3<f32>, direction: vec3<f32>) -> f32 {
    let moment = cross(arm, direction);
    return own.lightness + dot(moment, own.turning * moment);
}

// Two materials meet at their means, and one serves where the other is missing.
fn mixed(first: vec4<f32>, second: vec4<f32>) -> vec4<f32> {
    if first.x < 0.0 {
        return select(second, vec4(0.5, 0.5, 0.0, 0.0), second.x < 0.0);
    }
    return select(0.5 * (first + second), first, second.x < 0.0);
}

// A vector, or that of length `beyond` along it if it is longer than `limit`.
fn limited(v: vec3<f32>, limit: f32, beyond: f32) -> vec3<f32> {
    let squared = dot(v, v);
    return select(v, v * (beyond * inverseSqrt(max(squared, 1e-37))), squared > limit * limit);
}

fn across(normal: vec3<f32>) -> vec3<f32> {
    return normalize(select(vec3(0.0, normal.z, -normal.y), vec3(normal.y, -normal.x, 0.0), abs(normal.x) > 0.5));
}

fn note_overlap(kind: Kind, share: f32) {
    if share > 0.0 && bitcast<u32>(share) > atomicLoad(&control.overlaps[kind.links.x]) {
        atomicMax(&control.overlaps[kind.links.x], bitcast<u32>(share));
    }
}
