// What follows the drawing: the three steps of bloom, and tone mapping.

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var samples: texture_multisampled_2d<f32>;
@group(0) @binding(3) var<uniform> bloom: f32;

const BURN = 0.25;
// The most that one pixel gives to the glow, so that a glint does not flash across the picture.
const GLARE = 100.0;

struct Corner {
    @builtin(position) position: vec4<f32>,
    @location(0) uv: vec2<f32>,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Corner {
    let uv = 2.0 * vec2<f32>(f32(index & 1u), f32(index >> 1u));
    return Corner(vec4<f32>(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0), uv);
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

fn blur(uv: vec2<f32>, half: f32) -> vec4<f32> {
    return vec4<f32>((corner(uv, 0u, half) + corner(uv, 1u, half) + corner(uv, 2u, half) + corner(uv, 3u, half)) / 4.0, 1.0);
}

// The part of each colour that is above white, in its own hue.
@fragment
fn excess(in: Corner) -> @location(0) vec4<f32> {
    var sum = vec3<f32>(0.0);
    for (var n = 0u; n < 4u; n++) {
        let color = finite(corner(in.uv, n, 0.5));
        let above = peak(color) - 1.0;
        sum += color / peak(color) * above / (1.0 + above / GLARE);
    }
    return vec4<f32>(sum / 4.0, 1.0);
}

@fragment
fn shrink(in: Corner) -> @location(0) vec4<f32> {
    return blur(in.uv, 1.0);
}

@fragment
fn grow(in: Corner) -> @location(0) vec4<f32> {
    return blur(in.uv, 0.75);
}

// Colours up to 1 pass unchanged, so an unlit colour shows as it was written. Brighter ones keep their hue
// at first and then burn towards white.
fn tone(color: vec3<f32>) -> vec3<f32> {
    return mix(vec3<f32>(1.0), color / peak(color), 1.0 / (1.0 + BURN * (peak(color) - 1.0)));
}

// Samples are averaged after tone mapping. Before it, one very bright sample would whiten its whole pixel.
@fragment
fn present(in: Corner) -> @location(0) vec4<f32> {
    let glow = bloom * textureSampleLevel(source, bilinear, in.uv, 0.0).rgb;
    var sum = vec3<f32>(0.0);
    for (var n = 0; n < 4; n++) {
        sum += tone(finite(textureLoad(samples, vec2<i32>(in.position.xy), n).rgb) + glow);
    }
    let linear = sum / 4.0;
    let srgb = select(1.055 * pow(linear, vec3<f32>(1.0 / 2.4)) - 0.055, 12.92 * linear, linear <= vec3<f32>(0.0031308));
    return vec4<f32>(srgb, 1.0);
}
