// The distance between two convex shapes, by the method of Gilbert, Johnson and Keerthi.

struct Nearest {
    point: vec3<f32>,
    // Of the triangle's corners.
    weights: vec3<f32>,
}

// What is left of `point` across `edge`. A long edge would otherwise tilt it by rounding.
fn squared_up(point: vec3<f32>, edge: vec3<f32>, share: f32) -> vec3<f32> {
    return select(point, point - edge * (dot(point, edge) / dot(edge, edge)), share > 0.0 && share < 1.0);
}

// The point of a triangle that is nearest to the origin. Its corners may coincide.
fn nearest_on(corners: mat3x3<f32>) -> Nearest {
    let a = corners[0];
    let b = corners[1];
    let c = corners[2];
    let ab = b - a;
    let bc = c - b;
    let ca = a - c;
    let squares = vec3(dot(ab, ab), dot(bc, bc), dot(ca, ca));
    let longest = max(squares.x, max(squares.y, squares.z));
    // The two shorter edges give a needle's normal best.
    let one = select(select(ab, ca, squares.y == longest), bc, squares.x == longest);
    let other = select(select(bc, ab, squares.y == longest), ca, squares.x == longest);
    let normal = cross(one, other);
    let area = dot(normal, normal);
    let weights = normal * mat3x3(cross(b, bc), cross(c, ca), cross(a, ab));
    if all(weights >= vec3(0.0)) && area > 1e-8 * dot(one, one) * dot(other, other) {
        return Nearest(normal * (dot(normal, a) / area), weights / max(weights.x + weights.y + weights.z, 1e-37));
    }
    let t = saturate(-vec3(dot(a, ab), dot(b, bc), dot(c, ca)) / max(squares, vec3(1e-30)));
    let p = squared_up(a + t.x * ab, ab, t.x);
    let q = squared_up(b + t.y * bc, bc, t.y);
    let r = squared_up(c + t.z * ca, ca, t.z);
    if dot(p, p) <= min(dot(q, q), dot(r, r)) {
        return Nearest(p, vec3(1.0 - t.x, t.x, 0.0));
    }
    if dot(q, q) <= dot(r, r) {
        return Nearest(q, vec3(0.0, 1.0 - t.y, t.y));
    }
    return Nearest(r, vec3(t.z, 0.0, 1.0 - t.z));
}

struct Simplex {
    // Points of the second shape less points of the first, and those points of the first.
    corners: mat3x3<f32>,
    own: mat3x3<f32>,
    // The shortest way yet from the first to the second, which is zero if they overlap, and where it starts.
    way: vec3<f32>,
    start: vec3<f32>,
    steps: u32,
}

fn simplex_along(way: vec3<f32>) -> Simplex {
    var simplex: Simplex;
    simplex.way = way;
    return simplex;
}

fn surround_origin(corners: mat3x3<f32>, apex: vec3<f32>) -> bool {
    let a = normalize(corners[0]);
    let b = normalize(corners[1]);
    let c = normalize(corners[2]);
    let volumes = vec4(normalize(apex) * mat3x3(cross(a, b), cross(b, c), cross(c, a)), -dot(a, cross(b, c)));
    return all(volumes > vec4(1e-6)) || all(volumes < vec4(-1e-6));
}

// Takes the first's furthest point along `way`, and the second's against it. False once `way` is the shortest.
fn shorten(simplex: ptr<function, Simplex>, own: vec3<f32>, other: vec3<f32>) -> bool {
    let apex = other - own;
    var old = *simplex;
    var before = dot(old.way, old.way);
    if old.steps == 0u {
        old.corners = mat3x3(apex, apex, apex);
        old.own = mat3x3(own, own, own);
        before = 1e36;
    } else if dot(old.way, apex) >= (1.0 - 1e-6) * before {
        return false;
    }
    let within = old.steps > 2u && dot(old.way, apex) < 0.0 && surround_origin(old.corners, apex);
    var least = 1e37;
    for (var side = 0u; side < 3u; side++) {
        let corners = mat3x3(apex, old.corners[0], old.corners[1]);
        let owns = mat3x3(own, old.own[0], old.own[1]);
        let nearest = nearest_on(corners);
        if dot(nearest.point, nearest.point) < least {
            least = dot(nearest.point, nearest.point);
            // A way grows only if the origin lay in the last triangle.
            let way = select(nearest.point, vec3(0.0), within || least > 2.0 * before);
            *simplex = Simplex(corners, owns, way, owns * nearest.weights, old.steps + 1u);
        }
        old.corners = mat3x3(old.corners[1], old.corners[2], old.corners[0]);
        old.own = mat3x3(old.own[1], old.own[2], old.own[0]);
    }
    return !within && least < before && least > 1e-24 && old.steps < 32u;
}
