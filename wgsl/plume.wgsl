// A flame, drawn as glowing gas inside a fixed envelope: a Cone with axis "Y", radius 1 and height 1, scaled
// to the longest plume, with its base on the nozzle's exit plane. Use it with lunco:surface:additive.
// The model gives the length and the throttle. Only the width and the flicker are decided here.
#import lunco::noise::vnoise

//!@ui      color           color "Colour"
//!@default color           1.0, 0.55, 0.2
//!@ui      glow            0 50  "Brightness of a metre of gas"
//!@default glow            4
//!@ui      flicker         0 1   "Flicker"
//!@default flicker         0.4
//!@ui      throttle        0 1   "Throttle (driven)"
//!@ui      length_fraction 0 1   "Visible length as a fraction of the envelope (driven)"
struct Material {
    color: vec3<f32>,
    glow: f32,
    flicker: f32,
    throttle: f32,
    length_fraction: f32,
}

const STEPS = 20;

// How much the gas glows at a point of the envelope's frame.
fn density(point: vec3<f32>, throttle: f32, reach: f32) -> f32 {
    let along = (point.y + 0.5) / reach;
    if along < 0.0 || along >= 1.0 {
        return 0.0;
    }
    let width = mix(0.55, 1.0, sqrt(throttle)) * (1.0 - along);
    let across = saturate(1.0 - dot(point.xz, point.xz) / (width * width));
    let eddies = vnoise(vec3<f32>(3.0 * point.x, 9.0 * point.y - 40.0 * globals.time, 3.0 * point.z));
    return across * across * (1.0 - along) * (1.0 + material.flicker * (2.0 * eddies - 1.0));
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let throttle = saturate(material.throttle);
    let reach = saturate(material.length_fraction);
    if throttle <= 0.0 || reach <= 0.0 {
        discard;
    }
    // Follow the line of sight, in metres, until it leaves the cylinder around the envelope.
    let start = in.local_position;
    let ray = local_direction(in, -towards_eye(in));
    let a = max(dot(ray.xz, ray.xz), 1e-9);
    let b = dot(start.xz, ray.xz);
    let to_side = (sqrt(max(b * b - a * (dot(start.xz, start.xz) - 1.0), 0.0)) - b) / a;
    let to_end = (0.5 - start.y * sign(ray.y)) / max(abs(ray.y), 1e-9);
    let stride = min(to_side, to_end) / f32(STEPS);
    var gas = 0.0;
    for (var i = 0; i < STEPS; i++) {
        gas += stride * density(start + ray * stride * (f32(i) + 0.5), throttle, reach);
    }
    return vec4<f32>(material.color * material.glow * gas * sqrt(throttle), 1.0);
}
