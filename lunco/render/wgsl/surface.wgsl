// The look of a gprim with no WGSL of its own: UsdPreviewSurface, or displayColor. preview.py fills the fields.
// Each input has a bit, in the order of the fields. MAPPED has the bits of the inputs that have a texture.
#import lunco::pbr_lit::{lit_surface, pbr_surface, specular_from_ior}
#import lunco::textures::{from_tangent_space, sample_anisotropic}

struct Material {
    diffuse_color: vec3<f32>,
    emissive_color: vec3<f32>,
    specular_color: vec3<f32>,
    normal: vec3<f32>,
    metallic: f32,
    roughness: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    opacity: f32,
    ior: f32,
    occlusion: f32,
    use_specular_workflow: u32,
    opacity_threshold: f32,
    // Whether opacity fades reflections and emission too.
    presence: u32,
    // The inputs that take the vertices' colour or opacity, and 16 bits up, those whose textures take their uv.
    from_vertex: u32,
#ifdef MAPPED
    maps: array<Map, #{MAPS}>,
#endif
}

const NORMAL = 3u;
const OPACITY = 8u;

// An input without a texture. One number is repeated three times.
fn plain(in: VertexOutput, input: u32, value: vec3<f32>) -> vec3<f32> {
    let from_vertex = select(vec3<f32>(in.color.a), in.color.rgb, input <= NORMAL);
    return select(value, from_vertex, extractBits(material.from_vertex, input, 1u) == 1u);
}

#ifdef MAPPED
const MAPPED = #{MAPPED}u;

struct Transform2d {
    // The scale, then the translation.
    parts: vec4<f32>,
    // Degrees, anticlockwise.
    rotation: f32,
}

struct Map {
    scale: vec4<f32>,
    bias: vec4<f32>,
    // 1 for an axis along which it is transparent black outside 0 to 1.
    black: vec2<f32>,
    // Its coordinates, if the vertices do not give them.
    st: vec2<f32>,
    // 0 to 3 for r, g, b or a, and 4 for rgb.
    channel: u32,
    transforms: array<Transform2d, #{TRANSFORMS}>,
}

var diffuse_color_map: texture_2d<f32>;       var diffuse_color_sampler: sampler;
var emissive_color_map: texture_2d<f32>;      var emissive_color_sampler: sampler;
var specular_color_map: texture_2d<f32>;      var specular_color_sampler: sampler;
var normal_map: texture_2d<f32>;              var normal_sampler: sampler;
var metallic_map: texture_2d<f32>;            var metallic_sampler: sampler;
var roughness_map: texture_2d<f32>;           var roughness_sampler: sampler;
var clearcoat_map: texture_2d<f32>;           var clearcoat_sampler: sampler;
var clearcoat_roughness_map: texture_2d<f32>; var clearcoat_roughness_sampler: sampler;
var opacity_map: texture_2d<f32>;             var opacity_sampler: sampler;
var ior_map: texture_2d<f32>;                 var ior_sampler: sampler;
var occlusion_map: texture_2d<f32>;           var occlusion_sampler: sampler;

fn has_map(input: u32) -> bool {
    return extractBits(MAPPED, input, 1u) == 1u;
}

fn map_index(input: u32) -> u32 {
    return countOneBits(extractBits(MAPPED, 0u, input));
}

fn coordinates(in: VertexOutput, input: u32) -> vec2<f32> {
    if !has_map(input) {
        return in.uv;
    }
    let map = &material.maps[map_index(input)];
    var st = select((*map).st, in.uv, extractBits(material.from_vertex, input + 16u, 1u) == 1u);
    for (var i = 0; i < #{TRANSFORMS}; i++) {
        let step = (*map).transforms[i];
        let turn = radians(step.rotation);
        st = mat2x2<f32>(cos(turn), sin(turn), -sin(turn), cos(turn)) * (st * step.parts.xy) + step.parts.zw;
    }
    return st;
}

fn mapped(in: VertexOutput, input: u32, value: vec3<f32>, image: texture_2d<f32>, wrap: sampler) -> vec3<f32> {
    if !has_map(input) {
        return plain(in, input, value);
    }
    let map = &material.maps[map_index(input)];
    let st = coordinates(in, input);
    // A pixel that a triangle's edge crosses may have its centre outside the triangle.
    let outside = any((*map).black * (abs(st - 0.5) - 0.5) > 0.49 * fwidth(st));
    let texel = select(sample_anisotropic(image, wrap, st), vec4<f32>(0.0), outside) * (*map).scale + (*map).bias;
    return select(vec3<f32>(texel[min((*map).channel, 3u)]), texel.rgb, (*map).channel == 4u);
}
#else
fn has_map(input: u32) -> bool {
    return false;
}

