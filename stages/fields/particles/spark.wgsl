// Gold near the origin, and blue far from it.
#import lunco::ramps::oklch

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let far = saturate((length(in.world_position.xyz) - 1.0) / 3.0);
    return vec4(mix(0.9, 0.75, far) * oklch(mix(0.8, 0.68, far), 0.15, mix(430.0, 245.0, far)), 1.0);
}
