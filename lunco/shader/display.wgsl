// Stands in for a shader that needs an import which lunco lacks.
#import lunco::pbr_lit::lit

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) front: bool) -> @location(0) vec4<f32> {
    return lit(in, front, in.color.rgb, 0.5, 0.0, vec3<f32>(0.0));
}
