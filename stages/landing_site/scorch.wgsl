// The skin of the ground takes up a share of the jets' power, and radiates. Regolith conducts too little to matter in
// seconds. Red is the temperature in K, and green the heat taken up so far in J/m².

#import "jets.wgsl"

//!@ui thrust "Of all engines, N"
//!@ui lander "Its position, m"
//!@ui heating "W that the ground takes up for each N"
//!@ui capacity "Of the skin, J/(m² K)"
//!@default capacity 350
//!@ui ambient "The temperature at which sunlight makes up for what it radiates, K"
//!@default ambient 250
struct Parameters {
    thrust: f32,
    lander: vec3<f32>,
    heating: f32,
    capacity: f32,
    ambient: f32,
}

// An emissivity of 0.95, times Stefan and Boltzmann's constant.
const RADIATION = 0.95 * 5.670374e-8;

fn update(texel: vec2<i32>) -> vec4<f32> {
    let before = load_clamp(previous, texel);
    // The texture's y is the world's -z.
    let point = point_of(texel) * vec2(1.0, -1.0);
    let taken = parameters.heating * parameters.thrust * footprint(parameters.lander, point).share;
    let squares = vec2(before.r, parameters.ambient) * vec2(before.r, parameters.ambient);
    let lost = RADIATION * (squares.x - squares.y) * (squares.x + squares.y);
    return before + run.dt * vec4((taken - lost) / parameters.capacity, taken, 0.0, 0.0);
}
