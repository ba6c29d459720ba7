// Metal in its displayColor that glows with the colour of a black body. True brightness grows 20,000-fold from
// 800 K to 1300 K, which no picture holds, so its cube root is shown.
#import lunco::pbr_lit::lit
#import lunco::ramps::blackbody

//!@ui      temperature 0 2000 "Temperature in K (driven)"
//!@ui      glow        0 5    "Brightness at 1300 K"
//!@default glow        1
struct Material {
    temperature: f32,
    glow: f32,
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let light = max(blackbody(max(material.temperature, 700.0)), vec3<f32>(0.0));
    let shown = pow(light.r / blackbody(1300.0).r, 1.0 / 3.0) * smoothstep(700.0, 850.0, material.temperature);
    return lit(in, front, in.color.rgb, 0.45, 0.8, material.glow * shown * light / light.r);
}
