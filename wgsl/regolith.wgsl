// Lunar soil and rock. Craters, pebbles and grain are in the shading alone, so the surface stays where its collider is.
#import lunco::frames::gprim_frame
#import lunco::lights::{ambient_light, light_at, light_count}
#import lunco::lunar::lunar_brdf
#import lunco::noise::{cell_hash4, gnoise2, pixel_width, resolved}

//!@ui      albedo      color    "Albedo, with the light behind the viewer"
//!@default albedo      0.165, 0.158, 0.148
//!@ui      relief      0 2      "Roughness of the soil"
//!@default relief      1
//!@ui      craters     0 1      "Craters"
//!@default craters     0.8
//!@ui      pebbles     0 1      "Pebbles"
//!@default pebbles     0.3
//!@ui      surge       0 2      "Height of the opposition surge"
//!@default surge       0.8
//!@ui      surge_width 0.01 0.3 "Width of the opposition surge"
//!@default surge_width 0.06
//!@ui      seed        int 0 99 "Which pattern"
struct Material {
    albedo: vec3<f32>,
    relief: f32,
    craters: f32,
    pebbles: f32,
    surge: f32,
    surge_width: f32,
    seed: i32,
}

// A place on one layer of detail. Lengths are in the layer's cells, and z is up.
struct Site {
    point: vec2<f32>,
    layer: i32,
    pixel: f32,
    to_sun: vec3<f32>,
    to_eye: vec3<f32>,
}

// What a layer adds: a slope, a change of albedo, and the part of the sun that it hides.
struct Detail {
    slope: vec2<f32>,
    tone: f32,
    shadow: f32,
}

const LAYERS = 9;
const LARGEST_CELL = 190.0;  // m
const SHRINK = 2.6;
const TURN = mat2x2<f32>(0.8, 0.6, -0.6, 0.8);

// The tangent of a direction's elevation.
fn rise(direction: vec3<f32>) -> f32 {
    return max(direction.z, 0.0) / max(length(direction.xy), 1e-4);
}

fn bearing(direction: vec3<f32>) -> vec2<f32> {
    return direction.xy / max(length(direction.xy), 1e-4);
}

// How far it is from a point of the unit disc to its edge, if `ahead` is the point's component along the way.
fn to_edge(point: vec2<f32>, ahead: f32) -> f32 {
    return sqrt(max(ahead * ahead + 1.0 - dot(point, point), 0.0)) - ahead;
}

// At most one crater in a cell: a paraboloid inside a raised rim. Most are old and shallow.
fn crater(site: Site, dice: vec4<f32>, craters: f32) -> Detail {
    let radius = mix(0.12, 0.27, dice.z * dice.z);
    let fresh = saturate(1.0 - dice.w / max(craters, 1e-4));
    let pixel = site.pixel / radius;
    let shown = resolved(pixel) * f32(fresh > 0.0);
    let depth = mix(0.07, 0.27, fresh * fresh);
    var point = (fract(site.point) - 0.5 - (dice.xy - 0.5) * (1.0 - 3.6 * radius)) / radius;
    // Follow the line of sight down to the bowl, so that the far wall shows more than the near one.
    let onward = -bearing(site.to_eye);
    let sunk = to_edge(point, dot(point, onward) + rise(site.to_eye) / (2.0 * depth));
    point += 0.5 * onward * sunk * smoothstep(0.0, 0.6 + pixel, 1.0 - length(point));
    let out = max(length(point), 1e-4);
    let apron = saturate((1.8 - out) / 0.8);
    let worn = mix(0.35, 0.12, fresh) + pixel;
    let steepness = depth * mix(2.0 * out, -0.8 * apron * apron, smoothstep(1.0 - worn, 1.0 + worn, out));
    // The rim hides the sun from what lies deeper than the sun climbs on its way there.
    let below = depth * (1.0 - out * out) - rise(site.to_sun) * to_edge(point, dot(point, bearing(site.to_sun)));
    let shadow = smoothstep(0.0, depth * (0.15 + 2.0 * pixel), below) * f32(out < 1.0);
    return Detail(shown * steepness * point / out, shown * 0.25 * fresh * fresh * apron, shown * shadow);
}

// At most one pebble in a cell, with its shadow. It stands up from the ground, so it covers some of what is behind it.
fn pebble(site: Site, dice: vec4<f32>, pebbles: f32) -> Detail {
    let radius = mix(0.025, 0.075, dice.z * dice.z);
    let pixel = site.pixel / radius;
    let shown = resolved(0.25 * pixel) * f32(dice.w < pebbles);
    let point = (fract(site.point) - 0.5 - (dice.xy - 0.5) * (1.0 - 10.0 * radius)) / radius;
    let seen = outline(point, site.to_eye);
    let body = shown * (1.0 - smoothstep(0.9 - 0.2 * pixel, 1.0 + 0.2 * pixel, length(seen)));
    let shadow = shown * (1.0 - smoothstep(0.8 - 0.2 * pixel, 1.0 + 0.2 * pixel, length(outline(point, site.to_sun))));
    return Detail(-body * (1.2 * seen + 1.2 * site.to_eye.xy), 0.2 * body, shadow * (1.0 - body));
}

