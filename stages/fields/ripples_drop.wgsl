// Adds a Gaussian bump to the height.

//!@default radius  0.1
//!@ui      scatter 0 1      "The share of the pond over which drops fall"
//!@ui      every   int 1 60 "Steps from one drop to the next"
//!@default every   1
struct Parameters {
    height: f32,
    radius: f32,
    scatter: f32,
    every: u32,
}

fn update(texel: vec2<i32>) -> vec4<f32> {
    let centre = (random(vec2(0), run.step).xy - 0.5) * run.extent * parameters.scatter;
    let away = (point_of(texel) - centre) / parameters.radius;
    let height = select(0.0, parameters.height, run.step % parameters.every == 0u);
    return load_clamp(previous, texel) + vec4(height * exp(-0.5 * dot(away, away)), 0.0, 0.0, 0.0);
}
