// Half a step in a straight line.

var velocities: texture_2d<f32>;

fn update(texel: vec2<i32>) -> vec4<f32> {
    return load_clamp(previous, texel) + vec4(0.5 * run.dt * load_clamp(velocities, texel).xyz, 0.0);
}
