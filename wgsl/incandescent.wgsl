// Metal in its displayColor that glows with the colour of a black body.
#import lunco::pbr_lit::lit
#import lunco::ramps::incandescence

//!@ui      temperature 0 2000 "Temperature in K (driven)"
//!@ui      glow        0 5    "Brightness at 1300 K"
//!@default glow        1
struct Material {
    temperature: f32,
    glow: f32,
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    return lit(in, front, in.color.rgb, 0.45, 0.8, material.glow * incandescence(material.temperature));
}
