// The constraints of triangles, with CLOTH, or of tetrahedra. A triangle is one whose third axis has no length.
//
// Each constraint is one part of Green's strain. The parts are those that an isotropic material keeps apart, so each
// has a compliance of its own: 1 / (modulus × volume). Multipliers are kept as stresses from one substep to the next.

#import "rows.wgsl"

struct Element {
    corners: vec4<u32>,
    // A column for each corner but the first: the slope of its share, along the element's own axes at rest.
    slopes: mat3x3<f32>,
    volume: f32,
}

// The second and the first Piola-Kirchhoff stress.
struct Stress {
    own: mat3x3<f32>,
    world: mat3x3<f32>,
}

var<uniform> span: Span;
var<storage, read> elements: array<Element>;
// The elements of each patch. They are sorted by colour, and those of one colour share no node.
var<storage, read> patches: array<Span>;
var<storage, read_write> stresses: array<Stress>;
// Of each element: its largest strain, and its volume.
var<storage, read_write> measures: array<vec2<f32>>;

const HALF_ROOT = 0.70710678;

// An element's solve, as it goes from one constraint to the next.
struct Solving {
    deformation: mat3x3<f32>,
    elastic: mat3x3<f32>,
    // The rate of deformation that a substep of unit stress takes away.
    give: mat3x3<f32>,
    rate: mat3x3<f32>,
    stress: mat3x3<f32>,
}

fn symmetric(diagonal: vec3<f32>, xy: f32, yz: f32, zx: f32) -> mat3x3<f32> {
    return mat3x3(vec3(diagonal.x, xy, zx), vec3(xy, diagonal.y, yz), vec3(zx, yz, diagonal.z));
}

fn diagonal(along: vec3<f32>) -> mat3x3<f32> {
    return symmetric(along, 0.0, 0.0, 0.0);
}

fn inner(a: mat3x3<f32>, b: mat3x3<f32>) -> f32 {
    return dot(a[0], b[0]) + dot(a[1], b[1]) + dot(a[2], b[2]);
}

fn outer_square(a: vec3<f32>) -> mat3x3<f32> {
    return mat3x3(a * a.x, a * a.y, a * a.z);
}

fn side(first: u32, second: u32) -> vec3<f32> {
    return vec3<f32>(nodes[second].steps - nodes[first].steps) * STEP + (nodes[second].rest - nodes[first].rest);
}

fn sides_of(corners: vec4<u32>) -> mat3x3<f32> {
#if CLOTH == true
    return mat3x3(side(corners.x, corners.y), side(corners.x, corners.z), vec3(0.0));
#else
    return mat3x3(side(corners.x, corners.y), side(corners.x, corners.z), side(corners.x, corners.w));
#endif
}

fn cofactors(m: mat3x3<f32>) -> mat3x3<f32> {
    return mat3x3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
}

#if CLOTH == true
// St Venant-Kirchhoff, in plane stress.
fn elastic_stress(deformation: mat3x3<f32>) -> mat3x3<f32> {
    let plane = diagonal(vec3(1.0, 1.0, 0.0));
    let strain = 0.5 * (transpose(deformation) * deformation - plane);
    return settings.shear * strain + 0.5 * (settings.bulk - settings.shear) * inner(strain, plane) * plane;
}
#else
// Of the neo-Hookean energy μ (tr FᵀF - 3) / 2 - μ (J - 1) + (λ + μ) (J - 1)² / 2.
fn elastic_stress(deformation: mat3x3<f32>) -> mat3x3<f32> {
    let mu = 0.5 * settings.shear;
    let lambda = (settings.bulk - settings.shear) / 3.0;
    let areas = cofactors(deformation);
    let swell = dot(deformation[0], areas[0]);
    return diagonal(vec3(mu)) + ((lambda + mu) * (swell - 1.0) - mu) / swell * (transpose(areas) * areas);
}
#endif

// One XPBD update, with damping, of the constraint on a part of the strain.
fn relax(it: ptr<function, Solving>, part: mat3x3<f32>, modulus: f32) {
    let gradient = (*it).deformation * part;
    let response = gradient * (*it).give;
    let viscosity = modulus * (settings.substep + settings.damping);
    let lacking = inner((*it).elastic - (*it).stress, part) + viscosity * inner(gradient, (*it).rate);
    let change = lacking / (1.0 + viscosity * inner(gradient, response));
    (*it).stress += change * part;
    (*it).rate -= change * response;
}

