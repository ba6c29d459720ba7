// What every shader may use without an import, and the one vertex stage. renderer.py fills the buffers.

struct VertexOutput {
    @builtin(position) position: vec4<f32>,
    // Metres. Far from the origin this is coarse, and `from_eye` is not.
    @location(0) world_position: vec4<f32>,
    @location(1) world_normal: vec3<f32>,
    @location(2) uv: vec2<f32>,
    // displayColor and displayOpacity.
    @location(3) color: vec4<f32>,
    // From the camera to the fragment, in world axes and metres.
    @location(4) from_eye: vec3<f32>,
    // In the gprim's own frame.
    @location(5) local_position: vec3<f32>,
    @location(6) @interpolate(flat) instance_index: u32,
}

struct FragmentOutput {
    @location(0) color: vec4<f32>,
}

struct LuncoView {
    // From world axes at the camera, and from the camera's own axes.
    clip_from_eye: mat4x4<f32>,
    clip_from_view: mat4x4<f32>,
    world_position: vec3<f32>,
    // Takes luminance in cd/m² to the output's scale, on which 1 is white.
    exposure: f32,
    back: vec3<f32>,
    orthographic: f32,
    // Of the picture, in pixels.
    size: vec2<f32>,
    // How many distant lights shine, and how many domes that have a picture.
    suns: f32,
    panoramas: f32,
    // The even domes' luminance after exposure: of all, and of those that the camera sees.
    ambient: vec3<f32>,
    background: vec3<f32>,
}

struct LuncoGlobals {
    // Simulated seconds.
    time: f32,
}

struct LuncoInstance {
    eye_from_local: mat4x4<f32>,
    local_from_eye: mat4x4<f32>,
    color: vec4<f32>,
}

// In fours, which a software rasteriser loads as fast as single numbers.
struct LuncoLight {
    // The intensity (lx, lm or cd/m², by its kind) and the colour.
    power: vec4<f32>,
    // The width or the radius, the height, the cone's angle and the reach.
    extent: vec4<f32>,
    // Towards a distant light, or from the eye to a local one; and the kind.
    place: vec4<f32>,
    // The prim's axes, with its scale: it shines against `back`. With them the cone's softness, the focus, and
    // whether a dome is the background.
    right: vec4<f32>,
    up: vec4<f32>,
    back: vec4<f32>,
    // The first layer and the count of a distant light's shadow maps or of a dome's pictures, the gain of those
    // pictures, and half the angle that a distant light spans.
    maps: vec4<f32>,
}

struct LuncoCascade {
    // A row vector times this is a place in the map, from 0 to 1. Its z grows towards the light.
    map_from_eye: mat3x4<f32>,
    // Metres.
    size: vec3<f32>,
    @size(196) slack: f32,
}

const LUNCO_PI = 3.14159265;
const LUNCO_SPHERE = 2.0;
const LUNCO_DISK = 4.0;
// Along each side of the picture. Each tile has a list of local lights.
const LUNCO_TILES = 24u;
// The blurred pictures of one dome, at even steps of roughness up to 1.
const LUNCO_BLURS = 5.0;

@group(0) @binding(0) var<uniform> view: LuncoView;
@group(0) @binding(1) var<uniform> globals: LuncoGlobals;
@group(0) @binding(2) var<storage, read> lunco_instances: array<LuncoInstance>;
@group(0) @binding(3) var<storage, read> lunco_lights: array<LuncoLight>;
// The numbers of the suns and of the panoramas; where each tile's list starts and the last one ends; those lists.
@group(0) @binding(4) var<storage, read> lunco_light_lists: array<u32>;
@group(0) @binding(5) var<storage, read> lunco_cascades: array<LuncoCascade>;
@group(0) @binding(6) var lunco_sky: texture_2d_array<f32>;
@group(0) @binding(7) var lunco_blurred_sky: texture_2d_array<f32>;
@group(0) @binding(8) var lunco_sky_sampler: sampler;

// The shadow maps. The compute rasteriser keeps them in a buffer, and replaces all that is named `lunco_map_...`.
@group(0) @binding(9) var lunco_map_layers: texture_depth_2d_array;
@group(0) @binding(10) var lunco_map_comparer: sampler_comparison;
@group(0) @binding(11) var lunco_map_sampler: sampler;

