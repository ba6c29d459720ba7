// Bevy's array of gprims. Where this is imported, `mesh[index]` is read as `mesh(index)`.

#import bevy_pbr::mesh_types

// Every gprim receives shadows.
fn mesh(instance_index: u32) -> Mesh {
    return Mesh(MESH_FLAGS_SHADOW_RECEIVER_BIT);
}
