// A picture's triangles, and the samples that each covers. It follows the prelude and casting.wgsl.
//
// The triangles of all instances of all draws are numbered in one run: shadow maps, then opaque, then blended.
// Edges are lines in homogeneous coordinates, so nothing is clipped. They are f64, in which a product of two f32 is
// exact: two triangles get the same line for the edge that they share, and no sample is missed or taken twice.

// `DRAW` of table.py.
struct LuncoDraw {
    first: u32,
    // Of one instance.
    triangles: u32,
    // Where its mesh starts in `lunco_indices` and `lunco_vertices`.
    indices: u32,
    vertices: u32,
    instance: u32,
    flags: u32,
    // Its shadow map, or else the number of its look.
    layer_or_look: u32,
    // Its place in the buffer of its `Material`.
    row: u32,
}

const LUNCO_IN_MAP = 1u;
const LUNCO_OUTLINE = 2u;
const LUNCO_MIRRORED = 4u;
const LUNCO_TWO_SIDED = 8u;
// In blending: its colour is multiplied by its alpha, and its alpha hides what is behind.
const LUNCO_WEIGHED = 16u;
const LUNCO_HIDING = 32u;

// One for each dispatch.
struct LuncoJob {
    draws: u32,
    // The first triangle that is blended.
    blended: u32,
    // Along a side of a shadow map, and the number of maps.
    texels: u32,
    layers: u32,
    // The triangles to work on, and the look to shade.
    first: u32,
    end: u32,
    look: u32,
}

@group(2) @binding(0) var<uniform> lunco_job: LuncoJob;
@group(2) @binding(1) var<storage, read> lunco_draws: array<LuncoDraw>;
// Two views of one buffer. A vertex is three vectors.
@group(2) @binding(2) var<storage, read> lunco_vertices: array<vec4<f32>>;
@group(2) @binding(3) var<storage, read> lunco_indices: array<u32>;
// For each blended triangle, the corners of its box, as pairs of 16 bits.
@group(2) @binding(4) var<storage, read_write> lunco_boxes: array<vec2<u32>>;
// Each module declares the next two in its own way. `lunco_nearest` has four words of 64 bits for each pixel: a sample's
// depth over the complement of its triangle's number, or 0. `lunco_casters` has the depths of the shadow maps.
@group(2) @binding(7) var<storage, read_write> lunco_samples: array<vec4<f32>>;

// Where a pixel's samples lie in it, as on every GPU.
const LUNCO_SAMPLES_X = vec4<f32>(0.375, 0.875, 0.125, 0.625);
const LUNCO_SAMPLES_Y = vec4<f32>(0.125, 0.375, 0.625, 0.875);

struct LuncoTriangle {
    draw: LuncoDraw,
    instance: u32,
    // Its corners' places in `lunco_vertices`.
    corners: vec3<u32>,
    // At (x, y) in pixels, `across * x + down * y + rest` is each corner's weight, times a positive factor. The fourth
    // of each gives depth.
    across: vec4<f64>,
    down: vec4<f64>,
    rest: vec4<f64>,
    // The weights' sum times this is 1 / w.
    nearness: f64,
    front: bool,
    // The first pixel that it may cover, and the one beyond the last.
    low: vec2<u32>,
    high: vec2<u32>,
}

fn lunco_draw_of(number: u32) -> u32 {
    var low = 0u;
    var high = lunco_job.draws;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        let before = number < lunco_draws[middle].first;
        low = select(middle, low, before);
        high = select(high, middle, before);
    }
    return low;
}

// As x and y in pixels, z and w, each but the last times w.
fn lunco_projected(draw: LuncoDraw, instance: u32, vertex: u32, size: vec2<f32>) -> vec4<f32> {
    let first = lunco_vertices[vertex];
    var position = first.xyz;
    var clip: vec4<f32>;
    if (draw.flags & LUNCO_IN_MAP) != 0u {
        let map_from_eye = lunco_cascades[draw.layer_or_look].map_from_eye;
        if (draw.flags & LUNCO_OUTLINE) != 0u {
            let axis = vec3<f32>(first.w, lunco_vertices[vertex + 1u].xy);
            position = lunco_outline(position, axis, lunco_instances[instance].local_from_eye, map_from_eye);
        }
        clip = lunco_in_map(lunco_instances[instance].eye_from_local * vec4<f32>(position, 1.0), map_from_eye);
    } else {
        clip = view.clip_from_eye * (lunco_instances[instance].eye_from_local * vec4<f32>(position, 1.0));
    }
    return vec4<f32>(0.5 * size * vec2<f32>(clip.w + clip.x, clip.w - clip.y), clip.zw);
}

