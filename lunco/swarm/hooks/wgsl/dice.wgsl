// Random bits from a hash of four words: PCG4D, by Jarzynski and Olano.

var<private> dice: vec4<u32>;

fn stirred(words: vec4<u32>) -> vec4<u32> {
    var v = words;
    v.x += v.y * v.w;
    v.y += v.z * v.x;
    v.z += v.x * v.y;
    v.w += v.y * v.z;
    return v;
}

fn hashed(words: vec4<u32>) -> vec4<u32> {
    let v = stirred(words * 1664525u + 1013904223u);
    return stirred(v ^ (v >> vec4(16u)));
}

fn roll() -> vec4<u32> {
    dice = hashed(dice);
    return dice;
}
