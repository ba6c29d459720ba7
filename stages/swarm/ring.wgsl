// A custom solver: dust in circular orbits about the origin. A grain's memory has the angle that it has swept.

#if LUNCO_BODY_ABI != 1
#error this hook was written for version 1
#endif

//!@ui attraction "GM, m³/s²"
//!@ui radii "Of the ring's edges, m"
struct Parameters {
    attraction: f32,
    radii: vec2<f32>,
}

const TURN = 6.2831853;
const STEPS = 4;

// At radii that are evenly spaced, and at a random angle.
fn launch(body: ptr<function, Body>) {
    let radius = mix(parameters.radii.x, parameters.radii.y, (f32((*body).index) + 0.5) / f32((*body).count));
    let angle = TURN * random();
    let outward = normalize(vec3(cos(angle), 0.0, -sin(angle)));
    (*body).position = radius * outward;
    (*body).velocity = sqrt(parameters.attraction / radius) * cross(vec3(0.0, 1.0, 0.0), outward);
}

fn solve(body: ptr<function, Body>) {
    if world.tick == 1u {
        launch(body);
        return;
    }
    // The leapfrog method.
    let h = world.dt / f32(STEPS);
    for (var step = 0; step < STEPS; step++) {
        drift(body, 0.5 * h);
        let at = (*body).position + (*body).shift;
        (*body).velocity -= h * parameters.attraction * normalize(at) / dot(at, at);
        drift(body, 0.5 * h);
    }
    // A series for the arc tangent, since a GPU's own is coarse.
    let before = (*body).position;
    let tangent = cross(before, (*body).shift).y / dot(before, before + (*body).shift);
    (*body).custom.x += tangent - tangent * tangent * tangent / 3.0;
    if (*body).custom.x >= TURN {
        (*body).custom.x -= TURN;
        emit_event(EVENT_lap, PAYLOAD_POSITION, vec4(before, length(before)));
    }
}
