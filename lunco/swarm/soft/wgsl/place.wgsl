// Hands a soft body's points to the renderer.

#import "rows.wgsl"

// What positions are counted from, as a node has it.
struct Eye {
    steps: vec3<i32>,
    rest: vec3<f32>,
}

var<uniform> eye: Eye;
// The node at each of the mesh's points.
var<storage, read> shown: array<u32>;
var<storage, read_write> placements: array<mat3x4<f32>>;

@compute @workgroup_size(GROUP)
fn place(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < settings.shown {
        let node = nodes[shown[id.x]];
        let position = vec3<f32>(node.steps - eye.steps) * STEP + (node.rest - eye.rest);
        placements[id.x] = mat3x4(vec4(position, 1.0), vec4(0.0, 0.0, 0.0, 1.0), vec4(1.0, 1.0, 1.0, 0.0));
    }
}
