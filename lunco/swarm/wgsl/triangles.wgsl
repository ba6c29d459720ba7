// A collider as one body sees it, and the walk through its triangles.

#import "trees.wgsl"

// After the shapes of bodies, in the order of colliders.py.
const CYLINDER = 3u;
const CONE = 4u;
const ELLIPSOID = 5u;
const HULL = 6u;
const MESH = 7u;
const HEIGHTFIELD = 8u;
const PLANE = 9u;

struct Obstacle {
    shape: u32,
    size: vec3<f32>,
    // In `geometry`: the start of its tree and the number of its triangles, then the same of a hull's corners.
    // A heightfield has the start of its cells, and their number along x and along y.
    parts: vec4<u32>,
    // The body's centre and axes in the collider's frame.
    centre: vec3<f32>,
    axes: mat3x3<f32>,
}

// A body, a collider and the plane that parts them. All is in the body's frame.
struct Closest {
    // Towards the body.
    normal: vec3<f32>,
    // On the body's surface. w is the gap.
    point: vec4<f32>,
}

fn is_heightfield(obstacle: Obstacle) -> bool {
    return #{HEIGHTFIELDS} && obstacle.shape == HEIGHTFIELD;
}

fn seen_by_body(obstacle: Obstacle, a: vec3<f32>, b: vec3<f32>, c: vec3<f32>) -> mat3x3<f32> {
    let corners = mat3x3(a - obstacle.centre, b - obstacle.centre, c - obstacle.centre);
#if ROUND == true
    return corners;
#else
    return transpose(obstacle.axes) * corners;
#endif
}

fn normal_of(triangle: mat3x3<f32>) -> vec3<f32> {
    let across = cross(triangle[1] - triangle[0], triangle[2] - triangle[0]);
    return across / max(length(across), 1e-18);
}

// Its triangles follow its tree.
fn triangle_of(obstacle: Obstacle, number: u32) -> mat3x3<f32> {
    let at = obstacle.parts.x + 4u * leaves_for(obstacle.parts.y) + 3u * number;
    return seen_by_body(obstacle, geometry[at].xyz, geometry[at + 1u].xyz, geometry[at + 2u].xyz);
}

// Where a point lies in a heightfield, in cells.
fn grid_place(field: Obstacle, point: vec2<f32>) -> vec2<f32> {
    return (point + field.size.xy) * (0.5 * vec2<f32>(field.parts.yz) / field.size.xy);
}

fn cell_at(field: Obstacle, point: vec2<f32>) -> vec2<u32> {
    return vec2<u32>(clamp(grid_place(field, point), vec2(0.0), vec2<f32>(field.parts.yz - 1u)));
}

// Anticlockwise from its lowest x and y.
fn heights_of(field: Obstacle, cell: vec2<u32>) -> vec4<f32> {
    return geometry[field.parts.x + cell.y * field.parts.y + cell.x];
}

// A cell's diagonal runs from its first corner. The `upper` half is that of greater y.
fn half_cell(field: Obstacle, cell: vec2<u32>, heights: vec4<f32>, upper: bool) -> mat3x3<f32> {
    let pitch = 2.0 * field.size.xy / vec2<f32>(field.parts.yz);
    let low = vec2<f32>(cell) * pitch - field.size.xy;
    let high = vec2<f32>(cell + 1u) * pitch - field.size.xy;
    let across = vec3(high, heights.z);
    let second = select(vec3(high.x, low.y, heights.y), across, upper);
    return seen_by_body(field, vec3(low, heights.x), second, select(across, vec3(low.x, high.y, heights.w), upper));
}

struct Tour {
    next: u32,
    triangle: mat3x3<f32>,
}

// Steps to the next triangle that may be within `limit` of a core. False if there is none.
fn next_triangle(tour: ptr<function, Tour>, obstacle: Obstacle, core: vec3<f32>, limit: f32) -> bool {
    let extent = abs(obstacle.axes[0]) * core.x + abs(obstacle.axes[1]) * core.y + abs(obstacle.axes[2]) * core.z;
    if is_heightfield(obstacle) {
        let first = cell_at(obstacle, obstacle.centre.xy - extent.xy - limit);
        let span = cell_at(obstacle, obstacle.centre.xy + extent.xy + limit) - first + 1u;
        while (*tour).next < 2u * span.x * span.y {
            let number = (*tour).next;
            let cell = first + vec2(number / 2u % span.x, number / 2u / span.x);
            let heights = heights_of(obstacle, cell);
            if any(heights >= vec4(obstacle.centre.z - extent.z - limit)) {
                *tour = Tour(number + 1u, half_cell(obstacle, cell, heights, (number & 1u) == 1u));
                return true;
            }
            (*tour).next += 2u;
        }
    } else if #{MESHES} || #{CONVEXES} || #{CYLINDERS} {
        let leaf = next_leaf((*tour).next, obstacle.parts.x, obstacle.parts.y, obstacle.centre, extent, limit);
        if leaf.x != NOTHING {
            *tour = Tour(leaf.y, triangle_of(obstacle, leaf.x));
            return true;
        }
    }
    return false;
}
