// Where two bodies touch. It binds no buffer. With ROUND, every body is a sphere.

const SPHERE = 0u;
const BOX = 1u;
const CAPSULE = 2u;

#if ROUND == true
const POINTS = 1u;
#else
const POINTS = 4u;
#endif

// A shape about its own centre.
struct Solid {
    shape: u32,
    // Half extents. A capsule lies along z, and its z leaves out the caps.
    size: vec3<f32>,
    // Its columns are the shape's axes in the world.
    axes: mat3x3<f32>,
}

struct Manifold {
    count: u32,
    // From the second towards the first.
    normal: vec3<f32>,
    // On the first's surface, from its centre, in world axes. w is the gap, which is negative where they overlap.
    points: array<vec4<f32>, POINTS>,
}

// The points whose gap is under `reach`. `apart` is the second's centre from the first's.
fn meet(first: Solid, second: Solid, apart: vec3<f32>, reach: f32) -> Manifold {
    var found: Manifold;
    let distance = length(apart);
    let gap = distance - first.size.x - second.size.x;
    found.normal = select(-apart / distance, vec3(0.0, 1.0, 0.0), distance == 0.0);
    found.points[0] = vec4(-found.normal * first.size.x, gap);
    found.count = u32(gap < reach);
    return found;
}
