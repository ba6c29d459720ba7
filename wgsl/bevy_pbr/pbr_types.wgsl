// A surface as Bevy's shaders describe it to `apply_pbr_lighting`.

struct StandardMaterial {
    base_color: vec4<f32>,
    // With alpha 1 the colour is in cd/m², and with alpha 0 it is added after exposure.
    emissive: vec4<f32>,
    // 0.5 reflects 4% face on.
    reflectance: vec3<f32>,
    perceptual_roughness: f32,
    metallic: f32,
}

struct PbrInput {
    material: StandardMaterial,
    frag_coord: vec4<f32>,
    world_position: vec4<f32>,
    // Of the geometry, and for shading.
    world_normal: vec3<f32>,
    N: vec3<f32>,
    // These three are not read: the camera gives the view, and shadows always fall.
    V: vec3<f32>,
    is_orthographic: bool,
    flags: u32,
}

fn pbr_input_new() -> PbrInput {
    var surface: PbrInput;
    surface.material = StandardMaterial(vec4<f32>(1.0), vec4<f32>(0.0, 0.0, 0.0, 1.0), vec3<f32>(0.5), 0.5, 0.0);
    surface.world_normal = vec3<f32>(0.0, 0.0, 1.0);
    surface.N = surface.world_normal;
    return surface;
}
