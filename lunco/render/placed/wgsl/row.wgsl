// PLACEMENT of placements.py.
struct Row {
    position: vec3<f32>,
    shown: f32,
    quat: vec4<f32>,
    scale: vec4<f32>,
}
