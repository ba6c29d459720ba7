// A wind along x over a table, with gusts across it. Each grain reports once that it has left the table.

#import lunco::noise

#if LUNCO_BODY_ABI != 1
#error this hook was written for version 1
#endif

//!@ui strength 0 10 "Acceleration, m/s²"
//!@ui gusts 0 10 "Across the wind, over its strength"
//!@default gusts 1
//!@ui edge "Where the table and the wind end, m"
struct Parameters {
    strength: f32,
    gusts: f32,
    edge: f32,
}

fn condition(body: ptr<function, Body>) {
    let position = (*body).position;
    if position.x < parameters.edge {
        let gust = parameters.gusts * (vnoise(2.0 * position + vec3(0.0, world.time, 0.0)) - 0.5);
        (*body).velocity += parameters.strength * world.dt * vec3(1.0, 0.0, gust);
    } else if (*body).custom.x == 0.0 {
        (*body).custom.x = 1.0;
        emit_event(EVENT_blown_off, PAYLOAD_VELOCITY, vec4((*body).velocity, 0.0));
    }
}
