// Moves a soft body's nodes, and keeps them out of static colliders.

#import "../../wgsl/colliders.wgsl"
#import "rows.wgsl"

const FINISH = 0u;
const PLAIN_FRICTION = 0.5;
// In m/s, at which a node leaves a collider that it lies in. It keeps none of that speed.
const ESCAPE = 0.5;

var<uniform> span: Span;

struct Stopped {
    velocity: vec3<f32>,
    escape: vec3<f32>,
}

// The mean of the two sides. One with no material takes the other's.
fn friction_against(material: vec4<f32>) -> f32 {
    if material.x < 0.0 {
        return select(settings.friction, PLAIN_FRICTION, settings.friction < 0.0);
    }
    return select(0.5 * (settings.friction + material.y), material.y, settings.friction < 0.0);
}

// What contacts leave of a velocity: a node may close each gap in this substep, and no more.
fn stopped(position: vec3<f32>, velocity: vec3<f32>) -> Stopped {
    let h = settings.substep;
    let ball = Solid(SPHERE, vec3(settings.clearance), mat3x3(vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0), vec3(0.0, 0.0, 1.0)));
    // Gaps this small are rounding.
    let slack = 2e-7 * (1.0 + length(position));
    var found = Stopped(velocity, vec3(0.0));
    var search: Search;
    loop {
        let touch = next_touch(&search, ball, position, settings.clearance, h * length(velocity) + slack, 0.0, 1u);
        if touch.manifold.count == 0u {
            break;
        }
        let normal = touch.manifold.normal;
        let gap = touch.manifold.points[0].w;
        found.escape += normal * clamp(-gap - slack - dot(found.escape, normal), 0.0, ESCAPE * h);
        let outward = dot(found.velocity, normal);
        let push = -outward - max(gap - slack, 0.0) / h;
        if push > 0.0 {
            let sliding = found.velocity - outward * normal;
            let braked = min(1.0, friction_against(touch.material) * push / max(length(sliding), 1e-20));
            found.velocity += push * normal - braked * sliding;
        }
    }
    return found;
}

// Its first half finishes a substep. Its second predicts the next one's velocity, from the forces of the last.
@compute @workgroup_size(GROUP)
fn move_nodes(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= settings.nodes {
        return;
    }
    var node = nodes[id.x];
    for (var part = span.first; part < span.end; part++) {
        var free = node.velocity - node.hold;
        if part != FINISH {
            free = node.velocity - settings.slowing * node.velocity;
            free += settings.substep * (settings.gravity + node.inverse_mass * node.pull);
            node.pull = vec3(0.0);
        }
        if node.inverse_mass == 0.0 {
            continue;
        }
        let met = stopped(vec3<f32>(node.steps) * STEP + node.rest, free);
        node.velocity = met.velocity;
        node.hold = met.velocity - free;
        if part == FINISH {
            node.rest += settings.substep * met.velocity + met.escape;
            let whole = round(node.rest / STEP);
            node.steps += vec3<i32>(whole);
            node.rest -= whole * STEP;
        }
    }
    nodes[id.x] = node;
}
