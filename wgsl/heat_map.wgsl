// A value as a colour. At each point it is `value`, plus `per_vertex` times the red of displayColor.
#import lunco::pbr_lit::lit
#import lunco::ramps::{ramp_diverging, ramp_ember, ramp_ocean}

//!@ui      value              "Value (driven)"
//!@ui      per_vertex         "What a displayColor with red 1 adds to the value"
//!@ui      low                "The value at the start of the ramp"
//!@ui      high               "The value at the end of the ramp"
//!@default high       1
//!@ui      ramp       int 0 2 "Ramp: ember, ocean or diverging"
//!@ui      shading    0 1     "Shading: at 0 the colour can be read against a legend"
//!@default shading    0.3
struct Material {
    value: f32,
    per_vertex: f32,
    low: f32,
    high: f32,
    ramp: u32,
    shading: f32,
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let above = material.value - material.low + material.per_vertex * in.color.r;
    let span = material.high - material.low;
    let fraction = select(above / span, step(0.0, above), span == 0.0);
    var color = ramp_ember(fraction);
    if material.ramp == 1u {
        color = ramp_ocean(fraction);
    } else if material.ramp == 2u {
        color = ramp_diverging(fraction);
    }
    let shaded = lit(in, front, color, 0.6, 0.0, vec3<f32>(0.0));
    return vec4<f32>(mix(color, shaded.rgb, material.shading), shaded.a);
}
