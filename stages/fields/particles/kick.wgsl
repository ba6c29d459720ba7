// A whole step of Newton's gravity.

struct Parameters {
    // GM, in m³/s².
    attraction: f32,
}

var places: texture_2d<f32>;

fn update(texel: vec2<i32>) -> vec4<f32> {
    let place = load_clamp(places, texel).xyz;
    let radius = length(place);
    return load_clamp(previous, texel) - vec4(run.dt * parameters.attraction * place / (radius * radius * radius), 0.0);
}
