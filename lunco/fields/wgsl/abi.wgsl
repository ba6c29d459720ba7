// What an update sees without importing it.

struct Run {
    // Of the target: 1/width, 1/height, width and height.
    texel_size: vec4<f32>,
    // The metres that the target covers.
    extent: vec2<f32>,
    // From 0 to repeat - 1.
    pass_index: u32,
    repeat: u32,
    // Steps since the last reset, the seconds of one, and their product.
    step: u32,
    dt: f32,
    time: f32,
}

var<uniform> run: Run;
#if LUNCO_DOUBLE == true
// The target, as the last pass left it.
var previous: texture_2d<f32>;
#endif
var linear_repeat: sampler;
var linear_clamp: sampler;
var nearest_clamp: sampler;

// Beyond an edge, the nearest texel.
fn load_clamp(source: texture_2d<f32>, texel: vec2<i32>) -> vec4<f32> {
    return textureLoad(source, clamp(texel, vec2(0), vec2<i32>(textureDimensions(source)) - 1), 0);
}

// Beyond an edge, the texel from the other side.
fn load_wrap(source: texture_2d<f32>, texel: vec2<i32>) -> vec4<f32> {
    let size = textureDimensions(source);
    // The remainder of a negative number is not the same on all GPUs.
    let behind = texel < vec2(0);
    let within = vec2<u32>(select(texel, -1 - texel, behind)) % size;
    return textureLoad(source, select(within, size - 1u - within, behind), 0);
}

// Of the middle of one of the target's texels, from (0, 0) at the top left to (1, 1).
fn uv_of(texel: vec2<i32>) -> vec2<f32> {
    return (vec2<f32>(texel) + 0.5) * run.texel_size.xy;
}

// The same point in the plane of the target's prim, in metres.
fn point_of(texel: vec2<i32>) -> vec2<f32> {
    return (uv_of(texel) - 0.5) * run.extent * vec2(1.0, -1.0);
}

// Four numbers from 0 up to 1. They depend on nothing but the arguments, and are the same on every GPU.
fn random(texel: vec2<i32>, seed: u32) -> vec4<f32> {
    // Jarzynski and Olano's pcg4d.
    var v = vec4(bitcast<vec2<u32>>(texel), seed, 0u) * 1664525u + 1013904223u;
    for (var again = 0; again < 2; again++) {
        v.x += v.y * v.w;
        v.y += v.z * v.x;
        v.z += v.x * v.y;
        v.w += v.y * v.z;
        v ^= select(vec4(0u), v >> vec4(16u), again == 0);
    }
    return vec4<f32>(v >> vec4(8u)) / 16777216.0;
}
