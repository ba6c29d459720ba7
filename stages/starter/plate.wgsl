// The look of the plate: dark iron, with rings that glow when it is hot.
#import lunco::pbr_lit::lit
#import lunco::ramps::incandescence

// Each field is a port of the prims that wear this look. `@ui` gives its range, and `@default` its value with no wire.
//!@ui      temperature 293 1500 "Temperature in K (driven)"
//!@default temperature 293
//!@ui      pitch 0.005 0.05 "From ring to ring, in m"
//!@default pitch 0.018
struct Material {
    temperature: f32,
    pitch: f32,
}

// Gives the colour of one pixel.
@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    // 1 on a ring, and 0 in the groove between two.
    let ring = smoothstep(0.2, 1.0, abs(sin(3.14159 * length(in.local_position.xz) / material.pitch)));
    // The colour of a black body. The grooves are drawn cooler.
    let glow = 1.3 * incandescence(material.temperature * mix(0.6, 1.0, ring));
    // Albedo, roughness, how metallic it is, and its own light.
    return lit(in, front, vec3(mix(0.01, 0.07, ring)), 0.5, 0.3, glow);
}
