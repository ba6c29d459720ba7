// The sum, the least and the greatest of each square of 128 texels. The order of additions is fixed.

struct Tally {
    sum: vec4<f32>,
    least: vec4<f32>,
    most: vec4<f32>,
}

var source: texture_2d<f32>;
var<storage, read_write> tallies: array<Tally>;

const THREADS = vec2(32u, 8u);
const SIDE = 128u;

var<workgroup> parts: array<Tally, 256>;

fn joined(a: Tally, b: Tally) -> Tally {
    return Tally(a.sum + b.sum, min(a.least, b.least), max(a.most, b.most));
}

// Beyond an edge, it adds nothing and repeats an extreme.
fn one(texel: vec2<u32>, size: vec2<u32>) -> Tally {
    let value = textureLoad(source, min(texel, size - 1u), 0);
    return Tally(select(vec4(0.0), value, all(texel < size)), value, value);
}

fn four(texel: vec2<u32>, size: vec2<u32>) -> Tally {
    let on = vec2(0u, THREADS.y);
    let upper = joined(one(texel, size), one(texel + on, size));
    return joined(upper, joined(one(texel + 2u * on, size), one(texel + 3u * on, size)));
}

@compute @workgroup_size(THREADS.x, THREADS.y)
fn tally(
    @builtin(workgroup_id) square: vec3<u32>,
    @builtin(num_workgroups) squares: vec3<u32>,
    @builtin(local_invocation_id) thread: vec3<u32>,
    @builtin(local_invocation_index) index: u32,
) {
    let size = textureDimensions(source);
    let first = square.xy * SIDE;
    let end = min(first + SIDE, size);
    let corner = textureLoad(source, first, 0);
    let nothing = Tally(vec4(0.0), corner, corner);
    var own = nothing;
    for (var y = first.y + thread.y; y < end.y; y += 4u * THREADS.y) {
        var band = nothing;
        for (var x = first.x + thread.x; x < end.x; x += THREADS.x) {
            band = joined(band, four(vec2(x, y), size));
        }
        own = joined(own, band);
    }
    parts[index] = own;
    for (var reach = 64u; reach > 0u; reach /= 4u) {
        workgroupBarrier();
        if index < reach {
            let far = joined(parts[index + 2u * reach], parts[index + 3u * reach]);
            parts[index] = joined(joined(parts[index], parts[index + reach]), far);
        }
    }
    if index == 0u {
        tallies[square.y * squares.x + square.x] = parts[0];
    }
}