// Maps the ground that a unit dome hides from a direction onto the unit disc.
fn outline(point: vec2<f32>, direction: vec3<f32>) -> vec2<f32> {
    let toward = bearing(direction);
    return point - toward * min(dot(point, toward), 0.0) * (1.0 - clamp(1.3 * direction.z, 0.27, 1.0));
}

// The layers' sum, for a site in metres.
fn details(start: Site) -> Detail {
    let soil = material;
    var total = Detail(vec2<f32>(0.0), 0.0, 0.0);
    var site = Site(start.point / LARGEST_CELL, 0, start.pixel / LARGEST_CELL, start.to_sun, start.to_eye);
    var back = mat2x2<f32>(1.0, 0.0, 0.0, 1.0);
    for (; site.layer < LAYERS && site.pixel < 0.3; site.layer++) {
        let grain = resolved(site.pixel / 0.3) * gnoise2(3.0 * site.point, site.layer);
        let rough = soil.relief * mix(0.035, 0.12, f32(site.layer * site.layer) / f32((LAYERS - 1) * (LAYERS - 1)));
        var bent = site;
        bent.point += 0.025 * grain.z;
        let dice = cell_hash4(vec3<i32>(vec2<i32>(floor(bent.point)), site.layer + LAYERS * (soil.seed + 1)));
        var found = Detail(vec2<f32>(0.0), 0.0, 0.0);
        if site.layer < 6 {
            found = crater(bent, dice, soil.craters);
        } else {
            found = pebble(bent, dice, soil.pebbles);
        }
        total.slope += back * (found.slope + rough * grain.xy);
        total.tone += found.tone + 0.1 * soil.relief * grain.z;
        total.shadow = max(total.shadow, found.shadow);
        site.point = SHRINK * (TURN * site.point) + 0.37;
        site.pixel *= SHRINK;
        site.to_sun = vec3<f32>(TURN * site.to_sun.xy, site.to_sun.z);
        site.to_eye = vec3<f32>(TURN * site.to_eye.xy, site.to_eye.z);
        back = back * transpose(TURN);
    }
    return total;
}

// Craters and pebbles cast shadows from this light alone. Zero if there is no distant light.
fn towards_brightest_sun() -> vec3<f32> {
    var towards = vec3<f32>(0.0);
    var most = 0.0;
    for (var i = 0u; i < u32(view.suns); i++) {
        let number = lunco_light_lists[i];
        let power = length(lunco_power(number));
        if power > most {
            towards = lunco_lights[number].place.xyz;
            most = power;
        }
    }
    return towards;
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let frame = gprim_frame(in);
    let up = normalize(select(-in.world_normal, in.world_normal, front));
    // The pattern is projected along whichever of the gprim's axes the surface faces most.
    let facing = abs(up * frame.axes);
    var point = frame.point.xy;
    var east = frame.axes[0];
    var north = frame.axes[1];
    if facing.y >= max(facing.x, facing.z) {
        point = frame.point.xz;
        north = frame.axes[2];
    } else if facing.x > facing.z {
        point = frame.point.zy;
        east = frame.axes[2];
    }
    let ground = mat3x3<f32>(normalize(east - up * dot(east, up)), normalize(north - up * dot(north, up)), up);
    let to_eye = towards_eye(in);
    let to_sun = towards_brightest_sun();
    let detail = details(Site(point, 0, 0.6 * pixel_width(in.from_eye), to_sun * ground, to_eye * ground));
    // Real relief would hide the slopes that face away from the viewer and, seen from the sun, its own shadows.
    let tilted = normalize(ground * vec3<f32>(-detail.slope, 1.0));
    let normal = normalize(tilted + to_eye * max(0.25 * dot(up, to_eye) - dot(tilted, to_eye), 0.0));
    let shadow = detail.shadow * smoothstep(0.0, 0.7, distance(to_sun, to_eye));
    var color = ambient_light(normal);
    let count = light_count(in);
    let surge = vec2<f32>(material.surge, material.surge_width);
    for (var i = 0u; i < count; i++) {
        let light = light_at(i, in, normal);
        if all(light.illuminance == vec3<f32>(0.0)) {
            continue;
        }
        let open = select(1.0, 1.0 - shadow, dot(light.direction, to_sun) > 0.99999);
        let brdf = lunar_brdf(normal, light.direction, to_eye, surge.x, surge.y);
        color += open * brdf * light.illuminance;
    }
    return vec4<f32>(min(material.albedo * (1.0 + detail.tone) * color, vec3<f32>(6e4)), in.color.a);
}
