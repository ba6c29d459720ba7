// The camera's projection, under Bevy's name.

fn position_world_to_clip(position: vec3<f32>) -> vec4<f32> {
    return view.clip_from_eye * vec4<f32>(position - view.world_position, 1.0);
}
