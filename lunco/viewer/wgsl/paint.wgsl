// Paints a part of a simulated texture at the size at which it is shown.

#import "finite.wgsl"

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

var source: texture_2d<f32>;
var<storage, read> shown: Showing;
var picture: texture_storage_2d<rgba8unorm, write>;

const LOUD = vec3(1.0, 0.0, 1.0);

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