// Its box is empty if it is culled.
fn lunco_triangle(number: u32) -> LuncoTriangle {
    var out: LuncoTriangle;
    let draw = lunco_draws[lunco_draw_of(number)];
    let in_map = (draw.flags & LUNCO_IN_MAP) != 0u;
    let size = select(view.size, vec2<f32>(f32(lunco_job.texels)), in_map);
    let at = draw.indices + 3u * ((number - draw.first) % draw.triangles);
    out.draw = draw;
    out.instance = draw.instance + (number - draw.first) / draw.triangles;
    out.corners = draw.vertices + 3u * vec3<u32>(lunco_indices[at], lunco_indices[at + 1u], lunco_indices[at + 2u]);
    let a = lunco_projected(draw, out.instance, out.corners.x, size);
    let b = lunco_projected(draw, out.instance, out.corners.y, size);
    let c = lunco_projected(draw, out.instance, out.corners.z, size);
    let x = vec3<f32>(a.x, b.x, c.x);
    let y = vec3<f32>(a.y, b.y, c.y);
    let z = vec3<f32>(a.z, b.z, c.z);
    let w = vec3<f32>(a.w, b.w, c.w);

    var across = cross(vec3<f64>(y), vec3<f64>(w));
    var down = cross(vec3<f64>(w), vec3<f64>(x));
    var rest = cross(vec3<f64>(x), vec3<f64>(y));
    let volume = dot(rest, vec3<f64>(w));
    let turned = select(1.0lf, -1.0lf, volume < 0.0lf);
    out.nearness = turned / volume;
    across *= turned;
    down *= turned;
    rest *= turned;
    let depths = vec3<f64>(z) * out.nearness;
    out.across = vec4<f64>(across, dot(across, depths));
    out.down = vec4<f64>(down, dot(down, depths));
    out.rest = vec4<f64>(rest, dot(rest, depths));
    out.front = (volume < 0.0lf) != ((draw.flags & LUNCO_MIRRORED) != 0u);

    // Each comparison is false of what is not a number.
    let none = vec3<f32>(0.0);
    let in_sight = any(x > none) && any(x < size.x * w) && any(y > none) && any(y < size.y * w) && any(z > none) && any(z <= w);
    let sound = abs(volume) > 0.0lf && abs(volume) < 1e300lf;
    if in_sight && sound && (out.front || (draw.flags & (LUNCO_TWO_SIDED | LUNCO_IN_MAP)) != 0u) {
        out.high = vec2<u32>(size);
        if all(w > none) {
            // A little under the distance from a pixel's side to its nearest sample.
            let inset = select(0.12, 0.495, in_map);
            let least = min(a.xy / a.w, min(b.xy / b.w, c.xy / c.w));
            let most = max(a.xy / a.w, max(b.xy / b.w, c.xy / c.w));
            out.low = vec2<u32>(clamp(least + inset, vec2<f32>(0.0), size));
            out.high = vec2<u32>(clamp(most + 1.0 - inset, vec2<f32>(0.0), size));
        }
    }
    return out;
}

// The corners' weights and the depth, at a point in pixels.
fn lunco_weights(triangle: LuncoTriangle, point: vec2<f32>) -> vec4<f64> {
    return fma(triangle.across, vec4<f64>(f64(point.x)), fma(triangle.down, vec4<f64>(f64(point.y)), triangle.rest));
}

// False if a box of pixels lies wholly outside one of its edges, or beyond the depth of 0.
fn lunco_reaches(triangle: LuncoTriangle, low: vec2<u32>, high: vec2<u32>) -> bool {
    let zero = vec4<f64>(0.0lf);
    let x = select(vec4<f64>(f64(f32(low.x))), vec4<f64>(f64(f32(high.x))), triangle.across > zero);
    let y = select(vec4<f64>(f64(f32(low.y))), vec4<f64>(f64(f32(high.y))), triangle.down > zero);
    return all(triangle.across * x + triangle.down * y + triangle.rest >= zero);
}

// 0 unless it covers the point. A point on an edge belongs to the triangle to its right, or below it.
fn lunco_depth(triangle: LuncoTriangle, point: vec2<f32>) -> f32 {
    let zero = vec3<f64>(0.0lf);
    let weights = lunco_weights(triangle, point);
    let owned = select(triangle.across.xyz, triangle.down.xyz, triangle.across.xyz == zero) > zero;
    let depth = f32(weights.w);
    return select(0.0, depth, all(weights.xyz > select(zero, zero - 1e-300lf, owned)) && depth > 0.0 && depth <= 1.0);
}

// At each sample of a pixel.
fn lunco_depths(triangle: LuncoTriangle, pixel: vec2<u32>) -> vec4<f32> {
    let x = f32(pixel.x) + LUNCO_SAMPLES_X;
    let y = f32(pixel.y) + LUNCO_SAMPLES_Y;
    return vec4<f32>(
        lunco_depth(triangle, vec2<f32>(x.x, y.x)), lunco_depth(triangle, vec2<f32>(x.y, y.y)),
        lunco_depth(triangle, vec2<f32>(x.z, y.z)), lunco_depth(triangle, vec2<f32>(x.w, y.w)),
    );
}

fn lunco_first_sample(pixel: vec2<u32>) -> u32 {
    return 4u * (pixel.y * u32(view.size.x) + pixel.x);
}
