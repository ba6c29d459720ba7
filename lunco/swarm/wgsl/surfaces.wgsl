// Where a body is closest to a mesh or a heightfield.
//
// The nearest triangle gives a contact, whose plane hides all that lies under it. The nearest of the rest gives the
// next. So a flat or convex stretch gives one contact however it is cut up, and a valley gives one for each side.

#import "convex.wgsl"

// The most contacts that one surface gives.
const MOST_SIDES = 9u;

// The planes of the contacts so far, the latest first. Each is a normal and a height along it, in the body's frame.
struct Sides {
    count: u32,
    later: mat4x4<f32>,
    earlier: mat4x4<f32>,
}

fn with_side(sides: Sides, plane: vec4<f32>) -> Sides {
    let later = mat4x4(plane, sides.later[0], sides.later[1], sides.later[2]);
    return Sides(sides.count + 1u, later, mat4x4(sides.later[3], sides.earlier[0], sides.earlier[1], sides.earlier[2]));
}

struct Side {
    closest: Closest,
    height: f32,
    // Its closest point is hidden, but it rises out of hiding further off.
    ahead: bool,
    // How many triangles may be within reach, this one among them.
    rivals: u32,
}

// A bit for each plane that a point lies under. A far point is allowed more rounding.
fn covers(sides: Sides, point: vec3<f32>, slack: f32) -> u32 {
    let allowed = vec4(slack + 1e-4 * length(point));
    let later = select(vec4(0u), vec4(1u, 2u, 4u, 8u), vec4(point, -1.0) * sides.later <= allowed);
    let bits = later | select(vec4(0u), vec4(16u, 32u, 64u, 128u), vec4(point, -1.0) * sides.earlier <= allowed);
    return (bits.x | bits.y | bits.z | bits.w) & ((1u << sides.count) - 1u);
}

fn is_hidden(sides: Sides, triangle: mat3x3<f32>, slack: f32) -> bool {
    if sides.count == 0u {
        return false;
    }
    let both = covers(sides, triangle[0], slack) & covers(sides, triangle[1], slack);
    return (both & covers(sides, triangle[2], slack)) != 0u;
}

// The plane of the triangle that is over or under the body's centre, and the centre's height over it.
fn ground_of(field: Obstacle) -> vec4<f32> {
    let cell = cell_at(field, field.centre.xy);
    let within = grid_place(field, field.centre.xy) - vec2<f32>(cell);
    let triangle = half_cell(field, cell, heights_of(field, cell), within.y > within.x);
    let normal = normal_of(triangle);
    return vec4(normal, select(FAR, -dot(normal, triangle[0]), all(abs(field.centre.xy) <= field.size.xy)));
}

fn simplex_to(triangle: mat3x3<f32>, normal: vec3<f32>, solid: Solid, core: vec3<f32>) -> Simplex {
    var simplex = simplex_along(-normal);
    if is_ball(solid) {
        simplex.way = nearest_on(triangle).point;
        return simplex;
    }
#if ROUND == false
    loop {
        let other = triangle * greatest_axis(-simplex.way * triangle);
        if !shorten(&simplex, corner_towards(core, simplex.way), other) {
            break;
        }
    }
#endif
    return simplex;
}

// Among the triangles that are not hidden and that face the body's centre. It has no rivals if there is none.
//
// A long reach covers many triangles, so it looks close by first.
fn nearest_side(obstacle: Obstacle, solid: Solid, sides: Sides, reach: f32) -> Side {
    var side: Side;
    var within = thickness_of(solid);
    loop {
        side = side_within(obstacle, solid, sides, min(within, reach));
        if !(within < reach) {
            break;
        }
        if side.rivals > 0u {
            side.rivals++;
            break;
        }
        within = 3.0 * max(within, 1e-6);
    }
    return side;
}

fn side_within(obstacle: Obstacle, solid: Solid, sides: Sides, reach: f32) -> Side {
    let slack = slack_of(solid);
    let margin = margin_of(solid);
    let core = core_of(solid) - margin;
    let skin = skin_of(solid) + margin;
    // Between a triangle and the core. A box's corner stands √3 margins out.
    let limit = reach + skin + 0.74 * margin;
    var best: Side;
    var least = FAR;
    var rivals = 0u;
    var tour: Tour;
    while next_triangle(&tour, obstacle, core, limit) {
        let triangle = tour.triangle;
        let face = normal_of(triangle);
        let height = -dot(face, triangle[0]);
        let clear = height - dot(abs(face), core);
        if height < -slack || clear >= limit || dot(face, face) < 0.5 || is_hidden(sides, triangle, slack) {
            continue;
        }
        if !is_ball(solid) && clear > least - 0.01 * slack {
            rivals++;
            continue;
        }
        let simplex = simplex_to(triangle, face, solid, core);
        let distance = length(simplex.way);
        let touched = simplex.start + simplex.way;
        let head_on = distance < 2.0 * slack || length(simplex.way + distance * face) < 1e-4 * distance;
        let ahead = !head_on && covers(sides, touched, slack) != 0u;
        if distance >= limit || (ahead && margin == 0.0 && distance <= skin) {
            continue;
        }
        rivals++;
        let rank = distance + f32(ahead) * margin;
        if rank < least {
            least = rank;
            let normal = select(-simplex.way / distance, face, head_on || ahead);
            let way = select(way_out(solid, simplex.start, -normal), skin, is_ball(solid));
            var gap = distance - way;
            if ahead {
                // The hidden edge must not trip the body. It is only kept from going half way through the face.
                let to_plane = height - dot(abs(face), core_of(solid)) - skin_of(solid);
                gap = min(distance - skin, to_plane + 0.5 * thickness_of(solid));
                gap = select(FAR, gap, gap > 0.0);
            }
            let heights = normal * triangle;
            best.closest = Closest(normal, vec4(simplex.start - way * normal, gap));
            best.height = max(heights.x, max(heights.y, heights.z));
            best.ahead = ahead;
        }
    }
    best.rivals = select(rivals, 0u, least == FAR);
    return best;
}
