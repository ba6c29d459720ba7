// Draws depth into one shadow map. It follows casting.wgsl.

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
    return lunco_in_map(instances[index].eye_from_local * vec4<f32>(position, 1.0), map_from_eye);
}

@vertex
fn solid(@location(0) position: vec3<f32>, @builtin(instance_index) index: u32) -> @builtin(position) vec4<f32> {
    return in_map(position, index);
}

@vertex
fn outline(
    @location(0) corner: vec3<f32>,
    @location(1) axis: vec3<f32>,
    @builtin(instance_index) index: u32,
) -> @builtin(position) vec4<f32> {
    return in_map(lunco_outline(corner, axis, instances[index].local_from_eye, map_from_eye), index);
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
