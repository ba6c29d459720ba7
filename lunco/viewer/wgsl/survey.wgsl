// Finds the extremes of a simulated texture, and counts the texels that are not finite.

#import "finite.wgsl"

struct Survey {
    // For each channel, the `key` of the greatest finite value, and the inverted key of the least. 0 if there is none.
    greatest: array<atomic<u32>, 4>,
    least: array<atomic<u32>, 4>,
    not_finite: atomic<u32>,
}

var source: texture_2d<f32>;
var<storage, read_write> survey: Survey;

const BLOCK = 16u;

// Integers in the order of the numbers.
fn key(value: vec4<f32>) -> vec4<u32> {
    let bits = bitcast<vec4<u32>>(value);
    return select(bits | vec4(0x80000000u), ~bits, bits >= vec4(0x80000000u));
}

@compute @workgroup_size(8, 8)
fn survey_block(@builtin(global_invocation_id) id: vec3<u32>) {
    let first = id.xy * BLOCK;
    let end = min(first + BLOCK, textureDimensions(source));
    var greatest = vec4(0u);
    var least = vec4(0u);
    var not_finite = 0u;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let value = textureLoad(source, vec2(x, y), 0);
            greatest = max(greatest, select(vec4(0u), key(value), finite(value)));
            least = max(least, select(vec4(0u), ~key(value), finite(value)));
            not_finite += u32(!all(finite(value)));
        }
    }
    for (var channel = 0; channel < 4; channel++) {
        atomicMax(&survey.greatest[channel], greatest[channel]);
        atomicMax(&survey.least[channel], least[channel]);
    }
    atomicAdd(&survey.not_finite, not_finite);
}
