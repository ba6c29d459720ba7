// The wave equation by leapfrog, with edges that reflect. Red is the height, and green its rate half a pass earlier.

//!@ui      speed 0 1.5 "Of the waves, in m/s"
//!@default speed 1
struct Parameters {
    speed: f32,
}

fn update(texel: vec2<i32>) -> vec4<f32> {
    let here = load_clamp(previous, texel);
    let around = vec2(
        load_clamp(previous, texel - vec2(1, 0)).r + load_clamp(previous, texel + vec2(1, 0)).r,
        load_clamp(previous, texel - vec2(0, 1)).r + load_clamp(previous, texel + vec2(0, 1)).r,
    );
    let pace = parameters.speed * run.texel_size.zw / run.extent;
    let dt = run.dt / f32(run.repeat);
    let kick = select(dt, dt / 2.0, run.step == 0u && run.pass_index == 0u);
    let rate = here.g + kick * dot(around - 2.0 * here.r, pace * pace);
    return vec4(here.r + dt * rate, rate, 0.0, 0.0);
}
