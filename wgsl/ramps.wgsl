// Numbers as colours, in linear sRGB.

// From lightness, chroma and hue in degrees, in Björn Ottosson's Oklab space.
fn oklch(lightness: f32, chroma: f32, hue: f32) -> vec3<f32> {
    let cones = lightness + chroma * (
        cos(radians(hue)) * vec3<f32>(0.3963378, -0.1055613, -0.0894842)
        + sin(radians(hue)) * vec3<f32>(0.2158038, -0.0638542, -1.2914855)
    );
    return mat3x3<f32>(
        4.0767417, -1.2684380, -0.0041961,
        -3.3077116, 2.6097574, -0.7034186,
        0.2309699, -0.3413194, 1.7076147,
    ) * (cones * cones * cones);
}

// In each ramp the lightness and the hue change at a steady rate, and the chroma is fitted inside sRGB.
fn ramp_through(fraction: f32, lightness: vec2<f32>, chroma: vec3<f32>, hue: vec2<f32>) -> vec3<f32> {
    let t = saturate(fraction);
    let arch = mix(mix(chroma.x, chroma.y, t), mix(chroma.y, chroma.z, t), t);
    return oklch(mix(lightness.x, lightness.y, t), arch, mix(hue.x, hue.y, t));
}

// From 0 to 1: midnight blue, purple, red, orange, pale yellow.
fn ramp_ember(fraction: f32) -> vec3<f32> {
    return ramp_through(fraction, vec2<f32>(0.2, 0.95), vec3<f32>(0.09, 0.26, 0.1), vec2<f32>(275.0, 465.0));
}

// From 0 to 1: violet, blue, teal, green, yellow.
fn ramp_ocean(fraction: f32) -> vec3<f32> {
    return ramp_through(fraction, vec2<f32>(0.3, 0.92), vec3<f32>(0.12, 0.06, 0.17), vec2<f32>(300.0, 105.0));
}

// From 0 to 1: blue, light grey at 0.5, red. Equal departures from the middle are equally dark.
fn ramp_diverging(fraction: f32) -> vec3<f32> {
    let signed = 2.0 * saturate(fraction) - 1.0;
    return oklch(0.92 - 0.47 * abs(signed), 0.16 * abs(signed), select(260.0, 25.0, signed > 0.0));
}

// The light of a black body in cd/m², from 700 K to 40,000 K. Below 1900 K it is redder than sRGB, and blue is negative.
// Planck's law at four wavelengths, with weights fitted to the CIE 1931 observer.
fn blackbody(kelvin: f32) -> vec3<f32> {
    let micrometres = vec4<f32>(0.445, 0.535, 0.599, 0.665);
    let rare = exp(-14387.77 / (micrometres * max(kelvin, 1.0)));
    return mat4x3<f32>(
        2.22776e10, -2.90094e10, 4.70837e11,
        -1.06789e11, 1.84267e11, 4.59796e9,
        1.64147e11, 1.16883e10, -6.63721e9,
        1.61628e10, -1.75242e9, -4.15053e7,
    ) * (rare / (1.0 - rare));
}

// A black body's glow, whose red is 1 at 1300 K. True brightness grows 20,000-fold from 800 K to there, which no
// picture holds, so this has its cube root.
fn incandescence(kelvin: f32) -> vec3<f32> {
    let light = max(blackbody(max(kelvin, 700.0)), vec3<f32>(0.0));
    return pow(light.r / blackbody(1300.0).r, 1.0 / 3.0) * smoothstep(700.0, 850.0, kelvin) * light / light.r;
}
