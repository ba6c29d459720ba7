// A lit surface in its displayColor that glows as it heats: dull red from 750 K, and orange by 1300 K.
#import lunco::pbr_lit::lit

//!@ui temperature 0 2000 "Temperature in K (driven)"
struct Material {
    temperature: f32,
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let heat = max(material.temperature - 750.0, 0.0) / 550.0;
    let glow = heat * heat * vec3<f32>(1.0, 0.14 * heat, 0.02 * heat * heat);
    return lit(in, front, in.color.rgb, 0.5, 0.3, glow);
}
