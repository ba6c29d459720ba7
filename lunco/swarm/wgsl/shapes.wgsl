// Where two bodies touch. It binds no buffer. With ROUND, every body is a sphere.

#import "solids.wgsl"
#import "footprints.wgsl"
#import "simplex.wgsl"

// The points whose gap is under `reach`. `apart` is the second's centre from the first's.
//
// Swapping the two may give other points, so both bodies of a pair must ask in the same order.
fn meet(first: Solid, second: Solid, apart: vec3<f32>, reach: f32) -> Manifold {
#if ROUND == true
    let distance = length(apart);
    let normal = select(-apart / distance, vec3(0.0, 1.0, 0.0), distance == 0.0);
    return one_point(normal, -normal * first.size.x, distance - first.size.x - second.size.x, reach);
#else
    if first.shape == SPHERE {
        return meet_ball(first.size.x, second, apart, reach);
    }
    if second.shape == SPHERE {
        let seen = meet_ball(second.size.x, first, -apart, reach);
        let gap = seen.points[0].w;
        return one_point(-seen.normal, apart - seen.normal * (second.size.x + gap), gap, reach);
    }
    return meet_cores(first, second, apart, reach);
#endif
}

// A sphere against any solid, even with ROUND.
fn meet_ball(radius: f32, second: Solid, apart: vec3<f32>, reach: f32) -> Manifold {
    let away = away_from(core_of(second), -apart * second.axes);
    let normal = second.axes * away.xyz;
    return one_point(normal, -normal * radius, away.w - skin_of(second) - radius, reach);
}

// Normals towards the first, each with the distance between the cores along it.
struct Partings {
    widest: vec4<f32>,
    // The widest among the faces of boxes.
    face: vec4<f32>,
}

// Of the 15 axes that can part two boxes. `axes` and `apart` are the second's, in the first's frame.
fn partings(first: Solid, second: Solid, axes: mat3x3<f32>, apart: vec3<f32>, slack: f32) -> Partings {
    var found = Partings(vec4(-FAR), vec4(-FAR));
    for (var number = 0u; number < 15u; number++) {
        let own = unit_axis(number % 3u);
        let other = axes * unit_axis(select(number / 3u - 2u, number % 3u, number < 6u));
        let across = select(select(cross(own, other), other, number < 6u), own, number < 3u);
        let square = dot(across, across);
        let normal = across * select(1.0, -1.0, dot(across, apart) > 0.0) / sqrt(max(square, 1e-10));
        let extents = dot(abs(normal), core_of(first)) + dot(abs(normal * axes), core_of(second));
        let distance = select(-FAR, -dot(normal, apart) - extents, square > 1e-10);
        if distance > found.widest.w {
            found.widest = vec4(normal, distance);
        }
        let is_face = number < 6u && select(second.shape, first.shape, number < 3u) == BOX;
        if is_face && distance > found.face.w + 0.25 * slack {
            found.face = vec4(normal, distance);
        }
    }
    return found;
}

// The face of a box that looks along `normal`, or the axis of a capsule.
fn polygon_towards(solid: Solid, axes: mat3x3<f32>, centre: vec3<f32>, normal: vec3<f32>) -> mat4x3<f32> {
    var face = face_towards(normal * axes);
    if solid.shape == CAPSULE {
        face = mat3x3(vec3(0.0, 0.0, 1.0), vec3(0.0), vec3(0.0));
    }
    let u = axes * (face[0] * solid.size);
    let v = axes * (face[1] * solid.size);
    let middle = centre + axes * (face[2] * solid.size);
    return mat4x3(middle - u - v, middle + u - v, middle + u + v, middle - u + v);
}

// Boxes and capsules. It tries a face first, and takes the true normal if that misses the closest point.
fn meet_cores(first: Solid, second: Solid, apart: vec3<f32>, reach: f32) -> Manifold {
    let axes = transpose(first.axes) * second.axes;
    let centre = apart * first.axes;
    let slack = min(slack_of(first), slack_of(second));
    let skins = skin_of(first) + skin_of(second);
    let parted = partings(first, second, axes, centre, slack);
    var distance = parted.widest.w;
    if distance - skins >= reach {
        return Manifold();
    }
    var on_face = parted.face.w + slack >= distance;
    var normal: vec3<f32>;
    var start: vec3<f32>;
    var foot: Footprint;
    loop {
        normal = select(parted.widest.xyz, parted.face.xyz, on_face);
        start = corner_towards(core_of(first), -normal);
        if !on_face && distance > 0.0 {
            var simplex = simplex_along(-normal);
            loop {
                let other = centre + axes * corner_towards(core_of(second), -simplex.way * axes);
                if !shorten(&simplex, corner_towards(core_of(first), simplex.way), other) {
                    break;
                }
            }
            start = simplex.start;
            if length(simplex.way) > distance + 0.01 * slack {
                distance = length(simplex.way);
                normal = -simplex.way / distance;
            }
        }
        let polygon = polygon_towards(second, axes, centre, normal);
        let smaller = dot(second.size, second.size) < 0.9 * dot(first.size, first.size);
        foot = footprint_of(first, normal, f32(smaller) * (polygon[1] - polygon[0]), reach);
        foot.skins = skins;
        foot.slack = vec2(slack, select(slack, 0.03 * skins, first.shape == CAPSULE && second.shape == CAPSULE));
        tread(&foot, polygon);
        if !on_face || abs(foot.deepest.z - (distance - skins)) <= slack {
            break;
        }
        on_face = false;
    }
    // A point that came or went while it bore a load would make the force jump, and the pair chatter for ever.
    // So two boxes keep all that overlap, wherever there is room for them.
    if first.shape == BOX && second.shape == BOX && foot.left_out > max(foot.deepest.z, 0.0) + slack {
        let empty = foot.lowest[2] == vec4(FAR);
        foot.xs = select(foot.lowest[0], foot.lowest[0].xxxx, empty);
        foot.ys = select(foot.lowest[1], foot.lowest[1].xxxx, empty);
        foot.gaps = select(foot.lowest[2], foot.lowest[2].xxxx, empty);
    }
    return manifold_of(foot, first, vec4(start - normal * skin_of(first), distance - skins), reach);
}
