// Where polygons lie under a box's face or a capsule's axis, seen along a normal. All is in the solid's frame.
//
// It keeps the deepest point, and the furthest in each of four directions. Those are askew of the face's edges, so
// that a small shift never swaps one point for another. They may miss a blunt corner, so it keeps the four deepest too.

#import "solids.wgsl"

struct Footprint {
    // Towards the solid.
    normal: vec3<f32>,
    // Two axes across the face, and its outward normal. Its half extents along those two, and its height.
    frame: mat3x3<f32>,
    half: vec3<f32>,
    // By which a point may miss the face.
    slack: vec2<f32>,
    // Both skins.
    skins: f32,
    reach: f32,
    // Polygons count up to this height along the normal, and a point's score falls by `fall` for each m lower.
    ceiling: f32,
    fall: f32,
    // The four directions, and the best point in each.
    towards_x: vec4<f32>,
    towards_y: vec4<f32>,
    scores: vec4<f32>,
    xs: vec4<f32>,
    ys: vec4<f32>,
    gaps: vec4<f32>,
    // z is its gap.
    deepest: vec3<f32>,
    // The x, y and gaps of the four deepest points that lie apart, and the least gap of any other.
    lowest: mat3x4<f32>,
    left_out: f32,
}

// The axes of the face of a box that looks most nearly along `outward`.
fn face_towards(outward: vec3<f32>) -> mat3x3<f32> {
    let axis = greatest_axis(abs(outward));
    return mat3x3(axis.zxy, axis.yzx, corner_towards(axis, outward));
}

// `edge` is one of the polygon's, if that is smaller than the face, or else zero.
fn footprint_of(solid: Solid, normal: vec3<f32>, edge: vec3<f32>, reach: f32) -> Footprint {
    var foot: Footprint;
    foot.normal = normal;
    foot.frame = face_towards(-normal);
    foot.reach = reach;
    if solid.shape == CAPSULE {
        let outward = -normal.xy / max(length(normal.xy), 1e-9);
        foot.frame = mat3x3(vec3(0.0, 0.0, 1.0), vec3(-outward.y, outward.x, 0.0), vec3(outward, 0.0));
        foot.reach = select(reach, -FAR, abs(normal.z) > 0.9);  // it stands on its end
    }
    foot.half = abs(core_of(solid) * foot.frame);
    foot.slack = vec2(slack_of(solid));
    foot.skins = skin_of(solid);
    foot.ceiling = FAR;
    let seen = (edge * foot.frame).xy;
    let along = select(vec2(1.0, 0.0), normalize(seen), solid.shape == BOX && dot(seen, seen) > 1e-20);
    let askew = 0.81 * along + 0.59 * vec2(-along.y, along.x);
    foot.towards_x = vec4(askew.x, -askew.y, -askew.x, askew.y);
    foot.towards_y = foot.towards_x.wxyz;
    foot.scores = vec4(-FAR);
    foot.deepest.z = FAR;
    foot.lowest = mat3x4(vec4(FAR), vec4(FAR), vec4(FAR));
    foot.left_out = FAR;
    return foot;
}

// The polygon's point under a place on the face. z is the gap.
fn beneath(foot: Footprint, place: vec3<f32>) -> vec3<f32> {
    return foot.frame * vec3(place.xy, foot.half.z) - foot.normal * (place.z + foot.skins);
}

fn first_of(slots: vec4<bool>) -> vec4<bool> {
    return slots & !vec4(false, slots.x, any(slots.xy), any(slots.xyz));
}

// It takes the slot of a point at the same place, or else that of the highest, if it is deeper.
fn rank_by_depth(foot: ptr<function, Footprint>, place: vec3<f32>) {
    let old = (*foot).lowest;
    let same = abs(old[0] - place.x) + abs(old[1] - place.y) < vec4(4.0 * (*foot).slack.x);
    let highest = max(max(old[2].x, old[2].y), max(old[2].z, old[2].w));
    let taken = first_of(select(old[2] == vec4(highest), same, any(same))) & (vec4(place.z) < old[2]);
    (*foot).lowest = mat3x4(select(old[0], vec4(place.x), taken), select(old[1], vec4(place.y), taken), select(old[2], vec4(place.z), taken));
    (*foot).left_out = min((*foot).left_out, select(max(highest, place.z), FAR, any(same)));
}

fn offer(foot: ptr<function, Footprint>, place: vec3<f32>, covered: bool) {
    let half = (*foot).half.xy;
    let height = dot(beneath(*foot, place), (*foot).normal);
    let on_face = all(abs(place.xy) <= half + 1.5 * (*foot).slack);
    if covered && on_face && place.z < (*foot).reach && height < (*foot).ceiling {
        let at = clamp(place.xy, -half, half);
        let scores = (*foot).towards_x * at.x + (*foot).towards_y * at.y + (*foot).fall * height;
        let better = scores > (*foot).scores;
        (*foot).scores = max(scores, (*foot).scores);
        (*foot).xs = select((*foot).xs, vec4(at.x), better);
        (*foot).ys = select((*foot).ys, vec4(at.y), better);
        (*foot).gaps = select((*foot).gaps, vec4(place.z), better);
        (*foot).deepest = select((*foot).deepest, vec3(at, place.z), place.z < (*foot).deepest.z);
        rank_by_depth(foot, vec3(at, place.z));
    }
}