// `force` is an element's on the node, of which `more` is not in its velocity yet.
fn load(node: u32, force: vec3<f32>, more: vec3<f32>) {
    nodes[node].pull += force;
    nodes[node].velocity += settings.substep * nodes[node].inverse_mass * more;
}

fn solve_element(number: u32) {
    let element = elements[number];
    let at = element.corners;
    let slopes = element.slopes;
    let before = stresses[number];
    let base = nodes[at.x].velocity;
    var moving = mat3x3(nodes[at.y].velocity - base, nodes[at.z].velocity - base, vec3(0.0));
    var give = nodes[at.x].inverse_mass * outer_square(slopes * vec3(1.0));
    give += nodes[at.y].inverse_mass * outer_square(slopes[0]) + nodes[at.z].inverse_mass * outer_square(slopes[1]);
#if CLOTH == false
    moving[2] = nodes[at.w].velocity - base;
    give += nodes[at.w].inverse_mass * outer_square(slopes[2]);
#endif

    var it: Solving;
    it.deformation = sides_of(at) * transpose(slopes);
    it.elastic = elastic_stress(it.deformation);
    it.give = settings.substep * element.volume * give;
    it.stress = before.own;
    // The prediction has the last stress in it, which has since turned with the element.
    it.rate = moving * transpose(slopes) - (it.deformation * before.own - before.world) * it.give;

    relax(&it, symmetric(vec3(0.0), HALF_ROOT, 0.0, 0.0), settings.shear);
    relax(&it, diagonal(vec3(HALF_ROOT, -HALF_ROOT, 0.0)), settings.shear);
#if CLOTH == true
    relax(&it, diagonal(vec3(HALF_ROOT, HALF_ROOT, 0.0)), settings.bulk);
#else
    relax(&it, symmetric(vec3(0.0), 0.0, HALF_ROOT, 0.0), settings.shear);
    relax(&it, symmetric(vec3(0.0), 0.0, 0.0, HALF_ROOT), settings.shear);
    relax(&it, diagonal(vec3(1.0, 1.0, -2.0) * 0.40824829), settings.shear);
    relax(&it, diagonal(vec3(0.57735027)), settings.bulk);
#endif

    let world = it.deformation * it.stress;
    stresses[number] = Stress(it.stress, world);
    let forces = -element.volume * (world * slopes);
    let more = -element.volume * ((world - before.world) * slopes);
    load(at.x, forces * vec3(-1.0), more * vec3(-1.0));
    load(at.y, forces[0], more[0]);
    load(at.z, forces[1], more[1]);
#if CLOTH == false
    load(at.w, forces[2], more[2]);
#endif
}

// The patches of one colour.
@compute @workgroup_size(GROUP)
fn solve(@builtin(global_invocation_id) id: vec3<u32>) {
    if span.first + id.x < span.end {
        let own = patches[span.first + id.x];
        for (var number = own.first; number < own.end; number++) {
            solve_element(number);
        }
    }
}

fn edge_strain(now: mat3x3<f32>, was: mat3x3<f32>, edge: vec3<f32>) -> f32 {
    return abs(length(now * edge) / length(was * edge) - 1.0);
}

@compute @workgroup_size(GROUP)
fn measure(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= settings.elements {
        return;
    }
    let element = elements[id.x];
    let sides = sides_of(element.corners);
#if CLOTH == true
    let deformation = sides * transpose(element.slopes);
    let metric = transpose(deformation) * deformation;
    let largest = 0.5 * (metric[0].x + metric[1].y) + length(vec2(0.5 * (metric[0].x - metric[1].y), metric[0].y));
    measures[id.x] = vec2(max(sqrt(largest) - 1.0, 0.0), element.volume);
#else
    let was = 6.0 * element.volume * cofactors(element.slopes);
    var strain = 0.0;
    for (var n = 0u; n < 3u; n++) {
        let corner = vec3<f32>(vec3(0u, 1u, 2u) == vec3(n));
        strain = max(strain, max(edge_strain(sides, was, corner), edge_strain(sides, was, corner - corner.yzx)));
    }
    measures[id.x] = vec2(strain, determinant(sides) / 6.0);
#endif
}
