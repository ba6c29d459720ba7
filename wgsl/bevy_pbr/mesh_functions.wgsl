// A gprim's place in the world, under Bevy's names. Far from the origin these are coarse, as `world_position` is.

fn get_world_from_local(instance_index: u32) -> mat4x4<f32> {
    var matrix = lunco_instances[instance_index].eye_from_local;
    matrix[3] += vec4<f32>(view.world_position, 0.0);
    return matrix;
}

fn get_local_from_world(instance_index: u32) -> mat4x4<f32> {
    var matrix = lunco_instances[instance_index].local_from_eye;
    matrix[3] = matrix * vec4<f32>(-view.world_position, 1.0);
    return matrix;
}

fn mesh_position_local_to_world(world_from_local: mat4x4<f32>, position: vec4<f32>) -> vec4<f32> {
    return world_from_local * position;
}

fn mesh_normal_local_to_world(normal: vec3<f32>, instance_index: u32) -> vec3<f32> {
    return normalize((vec4<f32>(normal, 0.0) * lunco_instances[instance_index].local_from_eye).xyz);
}
