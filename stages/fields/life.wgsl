// Conway's Game of Life on a torus. Red is 1 where a cell lives. Green is a trail that fades after its death.

fn update(texel: vec2<i32>) -> vec4<f32> {
    var block = 0.0;
    for (var n = 0; n < 9; n++) {
        block += load_wrap(previous, texel + vec2(n % 3, n / 3) - 1).r;
    }
    let here = load_wrap(previous, texel);
    let lives = f32(block == 3.0 || (block == 4.0 && here.r == 1.0));
    return vec4(lives, max(lives, here.g * 0.9 - 0.004), 0.0, 1.0);
}
