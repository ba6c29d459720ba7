// The shapes of GPU bodies. Each is a core, which is a point, a segment or a box, with a skin round it.

const SPHERE = 0u;
const BOX = 1u;
const CAPSULE = 2u;

#if ROUND == true
const POINTS = 1u;
#else
const POINTS = 4u;
#endif

const FAR = 1e18;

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

fn is_ball(solid: Solid) -> bool {
    return POINTS == 1u || solid.shape == SPHERE;
}

fn core_of(solid: Solid) -> vec3<f32> {
    return select(vec3(0.0), solid.size, vec3(solid.shape == BOX, solid.shape == BOX, solid.shape != SPHERE));
}

fn skin_of(solid: Solid) -> f32 {
    return select(solid.size.x, 0.0, solid.shape == BOX);
}

// The radius of the largest ball inside it.
fn thickness_of(solid: Solid) -> f32 {
    return select(solid.size.x, min(solid.size.x, min(solid.size.y, solid.size.z)), solid.shape == BOX);
}

// Gaps that differ by less are as good as equal.
fn slack_of(solid: Solid) -> f32 {
    return 1e-3 * thickness_of(solid);
}

fn unit_axis(number: u32) -> vec3<f32> {
    return select(vec3(0.0), vec3(1.0), vec3(0u, 1u, 2u) == vec3(number));
}

fn greatest_axis(v: vec3<f32>) -> vec3<f32> {
    return unit_axis(select(select(2u, 0u, v.x >= v.z), 1u, v.y >= max(v.x, v.z)));
}

fn corner_towards(core: vec3<f32>, direction: vec3<f32>) -> vec3<f32> {
    return select(core, -core, direction < vec3(0.0));
}

// The way out of a core at a point in its frame, and the point's distance, which is negative inside.
fn away_from(core: vec3<f32>, point: vec3<f32>) -> vec4<f32> {
    let beyond = abs(point) - core;
    let outside = max(beyond, vec3(0.0));
    let distance = length(outside);
    if distance > 1e-15 {
        return vec4(corner_towards(outside / distance, point), distance);
    }
    let axis = greatest_axis(beyond);
    return vec4(corner_towards(axis, point), dot(axis, beyond));
}

// How far the surface is along a direction, from a point in the core. Both are in the solid's frame.
fn way_out(solid: Solid, point: vec3<f32>, direction: vec3<f32>) -> f32 {
    if solid.shape == BOX {
        let ways = (solid.size - corner_towards(point, direction)) / max(abs(direction), vec3(1e-9));
        return max(0.0, min(ways.x, min(ways.y, ways.z)));
    }
    let radius = solid.size.x;
    let across = length(direction.xy);
    let along = abs(direction.z);
    let to_end = core_of(solid).z - corner_towards(point, direction).z;
    if to_end * across > radius * along {
        return radius / across;
    }
    return to_end * along + sqrt(max(0.0, radius * radius - to_end * to_end * across * across));
}

fn one_point(normal: vec3<f32>, point: vec3<f32>, gap: f32, reach: f32) -> Manifold {
    var found: Manifold;
    found.count = u32(gap < reach);
    found.normal = normal;
    found.points[0] = vec4(point, gap);
    return found;
}
