// For post.wgsl: the samples as the compute rasteriser leaves them.

@group(0) @binding(6) var<storage, read> samples: array<vec4<f32>>;

fn sample_of(pixel: vec2<u32>, width: u32, n: u32) -> vec3<f32> {
    return samples[4u * (pixel.y * width + pixel.x) + n].rgb;
}
