// `lunco::noise` as shaders for the Rust LunCo call it. All of it gives one number from 0 to 1.

#import lunco::noise

fn hash13(point: vec3<f32>) -> f32 {
    // Adding zero makes one number of 0 and -0. The high bits of a float are folded into those that are mixed best.
    let bits = bitcast<vec3<u32>>(point + 0.0);
    return cell_hash(bitcast<vec3<i32>>(bits ^ (bits >> vec3<u32>(16u))));
}

fn hash12(point: vec2<f32>) -> f32 {
    return hash13(vec3<f32>(point, 0.0));
}

fn vnoise2d(point: vec2<f32>) -> f32 {
    return vnoise(vec3<f32>(point, 0.0));
}

// Value noise whose curvature is continuous too.
fn vnoise_quintic(point: vec3<f32>) -> f32 {
    let cell = vec3<i32>(floor(point));
    let t = fract(point);
    let blend = t * t * t * (10.0 - 15.0 * t + 6.0 * t * t);
    return mix(vnoise_face(cell, blend.xy), vnoise_face(cell + vec3<i32>(0, 0, 1), blend.xy), blend.z);
}

// The weighted mean of octaves of `vnoise`. `step` takes each octave's point to the next one's.
fn octave_mean(start: vec3<f32>, octaves: i32, gain: f32, step: mat3x3<f32>) -> f32 {
    var point = start;
    var weight = 1.0;
    var sums = vec2<f32>(0.0);
    for (var octave = 0; octave < max(octaves, 1); octave++) {
        sums += weight * vec2<f32>(vnoise(point), 1.0);
        point = step * point + 7.31;
        weight *= gain;
    }
    return sums.x / sums.y;
}

// Each octave is half as large as the last, and weighs `gain` times as much.
fn fbm(point: vec3<f32>, octaves: i32, gain: f32) -> f32 {
    return octave_mean(point, octaves, gain, mat3x3<f32>(2.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 2.0));
}

fn fbm2d(point: vec2<f32>, octaves: i32, gain: f32) -> f32 {
    return fbm(vec3<f32>(point, 0.0), octaves, gain);
}

// Each octave is turned too, which hides the lattice.
fn fbm_rot(point: vec3<f32>, octaves: i32, gain: f32) -> f32 {
    return octave_mean(point, octaves, gain, mat3x3<f32>(2.0, 3.0, 6.0, 3.0, -6.0, 2.0, 6.0, 2.0, -3.0) * (2.0 / 7.0));
}
