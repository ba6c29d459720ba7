// Lighting by all of the stage's lights: Lambert diffuse and GGX specular. There are no shadows.

const LUNCO_PI = 3.14159265;

// The specular lobe for unit vectors to the light and the eye, with Smith's correlated masking.
fn lunco_ggx(normal: vec3<f32>, to_light: vec3<f32>, to_eye: vec3<f32>, f0: vec3<f32>, roughness: f32) -> vec3<f32> {
    let halfway = normalize(to_light + to_eye + 1e-6 * normal);
    let a2 = pow(clamp(roughness, 0.05, 1.0), 4.0);
    let nl = max(dot(normal, to_light), 1e-4);
    let nv = max(dot(normal, to_eye), 1e-4);
    let nh = saturate(dot(normal, halfway));
    let spread = nh * nh * (a2 - 1.0) + 1.0;
    let masking = 0.5 / (nl * sqrt(nv * nv * (1.0 - a2) + a2) + nv * sqrt(nl * nl * (1.0 - a2) + a2));
    let fresnel = f0 + (1.0 - f0) * pow(1.0 - saturate(dot(halfway, to_eye)), 5.0);
    return fresnel * masking * a2 / (LUNCO_PI * spread * spread);
}

// As `lit`, for a surface whose shader makes its own normal, in world axes.
fn lit_n(
    in: VertexOutput, front: bool, world_normal: vec3<f32>,
    albedo: vec3<f32>, roughness: f32, metallic: f32, emissive: vec3<f32>,
) -> vec4<f32> {
    let normal = normalize(select(-world_normal, world_normal, front));
    let to_eye = towards_eye(in);
    let diffuse = albedo * (1.0 - metallic) / LUNCO_PI;
    let f0 = mix(vec3<f32>(0.04), albedo, metallic);
    var luminance = vec3<f32>(0.0);
    for (var i = 0u; i < arrayLength(&lunco_lights); i++) {
        let light = lunco_lights[i];
        let power = max(light.intensity, 0.0) * vec3<f32>(light.red, light.green, light.blue);
        if light.kind == 0.0 || light.intensity <= 0.0 {
            continue;
        }
        if light.kind == 3.0 {
            luminance += power * albedo;
            continue;
        }
        var to_light = light.place;
        var lux = max(dot(normal, to_light), 0.0);
        if light.kind == 2.0 {
            // Wholly above the horizon a sphere lights like a point. Setting, it fades over its own width.
            let offset = light.place - in.from_eye;
            let distance = max(length(offset), 1e-4);
            let outside = max(distance, light.radius);
            let width = max(light.radius / outside, 1e-4);
            to_light = offset / distance;
            let height = dot(normal, to_light);
            let setting = max(height + width, 0.0);
            lux = select(setting * setting / (4.0 * width), height, height >= width) / (4.0 * LUNCO_PI * outside * outside);
            if light.reach > 0.0 {
                lux *= pow(saturate(1.0 - pow(distance / light.reach, 4.0)), 2.0);
            }
        }
        luminance += power * lux * (diffuse + lunco_ggx(normal, to_light, to_eye, f0, roughness));
    }
    return vec4<f32>(min(luminance * view.exposure + emissive, vec3<f32>(6e4)), in.color.a);
}

// The lit colour after exposure, with displayOpacity as alpha. `emissive` is added after exposure.
fn lit(in: VertexOutput, front: bool, albedo: vec3<f32>, roughness: f32, metallic: f32, emissive: vec3<f32>) -> vec4<f32> {
    return lit_n(in, front, in.world_normal, albedo, roughness, metallic, emissive);
}
