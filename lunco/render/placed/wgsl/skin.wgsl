// Makes a mesh's vertices from its points. skins.py chains the kernels, each from one buffer into the next.

struct Term {
    source: u32,
    weight: f32,
}

// VERTICES of materials.py.
struct Vertex {
    position: array<f32, 3>,
    normal: array<f32, 3>,
    rest: array<f32, 6>,
}

// A row vector times this takes a point from the rows' origin to the mesh's own frame.
var<storage, read> to_local: mat3x4<f32>;
// For each output, where its terms start, and then where the last one's end.
var<storage, read> starts: array<u32>;
var<storage, read> terms: array<Term>;
var<storage, read> points: array<vec4<f32>>;
var<storage, read> normals: array<vec4<f32>>;
var<storage, read_write> sums: array<vec4<f32>>;
var<storage, read_write> vertices: array<Vertex>;

fn thread(id: vec3<u32>, groups: vec3<u32>) -> u32 {
    return id.x + id.y * groups.x * 64u;
}

fn point(term: u32) -> vec3<f32> {
    return points[terms[term].source].xyz;
}

@compute @workgroup_size(64)
fn weigh(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let n = thread(id, groups);
    if n < arrayLength(&sums) {
        var sum = vec3(0.0);
        for (var term = starts[n]; term < starts[n + 1u]; term++) {
            sum += terms[term].weight * point(term);
        }
        sums[n] = vec4(sum, 0.0);
    }
}

// Twice the area vector of each triangle, in the mesh's own frame. Its terms are its three corners.
@compute @workgroup_size(64)
fn areas(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let n = thread(id, groups);
    if n < arrayLength(&sums) {
        let first = vec4(point(3u * n + 1u) - point(3u * n), 0.0) * to_local;
        let second = vec4(point(3u * n + 2u) - point(3u * n), 0.0) * to_local;
        sums[n] = vec4(cross(first, second), 0.0);
    }
}

// The terms of a vertex are its point and its normal.
@compute @workgroup_size(64)
fn assemble(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let n = thread(id, groups);
    if n < arrayLength(&vertices) {
        let position = vec4(point(2u * n), 1.0) * to_local;
        let sum = normals[terms[2u * n + 1u].source].xyz;
        let normal = sum / max(length(sum), 1e-30);
        vertices[n].position = array<f32, 3>(position.x, position.y, position.z);
        vertices[n].normal = array<f32, 3>(normal.x, normal.y, normal.z);
    }
}
