// What hot ground adds to the picture. Crumbs that stand out run hotter than the mean, and hollows cooler.

#import lunco::noise::gnoise2
#import lunco::ramps::incandescence
#import lunco::texels::load_bilinear

var heat: texture_2d<f32>;

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let crumbs = 0.05 * gnoise2(110.0 * in.uv, 1).z + 0.06 * gnoise2(420.0 * in.uv, 2).z;
    return vec4(1.5 * incandescence(load_bilinear(heat, in.uv).r * (1.0 + crumbs)), 1.0);
}