fn coordinates(in: VertexOutput, input: u32) -> vec2<f32> {
    return in.uv;
}
#endif

// It is the same all over a gprim, so a derivative may depend on it.
fn is_tilted() -> bool {
    let varies = has_map(NORMAL) || extractBits(material.from_vertex, NORMAL, 1u) == 1u;
    return varies || any(material.normal.xy != vec2<f32>(0.0)) || material.normal.z < 0.0;
}

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
#ifdef MAPPED
    let albedo = mapped(in, 0u, material.diffuse_color, diffuse_color_map, diffuse_color_sampler);
    let emissive = mapped(in, 1u, material.emissive_color, emissive_color_map, emissive_color_sampler);
    let specular = mapped(in, 2u, material.specular_color, specular_color_map, specular_color_sampler);
    let tilted = mapped(in, NORMAL, material.normal, normal_map, normal_sampler);
    let metallic = mapped(in, 4u, vec3(material.metallic), metallic_map, metallic_sampler).x;
    let roughness = mapped(in, 5u, vec3(material.roughness), roughness_map, roughness_sampler).x;
    let coat = mapped(in, 6u, vec3(material.clearcoat), clearcoat_map, clearcoat_sampler).x;
    let coat_roughness =
        mapped(in, 7u, vec3(material.clearcoat_roughness), clearcoat_roughness_map, clearcoat_roughness_sampler).x;
    let opacity = mapped(in, OPACITY, vec3(material.opacity), opacity_map, opacity_sampler).x;
    let ior = mapped(in, 9u, vec3(material.ior), ior_map, ior_sampler).x;
    let occlusion = mapped(in, 10u, vec3(material.occlusion), occlusion_map, occlusion_sampler).x;
#else
    let albedo = plain(in, 0u, material.diffuse_color);
    let emissive = plain(in, 1u, material.emissive_color);
    let specular = plain(in, 2u, material.specular_color);
    let tilted = plain(in, NORMAL, material.normal);
    let metallic = plain(in, 4u, vec3(material.metallic)).x;
    let roughness = plain(in, 5u, vec3(material.roughness)).x;
    let coat = plain(in, 6u, vec3(material.clearcoat)).x;
    let coat_roughness = plain(in, 7u, vec3(material.clearcoat_roughness)).x;
    let opacity = plain(in, OPACITY, vec3(material.opacity)).x;
    let ior = plain(in, 9u, vec3(material.ior)).x;
    let occlusion = plain(in, 10u, vec3(material.occlusion)).x;
#endif
    var normal = normalize(in.world_normal);
    if is_tilted() {
        normal = from_tangent_space(in, coordinates(in, NORMAL), tilted);
    }
    var surface = pbr_surface(normal, max(albedo, vec3(0.0)), roughness, saturate(metallic), max(emissive, vec3(0.0)));
    surface.specular = specular_from_ior(max(ior, 0.0));
    if material.use_specular_workflow != 0u {
        surface.specular = saturate(specular);
        surface.metallic = 0.0;
    }
    surface.occlusion = saturate(occlusion);
    surface.clearcoat = saturate(coat);
    surface.clearcoat_roughness = saturate(coat_roughness);

    let alpha = select(saturate(opacity), 1.0, material.opacity_threshold > 0.0);
    if material.presence == 0u && alpha < 1.0 {
        // Light that passes through is not scattered, but what the surface reflects stays.
        surface.specular = mix(surface.specular, surface.albedo, surface.metallic);
        surface.albedo *= (1.0 - surface.metallic) * alpha;
        surface.metallic = 0.0;
    }
    let color = lit_surface(in, front, surface).rgb * select(1.0, alpha, material.presence != 0u);
#ifdef CUT_OUT
    if material.opacity_threshold > 0.0 && opacity < material.opacity_threshold {
        discard;
    }
#endif
    return vec4<f32>(color, alpha);
}

#ifdef CUT_OUT
// Leaves the same holes in a shadow map.
@fragment
fn lunco_cut_out(@location(0) uv: vec2<f32>, @location(1) color: vec4<f32>) {
    var in: VertexOutput;
    in.uv = uv;
    in.color = color;
#ifdef MAPPED
    let opacity = mapped(in, OPACITY, vec3(material.opacity), opacity_map, opacity_sampler).x;
#else
    let opacity = plain(in, OPACITY, vec3(material.opacity)).x;
#endif
    if material.opacity_threshold > 0.0 && opacity < material.opacity_threshold {
        discard;
    }
}
#endif
