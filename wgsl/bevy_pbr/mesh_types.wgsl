// What Bevy's shaders know of a gprim.

struct Mesh {
    flags: u32,
}

const MESH_FLAGS_SHADOW_RECEIVER_BIT = 1u;
