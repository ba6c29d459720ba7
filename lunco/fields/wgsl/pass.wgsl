// Calls an update for each texel of its target.

#ifdef DEFINES_update
#if LUNCO_COMPUTE == true
var written: texture_storage_2d<#{LUNCO_FORMAT}, write>;

@compute @workgroup_size(#{LUNCO_TILE})
fn each_texel(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < textureDimensions(written)) {
        textureStore(written, id.xy, update(vec2<i32>(id.xy)));
    }
}
#else
@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
    return vec4(vec2(f32(corner & 1u), f32(corner >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn each_texel(@builtin(position) at: vec4<f32>) -> @location(0) vec4<f32> {
    return update(vec2<i32>(at.xy));
}
#endif
#endif
