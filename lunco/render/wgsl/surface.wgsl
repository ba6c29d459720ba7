// The look of a gprim with no WGSL of its own: UsdPreviewSurface's constant inputs, or displayColor.
#import lunco::pbr_lit::lit

//!@default use_display_color 1
//!@default diffuse_color     0.18, 0.18, 0.18
//!@default roughness         0.5
//!@default opacity           1
struct Material {
    use_display_color: u32,
    diffuse_color: vec3<f32>,
    emissive_color: vec3<f32>,
    roughness: f32,
    metallic: f32,
    opacity: f32,
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let display = material.use_display_color != 0u;
    let albedo = select(material.diffuse_color, in.color.rgb, display);
    let roughness = select(material.roughness, 0.8, display);
    let color = lit(in, front, albedo, roughness, material.metallic, material.emissive_color);
    return vec4<f32>(color.rgb, color.a * material.opacity);
}