// Along a side.
fn lunco_map_texels() -> f32 {
    return f32(textureDimensions(lunco_map_layers).x);
}

// Of the four texels around a place.
fn lunco_map_depths(place: vec2<f32>, layer: u32) -> vec4<f32> {
    return textureGather(lunco_map_layers, lunco_map_sampler, place, layer);
}

// The share of those four that are no nearer to the light than a depth, weighted bilinearly.
fn lunco_map_lit(place: vec2<f32>, layer: u32, depth: f32) -> f32 {
    return textureSampleCompareLevel(lunco_map_layers, lunco_map_comparer, place, layer, depth);
}

// A light's intensity times its colour, after exposure.
fn lunco_power(number: u32) -> vec3<f32> {
    let power = lunco_lights[number].power;
    return power.x * view.exposure * power.yzw;
}

// A dome's picture from a direction after exposure, blurred by a roughness and over at least an angle.
fn lunco_panorama(i: u32, direction: vec3<f32>, roughness: f32, angle: f32) -> vec3<f32> {
    let number = lunco_light_lists[u32(view.suns) + i];
    let light = lunco_lights[number];
    let own = direction * mat3x3<f32>(normalize(light.right.xyz), normalize(light.up.xyz), normalize(light.back.xyz));
    let uv = 0.5 - vec2<f32>(0.5 * atan2(own.x, own.z + 1e-20), atan2(own.y, length(own.xz))) / LUNCO_PI;
    let steps = saturate(roughness) * LUNCO_BLURS;
    let above = min(floor(steps), LUNCO_BLURS - 1.0);
    let layer = i32(light.maps.x * LUNCO_BLURS + above);
    var sharper: vec3<f32>;
    if above == 0.0 {
        let texels = max(angle, 2.0 * roughness * roughness) * f32(textureDimensions(lunco_sky).y) / LUNCO_PI;
        sharper = textureSampleLevel(lunco_sky, lunco_sky_sampler, uv, i32(light.maps.x), log2(max(texels, 1.0))).rgb;
    } else {
        sharper = textureSampleLevel(lunco_blurred_sky, lunco_sky_sampler, uv, layer - 1, 0.0).rgb;
    }
    let rougher = textureSampleLevel(lunco_blurred_sky, lunco_sky_sampler, uv, layer, 0.0).rgb;
    return lunco_power(number) * light.maps.z * mix(sharper, rougher, steps - above);
}

// The unit vector from a fragment towards the viewer, in world axes.
fn towards_eye(in: VertexOutput) -> vec3<f32> {
    return select(normalize(-in.from_eye), view.back, view.orthographic > 0.5);
}

// A direction in world axes, in the gprim's own frame.
fn local_direction(in: VertexOutput, direction: vec3<f32>) -> vec3<f32> {
    return (lunco_instances[in.instance_index].local_from_eye * vec4<f32>(direction, 0.0)).xyz;
}

fn lunco_corner(position: vec3<f32>, normal: vec3<f32>, uv: vec2<f32>, color: vec4<f32>, index: u32) -> VertexOutput {
    let instance = lunco_instances[index];
    let from_eye = instance.eye_from_local * vec4<f32>(position, 1.0);
    var out: VertexOutput;
    out.position = view.clip_from_eye * from_eye;
    out.world_position = vec4<f32>(from_eye.xyz + view.world_position, 1.0);
    out.world_normal = normalize((vec4<f32>(normal, 0.0) * instance.local_from_eye).xyz);
    out.uv = uv;
    out.color = color * instance.color;
    out.from_eye = from_eye.xyz;
    out.local_position = position;
    out.instance_index = index;
    return out;
}

@vertex
fn lunco_vertex(
    @location(0) position: vec3<f32>,
    @location(1) normal: vec3<f32>,
    @location(2) uv: vec2<f32>,
    @location(3) color: vec4<f32>,
    @builtin(instance_index) index: u32,
) -> VertexOutput {
    return lunco_corner(position, normal, uv, color, index);
}
