// Water that mirrors the sky at a glancing angle, so that its waves show. The gprim gives its colour and opacity.
#import lunco::pbr_lit::lit

//!@ui      sky color "Mirrored colour"
//!@default sky 0.55, 0.68, 0.85
struct Material {
    sky: vec4<f32>,
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let facing = abs(dot(normalize(in.world_normal), towards_eye(in)));
    let mirrored = 0.02 + 0.98 * pow(1.0 - saturate(facing), 5.0); // Schlick's, for a refractive index of 1.33
    let body = lit(in, front, in.color.rgb, 0.12, 0.0, vec3<f32>(0.0));
    return mix(body, vec4<f32>(material.sky.rgb, 1.0), mirrored);
}
