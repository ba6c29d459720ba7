// A random soup for life.wgsl. It is the same after every reset.

//!@ui      density 0 1 "The share of cells that live"
//!@default density 0.3
struct Parameters {
    density: f32,
    seed: u32,
}

fn update(texel: vec2<i32>) -> vec4<f32> {
    let lives = f32(random(texel, parameters.seed).x < parameters.density);
    return vec4(lives, lives, 0.0, 1.0);
}
