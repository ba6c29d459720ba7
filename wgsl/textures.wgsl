// Sampling of images, and normal maps.

const LUNCO_MOST_TAPS = 16.0;

// Like textureSample, but as sharp at a slant on every device: samples along the pixel's footprint.
fn sample_anisotropic(image: texture_2d<f32>, wrap: sampler, st: vec2<f32>) -> vec4<f32> {
    let texels = vec2<f32>(textureDimensions(image));
    let across = dpdx(st) * texels;
    let down = dpdy(st) * texels;
    let major = select(down, across, dot(across, across) > dot(down, down));
    let reach = max(length(major), 1e-6);
    let width = max(max(abs(across.x * down.y - across.y * down.x) / reach, reach / LUNCO_MOST_TAPS), 1.0);
    let taps = clamp(round(reach / width), 1.0, LUNCO_MOST_TAPS);
    var sum = vec4<f32>(0.0);
    for (var tap = 0.5; tap < taps; tap += 1.0) {
        sum += textureSampleLevel(image, wrap, st + (tap / taps - 0.5) * major / texels, log2(width));
    }
    return sum / taps;
}

// Takes a normal to world axes from those in which x follows u, y follows v, and z is the surface's normal.
fn from_tangent_space(in: VertexOutput, st: vec2<f32>, tilted: vec3<f32>) -> vec3<f32> {
    let normal = normalize(in.world_normal);
    let across = dpdx(st);
    let down = dpdy(st);
    let area = sign(across.x * down.y - across.y * down.x);
    let along_u = (dpdx(in.from_eye) * down.y - dpdy(in.from_eye) * across.y) * area;
    let along_v = (dpdy(in.from_eye) * across.x - dpdx(in.from_eye) * down.x) * area;
    let side = cross(normal, along_u);
    let size = max(abs(side.x), max(abs(side.y), abs(side.z)));
    if size == 0.0 || all(tilted == vec3<f32>(0.0)) {
        return normal;
    }
    let left = normalize(side / size);
    return normalize(tilted.x * cross(left, normal) + tilted.y * sign(dot(left, along_v)) * left + tilted.z * normal);
}
