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

struct LuncoView {
    clip_from_eye: mat4x4<f32>,
    world_position: vec3<f32>,
    // Takes luminance in cd/m² to the output's scale, on which 1 is white.
    exposure: f32,
    back: vec3<f32>,
    orthographic: f32,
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

struct LuncoLight {
    // lx, lm or cd/m², by its kind.
    intensity: f32,
    red: f32,
    green: f32,
    blue: f32,
    radius: f32,
    reach: f32,
    // 0 off, 1 distant, 2 sphere, 3 dome.
    kind: f32,
    // Towards a distant light, or from the eye to a sphere light.
    place: vec3<f32>,
}

@group(0) @binding(0) var<storage, read> view: LuncoView;
@group(0) @binding(1) var<storage, read> globals: LuncoGlobals;
@group(0) @binding(2) var<storage, read> lunco_instances: array<LuncoInstance>;
@group(0) @binding(3) var<storage, read> lunco_lights: array<LuncoLight>;

// The unit vector from a fragment towards the viewer, in world axes.
fn towards_eye(in: VertexOutput) -> vec3<f32> {
    return select(normalize(-in.from_eye), view.back, view.orthographic > 0.5);
}

// A direction in world axes, in the gprim's own frame.
fn local_direction(in: VertexOutput, direction: vec3<f32>) -> vec3<f32> {
    return (lunco_instances[in.instance_index].local_from_eye * vec4<f32>(direction, 0.0)).xyz;
}

@vertex
fn lunco_vertex(
    @location(0) position: vec3<f32>,
    @location(1) normal: vec3<f32>,
    @location(2) uv: vec2<f32>,
    @location(3) color: vec4<f32>,
    @builtin(instance_index) index: u32,
) -> VertexOutput {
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
