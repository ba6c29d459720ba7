// One channel of a texture as a colour, unlit. Bind a simulated texture of any format with `rel lunco:bind:field`.
#import lunco::ramps::{ramp_diverging, ramp_ember, ramp_ocean}
#import lunco::texels::{load_bilinear, load_nearest}

//!@ui      low                "The value at the start of the ramp"
//!@ui      high               "The value at the end of the ramp"
//!@default high       1
//!@ui      ramp       int 0 3 "Ramp: ember, ocean, diverging or grey"
//!@ui      channel    int 0 3 "Channel: red, green, blue or alpha"
//!@ui      smoothing  0 1     "Smoothing: at 0 each texel is a square"
//!@default smoothing  1
struct Material {
    low: f32,
    high: f32,
    ramp: u32,
    channel: u32,
    smoothing: f32,
}

var field: texture_2d<f32>;

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let texel = mix(load_nearest(field, in.uv), load_bilinear(field, in.uv), material.smoothing);
    let above = texel[min(material.channel, 3u)] - material.low;
    let span = material.high - material.low;
    let fraction = select(above / span, step(0.0, above), span == 0.0);
    var color = vec3<f32>(saturate(fraction));
    if material.ramp == 0u {
        color = ramp_ember(fraction);
    } else if material.ramp == 1u {
        color = ramp_ocean(fraction);
    } else if material.ramp == 2u {
        color = ramp_diverging(fraction);
    }
    return vec4<f32>(color, in.color.a);
}
