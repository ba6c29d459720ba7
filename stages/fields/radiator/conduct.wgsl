// Heat spreads through a plate with insulated edges, and leaves its faces in proportion to its temperature rise.
// Red is that rise in K, and green the heat lost so far in J/m². In kelvins from zero, float32 would round away
// much of each pass's small change. It is stable while conductance dt / (capacity repeat texel²) is below 1/4.

//!@ui power       "Of the heater, in W"
//!@ui centre      "Of the heater, in m"
//!@ui spread      "The standard deviation of its Gaussian footprint, in m"
//!@ui capacity    "J/(m² K)"
//!@ui conductance "Conductivity times thickness, in W/K"
//!@ui loss        "Of both faces, in W/(m² K)"
struct Parameters {
    power: f32,
    centre: vec2<f32>,
    spread: f32,
    capacity: f32,
    conductance: f32,
    loss: f32,
}

fn step_to(texel: vec2<i32>, here: f32) -> f32 {
    return load_clamp(previous, texel).r - here;
}

fn update(texel: vec2<i32>) -> vec4<f32> {
    let here = load_clamp(previous, texel);
    let side = run.extent * run.texel_size.xy;
    let bend = vec2(
        step_to(texel + vec2(1, 0), here.r) + step_to(texel - vec2(1, 0), here.r),
        step_to(texel + vec2(0, 1), here.r) + step_to(texel - vec2(0, 1), here.r),
    ) / (side * side);
    let away = point_of(texel) - parameters.centre;
    let width = 2.0 * parameters.spread * parameters.spread;
    let given = parameters.power * exp(-dot(away, away) / width) / (3.14159265 * width);
    let lost = parameters.loss * here.r;
    let gained = given - lost + parameters.conductance * (bend.x + bend.y);
    return here + vec4(gained / parameters.capacity, lost, 0.0, 0.0) * (run.dt / f32(run.repeat));
}
