// lunco's lighting, under Bevy's names.

#import bevy_pbr::pbr_types
#import lunco::pbr_lit

fn prepare_world_normal(world_normal: vec3<f32>, double_sided: bool, is_front: bool) -> vec3<f32> {
    return select(world_normal, -world_normal, double_sided && !is_front);
}

fn calculate_view(world_position: vec4<f32>, is_orthographic: bool) -> vec3<f32> {
    return select(normalize(view.world_position - world_position.xyz), view.back, is_orthographic);
}

fn apply_pbr_lighting(given: PbrInput) -> vec4<f32> {
    let look = given.material;
    var in: VertexOutput;
    in.position = given.frag_coord;
    in.from_eye = given.world_position.xyz - view.world_position;
    in.world_normal = given.world_normal;
    in.color = look.base_color;
    let emissive = look.emissive.rgb * mix(1.0, view.exposure, look.emissive.a);
    var surface = pbr_surface(given.N, look.base_color.rgb, look.perceptual_roughness, look.metallic, emissive);
    surface.specular = 0.16 * look.reflectance * look.reflectance;
    return lit_surface(in, true, surface);
}

// There is no fog, and tone mapping is a later pass.
fn main_pass_post_lighting_processing(given: PbrInput, color: vec4<f32>) -> vec4<f32> {
    return color;
}
