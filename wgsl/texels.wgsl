// Reads a texture of any format with no sampler, so that 32-bit floats can be shown smoothly too.

// The texel in which `st` lies. Beyond an edge, the nearest.
fn load_nearest(image: texture_2d<f32>, st: vec2<f32>) -> vec4<f32> {
    let size = vec2<f32>(textureDimensions(image));
    return textureLoad(image, vec2<i32>(clamp(st * size, vec2(0.0), size - 1.0)), 0);
}

// Between the middles of four texels. Beyond an edge, the nearest.
fn load_bilinear(image: texture_2d<f32>, st: vec2<f32>) -> vec4<f32> {
    let size = vec2<f32>(textureDimensions(image));
    let place = clamp(st * size - 0.5, vec2(0.0), size - 1.0);
    return lunco_between(image, vec2<u32>(place), vec2<u32>(ceil(place)), fract(place));
}

// The same, for a texture that repeats.
fn load_bilinear_repeat(image: texture_2d<f32>, st: vec2<f32>) -> vec4<f32> {
    let size = textureDimensions(image);
    let place = fract(st) * vec2<f32>(size) - 0.5;
    let after = vec2<u32>(floor(place) + 1.0);
    return lunco_between(image, (after + size - 1u) % size, after % size, fract(place));
}

fn lunco_between(image: texture_2d<f32>, low: vec2<u32>, high: vec2<u32>, share: vec2<f32>) -> vec4<f32> {
    let below = mix(textureLoad(image, low, 0), textureLoad(image, vec2(high.x, low.y), 0), share.x);
    let above = mix(textureLoad(image, vec2(low.x, high.y), 0), textureLoad(image, high, 0), share.x);
    return mix(below, above, share.y);
}
