// Noise with features of size 1. The hashes are in integers, so every device gives the same pattern.

fn cell_bits(cell: vec3<i32>) -> u32 {
    let bits = bitcast<vec3<u32>>(cell);
    var mixed = (bits.x * 0x9e3779b1u) ^ (bits.y * 0x85ebca77u) ^ (bits.z * 0xc2b2ae3du);
    mixed = (mixed ^ (mixed >> 15u)) * 0x2c1b3c6du;
    mixed = (mixed ^ (mixed >> 12u)) * 0x297a2d39u;
    return mixed ^ (mixed >> 15u);
}

// A number from 0 to 1 for each cell of the integer lattice.
fn cell_hash(cell: vec3<i32>) -> f32 {
    return f32(cell_bits(cell) >> 8u) / 16777216.0;
}

// Four such numbers, of 8 bits each, for the price of one.
fn cell_hash4(cell: vec3<i32>) -> vec4<f32> {
    return (vec4<f32>((vec4<u32>(cell_bits(cell)) >> vec4<u32>(0u, 8u, 16u, 24u)) & vec4<u32>(255u)) + 0.5) / 256.0;
}

// The width of a pixel in the units of `point`. Call it outside branches and loops, on a member of `in` such as
// `from_eye`, and scale the result: on lavapipe, what is read from a buffer has wrong derivatives at a triangle's edge.
fn pixel_width(point: vec3<f32>) -> f32 {
    return max(length(dpdx(point)), length(dpdy(point)));
}

// How much to show of features of size 1: all while they span four pixels, and nothing once they fit in one.
fn resolved(width: f32) -> f32 {
    return 1.0 - smoothstep(0.25, 1.0, width);
}

fn vnoise_face(cell: vec3<i32>, blend: vec2<f32>) -> f32 {
    let low = mix(cell_hash(cell), cell_hash(cell + vec3<i32>(1, 0, 0)), blend.x);
    let high = mix(cell_hash(cell + vec3<i32>(0, 1, 0)), cell_hash(cell + vec3<i32>(1, 1, 0)), blend.x);
    return mix(low, high, blend.y);
}

// Value noise, from 0 to 1.
fn vnoise(point: vec3<f32>) -> f32 {
    let cell = vec3<i32>(floor(point));
    let blend = smoothstep(vec3<f32>(0.0), vec3<f32>(1.0), fract(point));
    return mix(vnoise_face(cell, blend.xy), vnoise_face(cell + vec3<i32>(0, 0, 1), blend.xy), blend.z);
}

// One corner's share of gradient noise: a random ramp, which fades out towards the other corners.
fn gnoise_corner(cell: vec3<i32>, offset: vec3<f32>) -> vec4<f32> {
    let slope = 2.0 * cell_hash4(cell).xyz - 1.0;
    let away = abs(offset);
    let fade = 1.0 - away * away * (3.0 - 2.0 * away);
    let ramp = dot(slope, offset);
    let weight = fade.x * fade.y * fade.z;
    return vec4<f32>(weight * slope + ramp * 6.0 * offset * (away - 1.0) * fade.yzx * fade.zxy, weight * ramp);
}

fn gnoise_face(cell: vec3<i32>, offset: vec3<f32>) -> vec4<f32> {
    return gnoise_corner(cell, offset)
        + gnoise_corner(cell + vec3<i32>(1, 0, 0), offset - vec3<f32>(1.0, 0.0, 0.0))
        + gnoise_corner(cell + vec3<i32>(0, 1, 0), offset - vec3<f32>(0.0, 1.0, 0.0))
        + gnoise_corner(cell + vec3<i32>(1, 1, 0), offset - vec3<f32>(1.0, 1.0, 0.0));
}

// Gradient noise about 0 in w, and its exact gradient in xyz.
fn gnoise(point: vec3<f32>) -> vec4<f32> {
    let cell = vec3<i32>(floor(point));
    let offset = fract(point);
    return gnoise_face(cell, offset) + gnoise_face(cell + vec3<i32>(0, 0, 1), offset - vec3<f32>(0.0, 0.0, 1.0));
}

// The slice of `gnoise` at z = `layer`, for half the work: the gradient in xy, and the value in z.
fn gnoise2(point: vec2<f32>, layer: i32) -> vec3<f32> {
    return gnoise_face(vec3<i32>(vec2<i32>(floor(point)), layer), vec3<f32>(fract(point), 0.0)).xyw;
}

// Octaves of `gnoise`, each half as large and half as high. Those finer than a pixel of this width are left out.
fn fbm(point: vec3<f32>, octaves: i32, width: f32) -> vec4<f32> {
    var total = vec4<f32>(0.0);
    var scale = 1.0;
    for (var octave = 0; octave < octaves && width * scale < 0.5; octave++) {
        let layer = gnoise(point * scale + 7.31 * f32(octave));
        total += resolved(2.0 * width * scale) * vec4<f32>(layer.xyz, layer.w / scale);
        scale *= 2.0;
    }
    return total;
}

struct Cellular {
    // The distances to the two nearest of the seeds. Each cell of the lattice has one.
    nearest: f32,
    second: f32,
    // The cell of the nearest seed.
    cell: vec3<i32>,
}

// The same with one more seed, in squared distances.
fn cellular_seed(found: Cellular, point: vec3<f32>, step: vec3<i32>) -> Cellular {
    let cell = vec3<i32>(floor(point)) + step;
    let offset = vec3<f32>(step) + 0.15 + 0.7 * cell_hash4(cell).xyz - fract(point);
    let away = dot(offset, offset);
    let second = min(found.second, max(found.nearest, away));
    return Cellular(min(found.nearest, away), second, select(found.cell, cell, away < found.nearest));
}

fn cellular(point: vec3<f32>) -> Cellular {
    var found = Cellular(81.0, 81.0, vec3<i32>(0));
    for (var z = -1; z <= 1; z++) {
        for (var y = -1; y <= 1; y++) {
            found = cellular_seed(found, point, vec3<i32>(-1, y, z));
            found = cellular_seed(found, point, vec3<i32>(0, y, z));
            found = cellular_seed(found, point, vec3<i32>(1, y, z));
        }
    }
    return Cellular(sqrt(found.nearest), sqrt(found.second), found.cell);
}
