#import "orbits.wgsl"

fn update(texel: vec2<i32>) -> vec4<f32> {
    let orbit = orbit_of(texel);
    return vec4(orbit.place, orbit.size);
}
