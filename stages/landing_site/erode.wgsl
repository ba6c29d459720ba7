// The flow along the ground picks grains up, at a rate that grows with its pressure, and then drags them along.

#import "jets.wgsl"

//!@ui thrust "Of all engines, N"
//!@ui lander "Its position, m"
//!@ui threshold 0 500 "The pressure that a grain at rest withstands, Pa"
//!@default threshold 150
//!@ui erosion 0 0.1 "The share of the grains that 1 Pa more picks up in a second"
//!@default erosion 0.003
//!@ui drag 0 2 "Coefficient, on a grain's cross-section"
//!@default drag 0.6
struct Parameters {
    thrust: f32,
    lander: vec3<f32>,
    threshold: f32,
    erosion: f32,
    drag: f32,
}

// The thickness of the flow in m, and the speed at which a grain leaves the ground in m/s.
const LAYER = 0.6;
const HOP = 1.6;

fn condition(body: ptr<function, Body>) {
    let position = (*body).position;
    let push = parameters.thrust * footprint(parameters.lander, position.xz).flow * exp(-position.y / LAYER);
    let dice = random4();
    if (*body).custom.x == 0.0 && dice.x < parameters.erosion * (length(push) - parameters.threshold) * world.dt {
        (*body).custom.x = 1.0;
        let along = normalize(push) * (1.0 + 1.5 * dice.z);
        (*body).velocity += HOP * vec3(along.x, 0.15 + 1.6 * dice.y * dice.y, along.y);
        emit_event(EVENT_lifted, PAYLOAD_POSITION, vec4(position, 0.0));
    }
    let area = 3.14159265 * (*body).radius * (*body).radius;
    (*body).velocity += (*body).custom.x * parameters.drag * area / (*body).mass * world.dt * vec3(push.x, 0.0, push.y);
}
