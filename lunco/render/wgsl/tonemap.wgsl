// Colours up to 1 pass unchanged, so an unlit colour shows as it was written. Brighter ones keep their hue
// at first and then burn towards white.

@group(0) @binding(0) var hdr: texture_2d<f32>;

const BURN = 0.25;

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4<f32>(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let color = clamp(textureLoad(hdr, vec2<i32>(position.xy), 0).rgb, vec3<f32>(0.0), vec3<f32>(65504.0));
    let peak = max(1.0, max(color.r, max(color.g, color.b)));
    let linear = mix(vec3<f32>(1.0), color / peak, 1.0 / (1.0 + BURN * (peak - 1.0)));
    let srgb = select(1.055 * pow(linear, vec3<f32>(1.0 / 2.4)) - 0.055, 12.92 * linear, linear <= vec3<f32>(0.0031308));
    return vec4<f32>(srgb, 1.0);
}
