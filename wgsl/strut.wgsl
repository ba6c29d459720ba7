// A lit strut that turns red with its load. The wire's factor is one over the load that shows fully red.
#import lunco::pbr_lit::lit

//!@ui      base_color color "Unloaded colour"
//!@default base_color 0.62, 0.64, 0.68
//!@ui      load_frac  0 1   "Load fraction (driven)"
struct Material {
    base_color: vec4<f32>,
    load_frac: f32,
}

const HOT = vec3<f32>(1.0, 0.03, 0.01);

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let load = saturate(material.load_frac);
    // Part of the red is emissive, so that the load can be read on the shaded side too.
    let albedo = mix(material.base_color.rgb, 0.25 * HOT, sqrt(load));
    let facing = abs(dot(normalize(in.world_normal), towards_eye(in)));
    return lit(in, front, albedo, 0.35, 0.0, mix(0.1, 0.5, facing * facing) * load * HOT);
}
