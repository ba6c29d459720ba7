// How lunar soil scatters light.

// Luminance over illuminance, for an albedo of 1. With the light behind the viewer every slope is as bright as a
// white matt surface that faces the light, which is why the full Moon looks flat.
// `surge` is the height of the opposition peak over its surroundings, and `width` the tangent of a quarter of its
// full width at half height (Hapke's B0 and h).
fn lunar_brdf(normal: vec3<f32>, to_light: vec3<f32>, to_eye: vec3<f32>, surge: f32, width: f32) -> f32 {
    let incoming = max(dot(normal, to_light), 0.0);
    let outgoing = max(dot(normal, to_eye), 0.0);
    let tan_half_phase = length(to_light - to_eye) / max(length(to_light + to_eye), 1e-6);
    // The Lommel-Seeliger law gives way to Lambert's as the phase angle grows. Roughness bounds it at grazing angles.
    let porous = 1.0 / (1.0 + 4.0 * tan_half_phase * tan_half_phase);
    let disc = mix(1.0, 2.0 / max(incoming + outgoing, 0.25), porous) / LUNCO_PI;
    return disc * (1.0 + surge / (1.0 + tan_half_phase / max(width, 1e-4))) / (1.0 + surge);
}
