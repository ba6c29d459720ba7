// Copies a simulated texture bottom row first, as images are held, so that its row 0 lies at v = 1.

@group(0) @binding(0) var source: texture_2d<f32>;

@fragment
fn fragment(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    return textureLoad(source, vec2(u32(position.x), textureDimensions(source).y - 1u - u32(position.y)), 0);
}
