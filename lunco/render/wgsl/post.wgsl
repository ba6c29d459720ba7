// What follows the drawing: the three steps of bloom, and tone mapping. A file before this one gives `sample_of`.

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var level: texture_storage_2d<rgba16float, write>;
@group(0) @binding(3) var narrower: texture_2d<f32>;
// No uniform, for which lavapipe would optimise the kernel anew at each dispatch.
@group(0) @binding(4) var<storage, read> bloom: f32;
@group(0) @binding(5) var picture: texture_storage_2d<rgba8unorm, write>;

// Each level's share for all the wider ones.
const WIDER = 0.6;
const BURN = 0.25;
// The most that one pixel gives to the glow, so that a glint does not flash across the picture.
const GLARE = 100.0;

// The middle of a texel, from 0 to 1.
fn uv_of(texel: vec2<u32>, size: vec2<u32>) -> vec2<f32> {
    return (vec2<f32>(texel) + 0.5) / vec2<f32>(size);
}

// Not-a-number becomes black.
fn finite(color: vec3<f32>) -> vec3<f32> {
    return select(vec3<f32>(0.0), min(color, vec3<f32>(65504.0)), color > vec3<f32>(0.0));
}

fn peak(color: vec3<f32>) -> f32 {
    return max(1.0, max(color.r, max(color.g, color.b)));
}

// The source at the corner `n` of a square round `uv`, whose half side is in texels.
fn corner(uv: vec2<f32>, n: u32, half: f32) -> vec3<f32> {
    let offset = half * (2.0 * vec2<f32>(f32(n & 1u), f32(n >> 1u)) - 1.0);
    return textureSampleLevel(source, bilinear, uv + offset / vec2<f32>(textureDimensions(source)), 0.0).rgb;
}

fn blur(texel: vec2<u32>, half: f32) -> vec4<f32> {
    let uv = uv_of(texel, textureDimensions(level));
    return vec4<f32>((corner(uv, 0u, half) + corner(uv, 1u, half) + corner(uv, 2u, half) + corner(uv, 3u, half)) / 4.0, 1.0);
}

fn store(texel: vec2<u32>, color: vec4<f32>) {
    if all(texel < textureDimensions(level)) {
        textureStore(level, texel, color);
    }
}

// The part of each colour that is above white, in its own hue.
@compute @workgroup_size(8, 8)
fn excess(@builtin(global_invocation_id) id: vec3<u32>) {
    var sum = vec3<f32>(0.0);
    for (var n = 0u; n < 4u; n++) {
        let color = finite(corner(uv_of(id.xy, textureDimensions(level)), n, 0.5));
        let above = peak(color) - 1.0;
        sum += color / peak(color) * above / (1.0 + above / GLARE);
    }
    store(id.xy, vec4<f32>(sum / 4.0, 1.0));
}

@compute @workgroup_size(8, 8)
fn shrink(@builtin(global_invocation_id) id: vec3<u32>) {
    store(id.xy, blur(id.xy, 1.0));
}

@compute @workgroup_size(8, 8)
fn grow(@builtin(global_invocation_id) id: vec3<u32>) {
    store(id.xy, mix(textureLoad(narrower, id.xy, 0), blur(id.xy, 0.75), WIDER));
}

// Colours up to 1 pass unchanged, so an unlit colour shows as it was written. Brighter ones keep their hue
// at first and then burn towards white.
fn tone(color: vec3<f32>) -> vec3<f32> {
    return mix(vec3<f32>(1.0), color / peak(color), 1.0 / (1.0 + BURN * (peak(color) - 1.0)));
}

// Samples are averaged after tone mapping. Before it, one very bright sample would whiten its whole pixel.
@compute @workgroup_size(8, 8)
fn present(@builtin(global_invocation_id) id: vec3<u32>) {
    let size = textureDimensions(picture);
    let pixel = min(id.xy, size - 1u);
    let glow = bloom * textureSampleLevel(source, bilinear, uv_of(pixel, size), 0.0).rgb;
    var sum = vec3<f32>(0.0);
    for (var n = 0u; n < 4u; n++) {
        sum += tone(finite(sample_of(pixel, size.x, n)) + glow);
    }
    let linear = sum / 4.0;
    let srgb = select(1.055 * pow(linear, vec3<f32>(1.0 / 2.4)) - 0.055, 12.92 * linear, linear <= vec3<f32>(0.0031308));
    textureStore(picture, pixel, vec4<f32>(srgb, 1.0));
}
