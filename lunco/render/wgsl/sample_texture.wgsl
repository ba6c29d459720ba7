// For post.wgsl: the samples as a render pass leaves them.

@group(0) @binding(6) var samples: texture_multisampled_2d<f32>;

fn sample_of(pixel: vec2<u32>, width: u32, n: u32) -> vec3<f32> {
    return textureLoad(samples, pixel, i32(n)).rgb;
}
