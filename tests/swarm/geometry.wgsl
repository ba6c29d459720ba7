// Runs the collision geometry on a list of cases.

#import "../../lunco/swarm/wgsl/colliders.wgsl"

struct Case {
    // w is the shape.
    size: vec4<f32>,
    quat: vec4<f32>,
    // w is the reach.
    position: vec4<f32>,
    // The second body of a pair, which stands at the origin.
    other_size: vec4<f32>,
    other_quat: vec4<f32>,
}

struct Found {
    // w is the number of points.
    normal: vec4<f32>,
    points: array<vec4<f32>, 4>,
    // The owner, and the static friction.
    source: vec4<f32>,
}

const MOST = 12u;
const SECONDS = 0.01;

var<storage, read> cases: array<Case>;
var<storage, read_write> results: array<Found>;

fn solid_from(size: vec4<f32>, quat: vec4<f32>) -> Solid {
    return Solid(u32(size.w), size.xyz, axes_of(quat));
}

fn report(at: u32, touch: Touch) {
    var manifold = touch.manifold;
    results[at].normal = vec4(manifold.normal, f32(manifold.count));
    results[at].source = vec4(f32(touch.owner), touch.material.x, 0.0, 0.0);
    for (var point = 0u; point < manifold.count; point++) {
        results[at].points[point] = manifold.points[point];
    }
}

@compute @workgroup_size(8)
fn pairs(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&cases) {
        let given = cases[id.x];
        let first = solid_from(given.size, given.quat);
        let second = solid_from(given.other_size, given.other_quat);
        report(id.x * MOST, Touch(meet(first, second, -given.position.xyz, given.position.w), vec4(0.0), 0u));
    }
}

@compute @workgroup_size(8)
fn touches(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&cases) {
        let given = cases[id.x];
        let solid = solid_from(given.size, given.quat);
        let radius = length(core_of(solid)) + skin_of(solid);
        var search: Search;
        for (var number = 0u; number < MOST; number++) {
            let touch = next_touch(&search, solid, given.position.xyz, radius, given.position.w, SECONDS, 1u);
            report(id.x * MOST + number, touch);
            if touch.manifold.count == 0u {
                break;
            }
        }
    }
}
