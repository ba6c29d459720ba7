// Calls an update for each texel of its target.

#ifdef DEFINES_update
#if LUNCO_COMPUTE == true
var written: texture_storage_2d<#{LUNCO_FORMAT}, write>;

// The threads of a workgroup across and down, and the rows of each thread. passes.py replaces this line.
const TILE = vec3(1u);

@compute @workgroup_size(TILE.x, TILE.y)
fn each_texel(@builtin(global_invocation_id) id: vec3<u32>) {
    let size = textureDimensions(written);
    let first = vec2(id.x, id.y * TILE.z);
    if any(first >= size) {
        return;
    }
    // With no store between them, a GPU has the loads of all rows on their way at once.
    var results: array<vec4<f32>, TILE.z>;
    for (var row = 0u; row < TILE.z; row++) {
        results[row] = update(vec2<i32>(vec2(first.x, min(first.y + row, size.y - 1u))));
    }
    for (var row = 0u; row < TILE.z; row++) {
        if first.y + row < size.y {
            textureStore(written, first + vec2(0u, row), results[row]);
        }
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
