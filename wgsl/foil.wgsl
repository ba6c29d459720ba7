// A crinkled blanket of insulation: gold by default, silver or black with another colour.
#import lunco::frames::{bumped, gprim_frame}
#import lunco::noise::{cell_hash4, cellular, gnoise, pixel_width, resolved}
#import lunco::pbr_lit::lit_n

//!@ui      color     color  "Colour"
//!@default color     0.85, 0.47, 0.09
//!@ui      crinkle   0 2    "Depth of the creases"
//!@default crinkle   1
//!@ui      size      0.02 2 "Size of the largest creases in m"
//!@default size      0.3
//!@ui      roughness 0.05 1 "Roughness"
//!@default roughness 0.33
struct Material {
    color: vec3<f32>,
    crinkle: f32,
    size: f32,
    roughness: f32,
}

// A turn about a skew axis, so that no two layers of creases line up.
const SKEW = mat3x3<f32>(0.36, 0.48, -0.8, -0.8, 0.6, 0.0, 0.48, 0.64, 0.6);

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    let frame = gprim_frame(in);
    var point = frame.point / max(material.size, 1e-3);
    var width = pixel_width(in.from_eye) / max(material.size, 1e-3);
    var gradient = vec3<f32>(0.0);
    var variance = pow(material.roughness, 4.0);
    var steepness = 0.2 * material.crinkle;
    // The sheet billows, and that bends its creases.
    let billow = gnoise(point);
    gradient += resolved(width) * 1.1 * steepness * billow.xyz;
    point += 0.35 * billow.w + 0.3 * point.yzx;
    for (var layer = 0; layer < 2; layer++) {
        // Long, flat facets, each with a tilt of its own. They meet in creases a pixel wide.
        let facet = cellular(point * vec3<f32>(2.0, 0.45, 1.6));
        let shown = resolved(3.0 * width);
        let tilt = 2.0 * cell_hash4(facet.cell + 1000).xyz - 1.0;
        gradient += shown * steepness * saturate((facet.second - facet.nearest) / (2.0 * width + 1e-4)) * tilt;
        // Facets too small to see still scatter the light.
        variance += 0.6 * (1.0 - shown * shown) * steepness * steepness;
        point = 2.2 * (SKEW * point);
        width *= 2.2;
        steepness *= 0.55;
    }
    let normal = bumped(normalize(in.world_normal), frame.axes * gradient);
    return lit_n(in, front, normal, material.color, pow(variance, 0.25), 0.9, vec3<f32>(0.0));
}
