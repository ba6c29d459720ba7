// Where a body touches the rigid solver's colliders. colliders.py fills the buffers and sets the symbols.

#import "owners.wgsl"
#import "shapes.wgsl"
#import "surfaces.wgsl"

struct Collider {
    // In its owner's frame. A static one's owner stands at the swarm's origin.
    position: vec4<f32>,
    quat: vec4<f32>,
    size: vec4<f32>,
    // Static and dynamic friction, restitution and rolling friction. x is negative if it has no material.
    material: vec4<f32>,
    // Its shape, its owner, and a bit for each filter class of GPU bodies that it stops.
    ids: vec4<u32>,
    // As an `Obstacle` has them.
    parts: vec4<u32>,
}

// First come the planes and then those that move, each with a row of `geometry` at its own number. A plane's is its
// normal and its height. A mover's is its owner, the radius of all that owner's colliders, and the number after them.
// The rest are static, and their tree follows those rows.
struct Colliders {
    // Where the planes end and where the movers end, and how many are left.
    counts: vec4<u32>,
    rows: array<Collider>,
}

var<storage, read> colliders: Colliders;

// A walk through what is near one body.
struct Search {
    next: u32,
    node: u32,
#if SURFACES == true
    // The surface that has more contacts to give, while `sides` has any.
    surface: u32,
    sides: Sides,
#endif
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
    search: ptr<function, Search>, solid: Solid, position: vec3<f32>, radius: f32,
    reach: f32, seconds: f32, filter_bit: u32,
) -> Touch {
    var body = solid;
    body.shape = select(solid.shape, SPHERE, is_ball(solid));
    var touch: Touch;
    loop {
        let number = next_collider(search, position, radius + reach, seconds);
        if number == NOTHING {
            break;
        }
        let ids = colliders.rows[number].ids;
        if (ids.z & filter_bit) == 0u {
            continue;
        }
        if ids.x == PLANE {
            let plane = geometry[number];
            touch.manifold = meet_plane(body, plane.xyz, dot(plane.xyz, position) - plane.w, reach);
        } else {
#if BOUNDED == true
            var quat = colliders.rows[number].quat;
            var apart = colliders.rows[number].position.xyz - position;
            var closing = 0.0;
            if #{MOVERS} && number < colliders.counts.y {
                let owner = owner_of(ids.y);
                let arm = position - owner.position.xyz;
                quat = composed(owner.quat, quat);
                apart = turned(owner.quat, colliders.rows[number].position.xyz) - arm;
                let speed = length(owner.velocity.xyz + cross(owner.spin.xyz, arm));
                closing = seconds * (speed + length(owner.spin.xyz) * (radius + reach));
            }
            let other = Solid(ids.x, colliders.rows[number].size.xyz, axes_of(quat));
            touch.manifold = meet_collider(search, number, body, other, apart, radius, reach + closing);
#endif
        }
        if touch.manifold.count > 0u {
            touch.material = colliders.rows[number].material;
            touch.owner = ids.y;
            break;
        }
    }
    return touch;
}

// The next whose bounds are within `limit` of a point, or NOTHING.
fn next_collider(search: ptr<function, Search>, point: vec3<f32>, limit: f32, seconds: f32) -> u32 {
#if SURFACES == true
    if (*search).sides.count > 0u {
        return (*search).surface;
    }
#endif
    let counts = colliders.counts;
    while (*search).next < counts.y {
        let number = (*search).next;
        let row = geometry[number];
        (*search).next++;
        if !#{MOVERS} || number < counts.x {
            if dot(row.xyz, point) - row.w < limit {
                return number;
            }
        } else {
            let owner = owner_of(u32(row.x));
            let closing = seconds * (length(owner.velocity.xyz) + length(owner.spin.xyz) * row.y);
            if distance(point, owner.position.xyz) < row.y + limit + closing {
                return number;
            }
            (*search).next = u32(row.z);
        }
    }
#if BOUNDED == true
    let leaf = next_leaf((*search).node, counts.y, counts.z, point, vec3(0.0), max(limit, 0.0));
    (*search).node = leaf.y;
    return select(counts.y + leaf.x, NOTHING, leaf.x == NOTHING);
#else
    return NOTHING;
