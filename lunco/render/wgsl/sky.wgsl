// The background: the domes that the camera sees. It follows the prelude.

// At a place in the picture, in pixels.
fn background(position: vec2<f32>) -> vec4<f32> {
    // The matrix's first two rows are the camera's right and up, over half the width and half the height.
    let rows = transpose(view.clip_from_eye);
    let right = rows[0].xyz / dot(rows[0].xyz, rows[0].xyz);
    let up = rows[1].xyz / dot(rows[1].xyz, rows[1].xyz);
    let across = 2.0 * position / view.size - 1.0;
    let spread = 1.0 - view.orthographic;
    let direction = normalize(spread * (across.x * right - across.y * up) - view.back);
    let pixel = spread * 2.0 * length(right) / view.size.x;
    var luminance = view.background;
    for (var i = 0u; i < u32(view.panoramas); i++) {
        if lunco_lights[lunco_light_lists[u32(view.suns) + i]].back.w > 0.0 {
            luminance += lunco_panorama(i, direction, 0.0, pixel);
        }
    }
    return vec4<f32>(min(luminance, vec3<f32>(6e4)), 0.0);
}

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    return background(position.xy);
}
