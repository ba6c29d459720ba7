// Lighting by all of the stage's lights: Lambert diffuse and GGX specular, under an optional clear coat.

#import lunco::lights

// Start from `pbr_surface`, and change what differs.
struct PbrSurface {
    // In world axes, on the front side.
    normal: vec3<f32>,
    albedo: vec3<f32>,
    roughness: f32,
    metallic: f32,
    // Added after exposure.
    emissive: vec3<f32>,
    // The reflectance face on, where it is no metal.
    specular: vec3<f32>,
    // The share of the domes' light that arrives.
    occlusion: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
}

const LUNCO_GLASS = vec3<f32>(0.04);

fn pbr_surface(normal: vec3<f32>, albedo: vec3<f32>, roughness: f32, metallic: f32, emissive: vec3<f32>) -> PbrSurface {
    return PbrSurface(normal, albedo, roughness, metallic, emissive, LUNCO_GLASS, 1.0, 0.0, 0.01);
}

// The reflectance face on, for an index of refraction.
fn specular_from_ior(ior: f32) -> vec3<f32> {
    let amplitude = (ior - 1.0) / (ior + 1.0);
    return vec3<f32>(amplitude * amplitude);
}

// Schlick's weight of the grazing reflectance.
fn lunco_fresnel(cosine: f32) -> f32 {
    let x = 1.0 - saturate(cosine);
    return x * x * x * x * x;
}

// Next to no reflectance face on means none at a grazing angle either.
fn lunco_grazing(f0: vec3<f32>) -> f32 {
    return saturate(50.0 * max(f0.r, max(f0.g, f0.b)));
}

// The specular BRDF, with Smith's correlated masking. A wide light widens the lobe.
fn ggx_specular(light: IncomingLight, normal: vec3<f32>, to_eye: vec3<f32>, f0: vec3<f32>, roughness: f32) -> vec3<f32> {
    let halfway = normalize(light.direction + to_eye + 1e-6 * normal);
    let rough = clamp(roughness, 0.05, 1.0);
    let a2 = min(rough * rough * rough * rough + 0.25 * light.spread * light.spread, 1.0);
    // Neither cosine may vanish while light still arrives, or silhouettes sparkle.
    let nl = max(lunco_cosine(dot(normal, light.direction), light.spread), 1e-4);
    let nv = max(abs(dot(normal, to_eye)), 0.02);
    let off_peak = cross(normal, halfway);
    let spread = mix(a2, 1.0, saturate(dot(off_peak, off_peak)));
    let masking = 0.5 / (nl * sqrt(nv * nv * (1.0 - a2) + a2) + nv * sqrt(nl * nl * (1.0 - a2) + a2));
    let fresnel = mix(f0, vec3<f32>(lunco_grazing(f0)), lunco_fresnel(dot(halfway, to_eye)));
    return fresnel * masking * a2 / (LUNCO_PI * spread * spread);
}

// The share of its surroundings that a surface mirrors. Roughness takes away the rise towards a grazing angle.
fn lunco_mirrored(f0: vec3<f32>, cosine: f32, roughness: f32) -> vec3<f32> {
    return mix(f0, max(f0, vec3<f32>(lunco_grazing(f0) * (1.0 - roughness))), lunco_fresnel(cosine));
}

// What a surface sends to the eye of one light. `coat` is the share that its clear coat keeps from the rest.
fn lunco_reflected(light: IncomingLight, surface: PbrSurface, normal: vec3<f32>, to_eye: vec3<f32>, coat: vec3<f32>) -> vec3<f32> {
    let f0 = mix(surface.specular, surface.albedo, surface.metallic);
    var brdf = surface.albedo * (1.0 - surface.metallic) / LUNCO_PI + ggx_specular(light, normal, to_eye, f0, surface.roughness);
    if surface.clearcoat > 0.0 {
        let gloss = ggx_specular(light, normal, to_eye, LUNCO_GLASS, surface.clearcoat_roughness);
        brdf = brdf * (1.0 - coat) + surface.clearcoat * gloss;
    }
    return brdf * light.illuminance;
}

// The lit colour after exposure, with displayOpacity as alpha.
fn lit_surface(in: VertexOutput, front: bool, surface: PbrSurface) -> vec4<f32> {
    let normal = normalize(select(-surface.normal, surface.normal, front));
    let to_eye = towards_eye(in);
    let cosine = dot(normal, to_eye);
    let roughness = saturate(surface.roughness);
    let coat = surface.clearcoat * lunco_mirrored(LUNCO_GLASS, cosine, surface.clearcoat_roughness);

    // As with `light_at`, but a loop for each kind is faster where branches are not skipped.
    var color = vec3<f32>(0.0);
    for (var i = 0u; i < u32(view.suns); i++) {
        color += lunco_reflected(lunco_sun(i, in, normal), surface, normal, to_eye, coat);
    }
    let tile = lunco_tile(in);
    for (var entry = tile.x; entry < tile.y; entry++) {
        color += lunco_reflected(lunco_local(entry, in, normal), surface, normal, to_eye, coat);
    }

    // An even dome is an ambient level, which shows a surface in its own colour.
    let tinted = saturate(surface.specular - LUNCO_GLASS) * (1.0 - surface.metallic);
    color += surface.occlusion * view.ambient * mix(surface.albedo, vec3<f32>(1.0), tinted);
    // A picture is gathered by three lobes in turn: the diffuse, the specular and the coat's.
    let mirror = reflect(-to_eye, normal);
    let lobes = select(2u, 3u, surface.clearcoat > 0.0);
    let matt = surface.albedo * (1.0 - surface.metallic) * (1.0 - lunco_mirrored(surface.specular, cosine, roughness));
    let gloss = lunco_mirrored(mix(surface.specular, surface.albedo, surface.metallic), cosine, roughness);
    for (var n = 0u; n < lobes * u32(view.panoramas); n++) {
        let lobe = n % lobes;
        let share = select(select(gloss, matt, lobe == 0u) * (1.0 - coat), coat, lobe == 2u);
        let blur = select(select(roughness, 1.0, lobe == 0u), saturate(surface.clearcoat_roughness), lobe == 2u);
        color += surface.occlusion * share * lunco_panorama(n / lobes, normalize(mix(mirror, normal, blur * blur)), blur, 0.0);
    }
    return vec4<f32>(min(color + surface.emissive, vec3<f32>(6e4)), in.color.a);
}

// As `lit`, for a surface whose shader makes its own normal, in world axes.
fn lit_n(
    in: VertexOutput, front: bool, world_normal: vec3<f32>,
    albedo: vec3<f32>, roughness: f32, metallic: f32, emissive: vec3<f32>,
) -> vec4<f32> {
    return lit_surface(in, front, pbr_surface(world_normal, albedo, roughness, metallic, emissive));
}

// The lit colour after exposure, with displayOpacity as alpha. `emissive` is added after exposure.
fn lit(in: VertexOutput, front: bool, albedo: vec3<f32>, roughness: f32, metallic: f32, emissive: vec3<f32>) -> vec4<f32> {
    return lit_n(in, front, in.world_normal, albedo, roughness, metallic, emissive);
}
