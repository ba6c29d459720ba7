// The gprim's own axes, in metres. A pattern laid out in them moves with the gprim, does not stretch with its
// scale, and is as steady far from the world's origin as near it.

struct GprimFrame {
    // The fragment's place, from the gprim's origin.
    point: vec3<f32>,
    // `axes * v` takes a direction to the world, and `v * axes` brings one back.
    axes: mat3x3<f32>,
}

fn gprim_frame(in: VertexOutput) -> GprimFrame {
    let placed = lunco_instances[in.instance_index].eye_from_local;
    let scale = max(vec3<f32>(length(placed[0].xyz), length(placed[1].xyz), length(placed[2].xyz)), vec3<f32>(1e-20));
    let axes = mat3x3<f32>(placed[0].xyz / scale.x, placed[1].xyz / scale.y, placed[2].xyz / scale.z);
    return GprimFrame(in.local_position * scale, axes);
}

// A unit normal, tilted by a height with this gradient.
fn bumped(normal: vec3<f32>, gradient: vec3<f32>) -> vec3<f32> {
    return normalize(normal - gradient + normal * dot(gradient, normal));
}
