// Surveys a simulated texture, and paints a part of it at the size at which it is shown.

struct Showing {
    // 1 for each channel that goes into red, green and blue.
    red: vec4<f32>,
    green: vec4<f32>,
    blue: vec4<f32>,
    // The top left corner, and the size of a pixel, in texels.
    corner: vec2<f32>,
    pixel: vec2<f32>,
    // Black is `low`, and white is `span` more. Both are of values times `scale`, a power of 2 that keeps them in range.
    scale: f32,
    low: f32,
    span: f32,
}

struct Survey {
    // For each channel, the `key` of the greatest finite value, and the inverted key of the least. 0 if there is none.
    greatest: array<atomic<u32>, 4>,
    least: array<atomic<u32>, 4>,
    not_finite: atomic<u32>,
}

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> survey: Survey;
@group(0) @binding(2) var<storage, read> shown: Showing;
@group(0) @binding(3) var picture: texture_storage_2d<rgba8unorm, write>;

const BLOCK = 16u;
const LOUD = vec3(1.0, 0.0, 1.0);

// By its bits, since a compiler may assume that no number is NaN.
fn finite(value: vec4<f32>) -> vec4<bool> {
    return (bitcast<vec4<u32>>(value) & vec4(0x7f800000u)) != vec4(0x7f800000u);
}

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

// A pixel has the texel under its middle, or the mean of those whose middles it covers. So none is passed over.
@compute @workgroup_size(8, 8)
fn paint(@builtin(global_invocation_id) id: vec3<u32>) {
    if any(id.xy >= textureDimensions(picture)) {
        return;
    }
    let view = shown;
    let size = textureDimensions(source);
    let magnified = view.pixel <= vec2(1.0);
    let near = view.corner + vec2<f32>(id.xy) * view.pixel;
    let far = view.corner + vec2<f32>(id.xy + 1u) * view.pixel;
    let first = min(vec2<u32>(near + 0.5 * min(view.pixel, vec2(1.0))), size - 1u);
    let end = clamp(select(vec2<u32>(far + 0.5), first, magnified), first + 1u, size);
    var sum = vec4(0.0);
    var sound = true;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let value = textureLoad(source, vec2(x, y), 0);
            sound &= all(finite(value));
            sum += saturate((value * view.scale - view.low) / view.span);
        }
    }
    let mean = sum / f32((end.x - first.x) * (end.y - first.y));
    let colour = vec3(dot(mean, view.red), dot(mean, view.green), dot(mean, view.blue));
    textureStore(picture, id.xy, vec4(select(LOUD, colour, sound), 1.0));
}
