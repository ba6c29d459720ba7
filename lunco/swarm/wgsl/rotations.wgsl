// Quaternions are x, y, z, w.

fn turned(q: vec4<f32>, v: vec3<f32>) -> vec3<f32> {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

fn undone(q: vec4<f32>) -> vec4<f32> {
    return vec4(-q.xyz, q.w);
}

// `second` after `first`.
fn composed(second: vec4<f32>, first: vec4<f32>) -> vec4<f32> {
    let along = second.w * first.xyz + first.w * second.xyz + cross(second.xyz, first.xyz);
    return vec4(along, second.w * first.w - dot(second.xyz, first.xyz));
}

fn axes_of(q: vec4<f32>) -> mat3x3<f32> {
    return mat3x3(turned(q, vec3(1.0, 0.0, 0.0)), turned(q, vec3(0.0, 1.0, 0.0)), turned(q, vec3(0.0, 0.0, 1.0)));
}

// About a vector, by its length. A GPU's sine is coarse near 0, so small angles take the series.
fn rotation_by(angles: vec3<f32>) -> vec4<f32> {
    let s = 0.25 * dot(angles, angles);
    if s < 0.1 {
        let sinc = 1.0 - s / 6.0 * (1.0 - s / 20.0 * (1.0 - s / 42.0));
        return vec4(0.5 * sinc * angles, 1.0 - s / 2.0 * (1.0 - s / 12.0 * (1.0 - s / 30.0)));
    }
    return vec4(normalize(angles) * sin(sqrt(s)), cos(sqrt(s)));
}
