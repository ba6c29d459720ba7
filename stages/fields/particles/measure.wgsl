// The radius, and the angular momentum of a kilogram.

var places: texture_2d<f32>;
var velocities: texture_2d<f32>;

fn update(texel: vec2<i32>) -> vec4<f32> {
    let place = load_clamp(places, texel).xyz;
    return vec4(length(place), length(cross(place, load_clamp(velocities, texel).xyz)), 0.0, 0.0);
}
