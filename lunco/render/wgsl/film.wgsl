// Averages a picture's samples as they are. Alpha is the share of the pixel that gprims cover.

@group(0) @binding(0) var samples: texture_multisampled_2d<f32>;
@group(0) @binding(1) var depths: texture_depth_multisampled_2d;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let pixel = vec2<i32>(position.xy);
    var sum = vec4<f32>(0.0);
    for (var n = 0; n < 4; n++) {
        let held = textureLoad(samples, pixel, n);
        // Not-a-number becomes 0, as in any picture.
        let is_number = (bitcast<vec4<u32>>(held) & vec4(0x7fffffffu)) <= vec4(0x7f800000u);
        let color = select(vec4<f32>(0.0), clamp(held, vec4(-65504.0), vec4(65504.0)), is_number);
        sum += vec4<f32>(color.rgb, select(saturate(color.a), 1.0, textureLoad(depths, pixel, n) > 0.0));
    }
    return sum / 4.0;
}
