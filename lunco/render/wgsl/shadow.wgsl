// Draws depth into one shadow map. Depth grows towards the light.

// LuncoInstance of the prelude.
struct Instance {
    eye_from_local: mat4x4<f32>,
    local_from_eye: mat4x4<f32>,
    color: vec4<f32>,
}

// The start of a LuncoCascade.
@group(0) @binding(0) var<storage, read> map_from_eye: mat3x4<f32>;
@group(0) @binding(1) var<storage, read> instances: array<Instance>;

fn in_map(position: vec3<f32>, index: u32) -> vec4<f32> {
    let place = (instances[index].eye_from_local * vec4<f32>(position, 1.0)) * map_from_eye;
    return vec4<f32>(2.0 * place.x - 1.0, 1.0 - 2.0 * place.y, place.z, 1.0);
}

@vertex
fn solid(@location(0) position: vec3<f32>, @builtin(instance_index) index: u32) -> @builtin(position) vec4<f32> {
    return in_map(position, index);
}

// A ball or a capsule as a flat polygon that faces the light. `axis` is from its centre to that of one cap.
@vertex
fn outline(
    @location(0) corner: vec3<f32>,
    @location(1) axis: vec3<f32>,
    @builtin(instance_index) index: u32,
) -> @builtin(position) vec4<f32> {
    let towards = normalize((instances[index].local_from_eye * vec4<f32>(map_from_eye[2].xyz, 0.0)).xyz);
    let side = cross(towards, axis);
    let any_side = cross(towards, select(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), abs(towards.x) > 0.7));
    let across = normalize(select(any_side, side, length(side) > 1e-4 * length(axis)));
    return in_map(corner.x * across + corner.y * cross(across, towards) + sign(corner.y) * axis, index);
}

// What `lunco_cut_out` of surface.wgsl takes.
struct Holed {
    @builtin(position) position: vec4<f32>,
    @location(0) uv: vec2<f32>,
    @location(1) color: vec4<f32>,
}

@vertex
fn holed(
    @location(0) position: vec3<f32>,
    @location(2) uv: vec2<f32>,
    @location(3) color: vec4<f32>,
    @builtin(instance_index) index: u32,
) -> Holed {
    return Holed(in_map(position, index), uv, color * instances[index].color);
}