#endif
}

// `other` is collider `number`, and `apart` is its centre from the body's.
fn meet_collider(
    search: ptr<function, Search>, number: u32, body: Solid, other: Solid, apart: vec3<f32>, radius: f32, reach: f32,
) -> Manifold {
#if SOLIDS == true
    if other.shape <= CAPSULE {
#if ROUND == true
        return meet_ball(body.size.x, other, apart, reach);
#else
        return meet(body, other, apart, reach);
#endif
    }
#endif
    let centre = -apart * other.axes;
    if #{CYLINDERS} && other.shape == CYLINDER && is_ball(body) {
        let away = away_from_cylinder(other.size, centre);
        let normal = other.axes * away.xyz;
        return one_point(normal, -normal * body.size.x, away.w - body.size.x, reach);
    }
    if #{CONVEXES} || #{SURFACES} || (#{CYLINDERS} && POINTS > 1u) {
        let axes = transpose(other.axes) * body.axes;
        var obstacle = Obstacle(other.shape, other.size, colliders.rows[number].parts, centre, axes);
        var solid = body;
        if is_ball(body) {  // which may as well be turned as the collider is
            obstacle.axes = mat3x3(unit_axis(0u), unit_axis(1u), unit_axis(2u));
            solid.axes = other.axes;
        }
        var outside = max(abs(centre) - other.size, vec3(0.0));
        outside.z *= f32(!is_heightfield(obstacle) || centre.z > 0.0);
        if length(outside) < radius + reach {
            return meet_obstacle(search, number, solid, obstacle, reach);
        }
    }
    return Manifold();
}

// First the normal, and then the points that lie under the body along it.
fn meet_obstacle(search: ptr<function, Search>, number: u32, solid: Solid, obstacle: Obstacle, reach: f32) -> Manifold {
    var side = Side(Closest(vec3(0.0), vec4(FAR)), FAR, false, 0u);
    let is_surface = #{SURFACES} && obstacle.shape >= MESH;
    if (#{CONVEXES} || (#{CYLINDERS} && POINTS > 1u)) && !is_surface {
        side.closest = closest_to_convex(obstacle, solid, reach);
        if side.closest.point.w >= reach {
            return Manifold();
        }
    }
#if SURFACES == true
    let sides = (*search).sides;
    if is_surface {
        if is_heightfield(obstacle) && sides.count == 0u {
            let ground = ground_of(obstacle);
            if ground.w < 0.0 {
                return meet_plane(solid, solid.axes * ground.xyz, ground.w, reach);
            }
        }
        side = nearest_side(obstacle, solid, sides, reach);
        (*search).surface = number;
        (*search).sides = with_side(sides, vec4(side.closest.normal, side.height));
        (*search).sides.count = select(0u, (sides.count + 1u) % MOST_SIDES, side.rivals > 1u);
        if side.rivals == 0u {
            return Manifold();
        }
    }
#endif
    let closest = side.closest;
#if ROUND == false
    if !is_ball(solid) {
        var foot = footprint_of(solid, closest.normal, vec3(0.0), reach);
        foot.ceiling = side.height + 2.0 * slack_of(solid);
        foot.fall = 50.0;
        let faceted = turned_to(obstacle, closest.normal);
        let limit = skin_of(solid) + clamp(reach, 0.0, 2.0 * length(solid.size)) + abs(min(closest.point.w, reach));
        var tour: Tour;
        while next_triangle(&tour, faceted, core_of(solid), limit) {
            let triangle = tour.triangle;
            var counts = dot(normal_of(triangle), closest.normal) > 0.01;
#if SURFACES == true
            counts = counts && !is_hidden(sides, triangle, slack_of(solid));
#endif
            if counts {
                tread(&foot, mat4x3(triangle[0], triangle[1], triangle[2], triangle[2]));
            }
        }
#if SURFACES == true
        if side.ahead && covers(sides, beneath(foot, foot.deepest), slack_of(solid)) != 0u {
            foot.deepest.z = FAR;
        }
#endif
        return manifold_of(foot, solid, closest.point, reach);
    }
#endif
    return one_point(solid.axes * closest.normal, solid.axes * closest.point.xyz, closest.point.w, reach);
}
