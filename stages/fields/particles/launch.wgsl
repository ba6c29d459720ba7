#import "orbits.wgsl"

struct Parameters {
    // GM, in m³/s².
    attraction: f32,
}

fn update(texel: vec2<i32>) -> vec4<f32> {
    let orbit = orbit_of(texel);
    return vec4(orbit.ahead * sqrt(parameters.attraction / length(orbit.place)), 0.0);
}