// A triangle repeats its last corner, and a segment both its ends.
fn tread(foot: ptr<function, Footprint>, polygon: mat4x3<f32>) {
    let frame = (*foot).frame;
    let half = (*foot).half;
    let normal = (*foot).normal * frame;
    let rises = (half.z - frame[2] * polygon) / min(normal.z, -1e-3);
    var xs = frame[0] * polygon + normal.x * rises;
    var ys = frame[1] * polygon + normal.y * rises;
    var gaps = rises - (*foot).skins;
    let first = vec3(xs.x, ys.x, gaps.x);
    let second = vec3(xs.y, ys.y, gaps.y) - first;
    // The last edge of a segment is exactly zero, where a fused product of two equal edges would not be.
    let plane = cross(second, vec3(xs.z - xs.y, ys.z - ys.y, gaps.z - gaps.y));
    let has_area = abs(plane.z) > 1e-3 * length(plane) && abs(plane.z) > 1e-6 * dot(second, second);
    var signs = vec2(1.0);
    for (var side = 0u; side < 4u; side++) {
        let start = vec3(xs.x, ys.x, gaps.x);
        let edge = vec3(xs.y, ys.y, gaps.y) - start;
        let wide = half.xy + select(vec2(0.0), (*foot).slack, abs(edge.xy) <= vec2(0.15 * length(edge.xy)));
        let rate = 1.0 / select(edge.xy, vec2(1e-15), abs(edge.xy) < vec2(1e-15));
        let enter = -start.xy * rate - wide * abs(rate);
        let leave = -start.xy * rate + wide * abs(rate);
        offer(foot, start + saturate(max(enter.x, enter.y)) * edge, true);
        offer(foot, start + saturate(min(leave.x, leave.y)) * edge, true);

        let corner = signs * half.xy;
        let sides = (xs.yzwx - xs) * (corner.y - ys) - (ys.yzwx - ys) * (corner.x - xs);
        let gap = first.z - dot(plane.xy, corner - first.xy) / plane.z;
        offer(foot, vec3(corner, gap), has_area && all(sides * sign(plane.z) >= vec4(0.0)));
        signs = vec2(-signs.y, signs.x);
        xs = xs.yzwx;
        ys = ys.yzwx;
        gaps = gaps.yzwx;
    }
}

// `closest` is a point of the solid with its gap. It stands alone if the footprint has nothing as deep.
fn manifold_of(foot: Footprint, solid: Solid, closest: vec4<f32>, reach: f32) -> Manifold {
    let slack = slack_of(solid);
    var found = one_point(solid.axes * foot.normal, solid.axes * closest.xyz, closest.w, reach);
    if foot.deepest.z >= min(closest.w + 2.0 * slack, reach) {
        return found;
    }
    var xs = foot.xs;
    var ys = foot.ys;
    var gaps = foot.gaps;
    let slots = vec4(0u, 1u, 2u, 3u);
    if all(gaps > vec4(foot.deepest.z + slack)) {
        let off = abs(xs - foot.deepest.x) + abs(ys - foot.deepest.y);
        let replaced = first_of(off == vec4(min(min(off.x, off.y), min(off.z, off.w))));
        xs = select(xs, vec4(foot.deepest.x), replaced);
        ys = select(ys, vec4(foot.deepest.y), replaced);
        gaps = select(gaps, vec4(foot.deepest.z), replaced);
    }
    found.count = 0u;
    for (var slot = 0u; slot < POINTS; slot++) {
        let same = abs(xs - xs.x) + abs(ys - ys.x) < vec4(4.0 * slack);
        if !any(same & (slots + slot > vec4(3u))) {
            let start = foot.frame * vec3(xs.x, ys.x, foot.half.z);
            let way = way_out(solid, start, -foot.normal);
            let alike = select(vec4(FAR), gaps, same);
            let gap = min(min(alike.x, alike.y), min(alike.z, alike.w)) + skin_of(solid) - way;
            found.points[found.count] = vec4(solid.axes * (start - way * foot.normal), gap);
            found.count++;
        }
        xs = xs.yzwx;
        ys = ys.yzwx;
        gaps = gaps.yzwx;
    }
    return found;
}

// Against a half space, with its normal in the world and the height of the solid's centre over it.
fn meet_plane(solid: Solid, normal: vec3<f32>, height: f32, reach: f32) -> Manifold {
    var found = one_point(normal, -normal * solid.size.x, height - solid.size.x, reach);
#if ROUND == false
    if solid.shape != SPHERE {
        let down = -normal * solid.axes;
        let face = face_towards(down);
        let lowest = corner_towards(core_of(solid), down);
        let corners = select(select(2u, 1u, abs(down.z) > 0.9), 4u, solid.shape == BOX);
        let along = select(vec3(0.0, 0.0, 1.0), face[0], solid.shape == BOX);
        found.count = 0u;
        for (var number = 0u; number < corners; number++) {
            let corner = lowest * (1.0 - 2.0 * (f32(number & 1u) * along + f32(number >> 1u) * face[1]));
            let point = corner + down * way_out(solid, corner, down);
            if height - dot(point, down) < reach {
                found.points[found.count] = vec4(solid.axes * point, height - dot(point, down));
                found.count++;
            }
        }
    }
#endif
    return found;
}
