// Level lunar ground. Craters and grain are in the shading alone, so the surface stays where its collider is.
#import lunco::noise::{cell_hash, vnoise}
#import lunco::pbr_lit::lit_n

//!@ui      albedo color "Albedo"
//!@default albedo 0.13, 0.125, 0.115
//!@ui      relief 0 2   "Relief"
//!@default relief 1
struct Material {
    albedo: vec3<f32>,
    relief: f32,
}

// The slope that at most one crater in each unit cell gives: a bowl inside a raised rim.
fn crater_slope(point: vec2<f32>, layer: i32) -> vec2<f32> {
    let cell = vec2<i32>(floor(point));
    let radius = 0.3 * cell_hash(vec3<i32>(cell, 3 * layer)) - 0.06;
    let shift = vec2<f32>(cell_hash(vec3<i32>(cell, 3 * layer + 1)), cell_hash(vec3<i32>(cell, 3 * layer + 2)));
    let offset = fract(point) - 0.5 - (shift - 0.5) * (1.0 - 4.0 * radius);
    let out = length(offset) / max(radius, 1e-4);
    let steepness = mix(0.3 * out, -0.16 * pow(saturate(2.0 - out), 2.0), smoothstep(0.75, 1.15, out));
    return steepness * offset / max(length(offset), 1e-4);
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let up = normalize(in.world_normal);
    let east = normalize(cross(up, select(vec3<f32>(0.0, 0.0, 1.0), vec3<f32>(0.0, 1.0, 0.0), abs(up.z) > 0.7)));
    let north = cross(up, east);
    var point = vec2<f32>(dot(in.world_position.xyz, east), dot(in.world_position.xyz, north)) / 60.0;
    var footprint = length(fwidth(point));
    var slope = vec2<f32>(0.0);
    var shade = 1.0;
    for (var layer = 0; layer < 8; layer++) {
        // Detail finer than a pixel fades out.
        let shown = 1.0 - smoothstep(0.05, 0.4, footprint);
        let grain = vec2<f32>(vnoise(vec3<f32>(2.0 * point, 0.0)), vnoise(vec3<f32>(2.0 * point, 7.0))) - 0.5;
        slope += shown * (crater_slope(point, layer) + 0.09 * grain);
        shade += shown * 0.16 * grain.y;
        point = mat2x2<f32>(2.0, 1.5, -1.5, 2.0) * point + 0.37;
        footprint *= 2.5;
    }
    let normal = up - material.relief * (slope.x * east + slope.y * north);
    return lit_n(in, front, normal, material.albedo * shade, 1.0, 0.0, vec3<f32>(0.0));
}
