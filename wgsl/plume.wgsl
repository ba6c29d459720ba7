// Exhaust, drawn as glowing gas: its light is summed along each line of sight. The gprim is only an envelope: a
// doubleSided, additive Cylinder with axis "Y", radius 1 and height 1, scaled to the longest plume. Gas enters
// at -Y. The model gives the length and the throttle.
#import lunco::noise::vnoise

//!@ui      color           color  "Colour of the cool gas"
//!@default color           1.0, 0.4, 0.12
//!@ui      core_color      color  "Colour of the hot gas"
//!@default core_color      1.0, 0.8, 0.55
//!@ui      glow            0 50   "Brightness of a metre of gas at the exit"
//!@default glow            4
//!@ui      exit_width      0.05 1 "Width at the exit, as a fraction of the envelope"
//!@default exit_width      1
//!@ui      end_width       0.05 1 "Width at the far end, as a fraction of the envelope"
//!@default end_width       0.05
//!@ui      flicker         0 1    "Turbulence"
//!@default flicker         0.4
//!@ui      ground                 "A plane that stops the gas: its normal in the world, and its height in m"
//!@ui      throttle        0 1    "Throttle (driven)"
//!@ui      length_fraction 0 1    "Visible length as a fraction of the envelope (driven)"
struct Material {
    color: vec3<f32>,
    core_color: vec3<f32>,
    glow: f32,
    exit_width: f32,
    end_width: f32,
    flicker: f32,
    ground: vec4<f32>,
    throttle: f32,
    length_fraction: f32,
}

struct Glow {
    @location(0) color: vec4<f32>,
    @builtin(frag_depth) depth: f32,
}

const STEPS = 12;
// An eye this near to the envelope, in m, counts as inside: the near plane may have cut the front away.
const MARGIN = 0.3;

// The jet's radius at a distance from the exit, both in the envelope's units.
fn radius_at(gas: Material, along: f32) -> f32 {
    return clamp(mix(gas.exit_width, gas.end_width, along), 0.01, 1.0);
}

// The light of a metre of gas. It thins as it spreads, and cools towards its edge and its end.
fn emission(gas: Material, point: vec3<f32>, reach: f32) -> vec3<f32> {
    let radius = radius_at(gas, point.y);
    let across = point.xz / radius;
    let inward = saturate(1.0 - dot(across, across));
    let left = saturate(1.0 - point.y / reach);
    let thinned = min(radius_at(gas, 0.0) / radius, 1.0);
    let density = inward * inward * inward * left * left * thinned * thinned;
    // Streaks follow the streamlines, and drift down them.
    let eddies = vnoise(vec3<f32>(4.0 * across, 5.0 * point.y - 6.0 * globals.time));
    let stirred = 1.0 + gas.flicker * (1.0 - 0.7 * density) * (4.0 * eddies - 2.0);
    return mix(gas.color, gas.core_color, sqrt(density)) * density * max(stirred, 0.0);
}

// The part of a span of t in which start + t * rate is positive.
fn keep_positive(span: vec2<f32>, start: f32, rate: f32) -> vec2<f32> {
    let zero = -start / select(rate, 1e-12, abs(rate) < 1e-12);
    return select(vec2<f32>(max(span.x, zero), span.y), vec2<f32>(span.x, min(span.y, zero)), rate <= -1e-12);
}

// The part of a span in which a ray is within `radius` of the axis.
fn keep_within(span: vec2<f32>, start: vec2<f32>, ray: vec2<f32>, radius: f32) -> vec2<f32> {
    let rate = max(dot(ray, ray), 1e-12);
    let closest = -dot(start, ray) / rate;
    let miss = start + closest * ray;
    let half = sqrt(max(radius * radius - dot(miss, miss), 0.0) / rate);
    return vec2<f32>(max(span.x, closest - half), min(span.y, closest + half));
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> Glow {
    let gas = material;  // read once, outside the loops
    let throttle = saturate(material.throttle);
    let reach = saturate(material.length_fraction);
    // The line of sight is start + t * ray, with t in metres from the fragment and y = 0 at the exit.
    let sight = -towards_eye(in);
    let start = in.local_position + vec3<f32>(0.0, 0.5, 0.0);
    let ray = local_direction(in, sight);
    let behind = dot(in.from_eye, sight);
    // From outside the front faces draw the gas, and from inside the back faces.
    let eye = in.local_position - behind * ray;
    let margin = MARGIN / vec2<f32>(
        length(lunco_instances[in.instance_index].eye_from_local[0].xyz),
        length(lunco_instances[in.instance_index].eye_from_local[1].xyz),
    );
    let inside = length(eye.xz) < 1.0 + margin.x && abs(eye.y) < 0.5 + margin.y;

    var span = keep_positive(vec2<f32>(-behind, 1e9), start.y, ray.y);
    span = keep_positive(span, reach - start.y, -ray.y);
    if any(material.ground.xyz != vec3<f32>(0.0)) {
        let up = normalize(material.ground.xyz);
        span = keep_positive(span, dot(in.world_position.xyz, up) - material.ground.w, dot(sight, up));
    }
    // Close in on the jet, so that no step is spent beside it.
    for (var i = 0; i < 3; i++) {
        let ends = saturate(start.y + span * ray.y);
        span = keep_within(span, start.xz, ray.xz, max(radius_at(gas, ends.x), radius_at(gas, ends.y)));
    }
    let empty = throttle <= 0.0 || reach <= 0.0 || front == inside || span.y <= span.x;

    let stride = (span.y - span.x) / f32(STEPS);
    var light = vec3<f32>(0.0);
    var moment = 0.0;
    for (var i = 0; i < STEPS && !empty; i++) {
        let t = span.x + stride * (f32(i) + 0.5);
        let added = stride * emission(gas, start + t * ray, reach);
        light += added;
        moment += t * dot(added, vec3<f32>(1.0));
    }
    let total = dot(light, vec3<f32>(1.0));
    if total <= 0.0 {
        discard;
    }
    // Solids hide the gas if they are nearer than its centre of light, wherever the envelope is.
    let centre = view.clip_from_eye * vec4<f32>(in.from_eye + sight * moment / total, 1.0);
    return Glow(vec4<f32>(light * material.glow * sqrt(throttle), 1.0), saturate(centre.z / centre.w));
}
