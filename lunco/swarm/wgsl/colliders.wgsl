// Where a body touches the rigid solver's colliders. colliders.py fills the buffers.

#import "owners.wgsl"
#import "shapes.wgsl"

struct Collider {
    // In its owner's frame. A static one's owner stands at the swarm's origin.
    position: vec4<f32>,
    quat: vec4<f32>,
    size: vec4<f32>,
    // Static and dynamic friction, restitution and rolling friction. x is negative if it has no material.
    material: vec4<f32>,
    // Its shape, its owner, and a bit for each filter class of GPU bodies that it stops.
    ids: vec4<u32>,
}

struct Colliders {
    count: u32,
    rows: array<Collider>,
}

var<storage, read> colliders: Colliders;

// A walk through what is near one body.
struct Search {
    next: u32,
}

struct Touch {
    manifold: Manifold,
    material: vec4<f32>,
    owner: u32,
}

// The next manifold, or one with no points once there are no more. A collider may give several.
//
// `position` is the body's centre from the swarm's origin, and `radius` that of the ball around it. Gaps count up to
// `reach`, plus what the collider's own motion closes in `seconds`. `filter_bit` is the bit of the body's class.
fn next_touch(
    search: ptr<function, Search>, solid: Solid, position: vec3<f32>, radius: f32, reach: f32, seconds: f32, filter_bit: u32,
) -> Touch {
    var touch: Touch;
    while (*search).next < colliders.count {
        let collider = colliders.rows[(*search).next];
        (*search).next++;
        let normal = turned(collider.quat, vec3(0.0, 0.0, 1.0));
        let gap = dot(position - collider.position.xyz, normal) - radius;
        if gap < reach && (collider.ids.z & filter_bit) != 0u {
            touch.manifold.count = 1u;
            touch.manifold.normal = normal;
            touch.manifold.points[0] = vec4(-normal * radius, gap);
            touch.material = collider.material;
            touch.owner = collider.ids.y;
            break;
        }
    }
    return touch;
}
