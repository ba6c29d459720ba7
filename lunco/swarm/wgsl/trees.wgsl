// Finds what is near a box, in a tree of bounds that trees.py builds.

#import "solids.wgsl"

// Trees, triangles, corners and heights. colliders.py fills it.
var<storage, read> geometry: array<vec4<f32>>;

const NOTHING = 0xffffffffu;

// So few items are tried in turn.
const FEW = 8u;

fn leaves_for(count: u32) -> u32 {
    return select(2u << firstLeadingBit(count - 1u), 1u, count < 2u);
}

// The next item within `limit` of the box, or NOTHING, and the node to go on from. A walk starts at node 0.
//
// Node n has the children 2n and 2n + 1, so a walk needs no stack.
fn next_leaf(node: u32, tree: u32, count: u32, centre: vec3<f32>, extent: vec3<f32>, limit: f32) -> vec2<u32> {
    let leaves = leaves_for(count);
    var next = select(node, select(1u, leaves, count <= FEW), node == 0u);
    while next < leaves + count {
        let here = next;
        let outside = max(geometry[tree + 2u * here].xyz - centre, centre - geometry[tree + 2u * here + 1u].xyz);
        let near = length(max(outside - extent, vec3(0.0))) <= limit;
        next = (here + 1u) >> select(firstTrailingBit(here + 1u), 0u, count <= FEW);
        next = select(next, NOTHING, next == 1u);
        if near {
            if here >= leaves {
                return vec2(here - leaves, next);
            }
            next = 2u * here;
        }
    }
    return vec2(NOTHING);
}
