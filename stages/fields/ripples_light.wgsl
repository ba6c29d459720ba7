// How bright the water is, from -1 to 1: it is lit from the top left. The two textures may differ in size.
#import lunco::texels::load_bilinear

var water: texture_2d<f32>;

fn update(texel: vec2<i32>) -> vec4<f32> {
    let uv = uv_of(texel);
    let rise = load_bilinear(water, uv + 0.004).r - load_bilinear(water, uv - 0.004).r;
    return vec4(tanh(clamp(20.0 * rise, -4.0, 4.0)));
}
