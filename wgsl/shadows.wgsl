// Looks up a distant light's shadow maps. `light_at` of lights.wgsl applies it.

// The widest that half a penumbra gets, in texels.
const LUNCO_PENUMBRA = 6.0;

// Taps come in opposite pairs, so that an edge stays where it is. The pairs fill the unit disk along a spiral.
const LUNCO_TURN = mat2x2<f32>(-0.36237, 0.93203, -0.93203, -0.36237);

// The share of a distant light that reaches a point, on a surface whose own normal is given.
fn lunco_sunlit(first_layer: u32, end: u32, spread: f32, from_eye: vec3<f32>, surface_normal: vec3<f32>) -> f32 {
    let texels = lunco_map_texels();
    var layer = first_layer;
    var map_from_eye: mat3x4<f32>;
    var place = vec3<f32>(0.0);
    for (; layer < end; layer++) {
        map_from_eye = lunco_cascades[layer].map_from_eye;
        place = vec4<f32>(from_eye, 1.0) * map_from_eye;
        if all(abs(place.xy - 0.5) < vec2<f32>(0.5 - (LUNCO_PENUMBRA + 3.0) / texels)) && place.z >= 0.0 {
            break;
        }
    }
    if layer == end {
        return 1.0;
    }

    // In metres along the map's axes. The point is lifted off its surface by what one texel can hide.
    let size = lunco_cascades[layer].size;
    let texel = size.xy / texels;
    var normal = normalize((vec4<f32>(surface_normal, 0.0) * map_from_eye) * size);
    normal *= select(-1.0, 1.0, normal.z >= 0.0);
    let lift = 1.1 * dot(abs(normal.xy), texel) + 0.5 * min(texel.x, texel.y) + lunco_cascades[layer].slack;
    place += normal * lift / size;
    // Where the surface rises towards the light, a tap is compared higher up.
    let slope = -normal.xy / max(normal.z, 0.01) * size.xy / size.z;
    let roughly = 0.15 * length(slope) + 0.3 * min(size.x, size.y) / size.z;

    // The further away what blocks the light, the wider the penumbra. The loops' counts are not constants, since
    // a software rasteriser would run an unrolled loop whole even where it is not reached.
    var blockers = 0.0;
    var gaps = 0.0;
    var arm = vec2<f32>(1.0, 0.0);
    for (var n = 0u; n < select(0u, 9u, texels > 1.0); n++) {
        arm = select(-arm, LUNCO_TURN * arm, (n & 1u) == 1u);
        let offset = arm * sqrt(f32((n + 1u) >> 1u) / 4.0) * (LUNCO_PENUMBRA - 1.5) / texels;
        let depth = place.z + max(dot(slope, offset), 0.0) + roughly * length(offset);
        let gap = lunco_map_depths(place.xy + offset, layer) - depth;
        blockers += dot(vec4<f32>(gap > vec4<f32>(0.0)), vec4<f32>(1.0));
        gaps += dot(max(gap, vec4<f32>(0.0)), vec4<f32>(1.0));
    }
    let penumbra = gaps / max(blockers, 1.0) * size.z * tan(min(spread, 1.5));
    let radius = clamp(penumbra / texel, vec2<f32>(1.0), vec2<f32>(LUNCO_PENUMBRA)) / texels;
    var blocked = 0.0;
    for (var n = 0u; n < select(0u, 16u, blockers > 0.0); n++) {
        arm = select(-arm, LUNCO_TURN * arm, (n & 1u) == 0u);
        let offset = arm * sqrt(f32(n | 1u) / 16.0) * radius;
        let depth = place.z + max(dot(slope, offset), 0.0) + roughly * length(offset);
        blocked += 1.0 - lunco_map_lit(place.xy + offset, layer, depth);
    }
    return 1.0 - blocked / 16.0;
}
