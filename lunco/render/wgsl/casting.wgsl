// Where a vertex lies in a shadow map. Depth grows towards the light.

// As a clip position.
fn lunco_in_map(from_eye: vec4<f32>, map_from_eye: mat3x4<f32>) -> vec4<f32> {
    let place = from_eye * map_from_eye;
    return vec4<f32>(2.0 * place.x - 1.0, 1.0 - 2.0 * place.y, place.z, 1.0);
}

// A ball or a capsule as a flat polygon that faces the light. `axis` is from its centre to that of one cap.
fn lunco_outline(corner: vec3<f32>, axis: vec3<f32>, local_from_eye: mat4x4<f32>, map_from_eye: mat3x4<f32>) -> vec3<f32> {
    let towards = normalize((local_from_eye * vec4<f32>(map_from_eye[2].xyz, 0.0)).xyz);
    let side = cross(towards, axis);
    let any_side = cross(towards, select(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), abs(towards.x) > 0.7));
    let across = normalize(select(any_side, side, length(side) > 1e-4 * length(axis)));
    return corner.x * across + corner.y * cross(across, towards) + sign(corner.y) * axis;
}
