// Where a body is closest to a cylinder, a cone, an ellipsoid or a hull.

#import "simplex.wgsl"
#import "triangles.wgsl"

fn outward_of(across: vec2<f32>) -> vec2<f32> {
    return select(vec2(1.0, 0.0), normalize(across), dot(across, across) > 1e-30);
}

// As `away_from`.
fn away_from_cylinder(size: vec3<f32>, point: vec3<f32>) -> vec4<f32> {
    let away = away_from(vec3(size.x, FAR, size.z), vec3(length(point.xy), 0.0, point.z));
    return vec4(away.x * outward_of(point.xy), away.zw);
}

// The collider's furthest point along a direction. Both are in the body's frame.
fn furthest(obstacle: Obstacle, direction: vec3<f32>) -> vec3<f32> {
    let along = obstacle.axes * direction;
    let size = obstacle.size;
    var point = vec3(size.x * outward_of(along.xy), select(size.z, -size.z, along.z < 0.0));
    if obstacle.shape == CONE {
        let at_tip = 2.0 * size.z * along.z > dot(point.xy, along.xy);
        point = select(vec3(point.xy, -size.z), vec3(0.0, 0.0, size.z), at_tip);
    } else if obstacle.shape == ELLIPSOID {
        point = size * normalize(size * along);
    } else if obstacle.shape == HULL {
        var most = -FAR;
        for (var number = 0u; number < obstacle.parts.w; number++) {
            let corner = geometry[obstacle.parts.z + number].xyz;
            if dot(corner, along) > most {
                most = dot(corner, along);
                point = corner;
            }
        }
    }
    return (point - obstacle.centre) * obstacle.axes;
}

// For a core that is inside: the best of the collider's faces, the body's axes and the way from the collider's middle.
fn guess_way_out(obstacle: Obstacle, core: vec3<f32>) -> vec4<f32> {
    var best = vec4(-FAR);
    for (var number = 0u; number < obstacle.parts.y; number++) {
        let triangle = triangle_of(obstacle, number);
        let normal = normal_of(triangle);
        let distance = -dot(triangle[0], normal) - dot(abs(normal), core);
        if distance > best.w && dot(normal, normal) > 0.5 {
            best = vec4(normal, distance);
        }
    }
    let slope = (obstacle.centre / (obstacle.size * obstacle.size)) * obstacle.axes;
    for (var number = 0u; number < 6u + u32(dot(slope, slope) > 1e-30); number++) {
        let normal = select(unit_axis(number / 2u) * (1.0 - 2.0 * f32(number & 1u)), normalize(slope), number == 6u);
        let distance = -dot(furthest(obstacle, normal), normal) - dot(abs(normal), core);
        if distance > best.w {
            best = vec4(normal, distance);
        }
    }
    return best;
}

// How much of a box is taken for a skin, so that its core stays clear of what it rests on.
fn margin_of(solid: Solid) -> f32 {
    return select(0.0, 0.25 * thickness_of(solid), solid.shape == BOX);
}

// A core that overlaps is lifted clear along a guess, and the shortest way back from there is a better guess.
fn closest_to_convex(obstacle: Obstacle, solid: Solid, reach: f32) -> Closest {
    let core = core_of(solid);
    let skin = skin_of(solid);
    let clearance = 0.25 * thickness_of(solid);
    var margin = margin_of(solid);
    var normal = obstacle.centre * obstacle.axes + vec3(0.0, 1e-9, 0.0);
    var lift = vec3(0.0);
    var found: Closest;
    for (var attempt = 0u; attempt < 8u; attempt++) {
        var simplex = simplex_along(-normal);
        loop {
            let own = corner_towards(core - margin, simplex.way);
            let other = furthest(obstacle, -simplex.way) - lift;
            if dot(other - own, simplex.way) > (reach + skin + 1.74 * margin) * length(simplex.way) && attempt == 0u {
                return Closest(normal, vec4(FAR));
            }
            if !shorten(&simplex, own, other) {
                break;
            }
        }
        let clear = length(simplex.way) > 0.01 * clearance;
        var distance: f32;
        if clear {
            let before = normal;
            normal = -normalize(simplex.way);
            distance = -dot(simplex.way + lift, normal) - margin * dot(abs(normal), vec3(1.0));
            found = Closest(normal, vec4(simplex.start - normal * skin, distance - skin));
            if margin == 0.0 && (all(lift == vec3(0.0)) || length(normal - before) < 1e-3) {
                break;
            }
        } else {
            let guess = guess_way_out(obstacle, core);
            normal = guess.xyz;
            distance = guess.w;
            found = Closest(normal, vec4(corner_towards(core, -normal) - normal * skin, distance - skin));
        }
        margin = 0.0;
        lift = normal * max(0.0, clearance - distance);
    }
    return found;
}

// Turns a round collider about its axis, until an edge of its triangles lies where `normal` touches it.
fn turned_to(obstacle: Obstacle, normal: vec3<f32>) -> Obstacle {
    let across = (obstacle.axes * normal).xy;
    if obstacle.shape > CONE || length(across) < 1e-3 {
        return obstacle;
    }
    let x = normalize(across);
    let turn = mat3x3(vec3(x.x, -x.y, 0.0), vec3(x.y, x.x, 0.0), vec3(0.0, 0.0, 1.0));
    return Obstacle(obstacle.shape, obstacle.size, obstacle.parts, turn * obstacle.centre, turn * obstacle.axes);
}
