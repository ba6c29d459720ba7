// The bodies' state, which every kernel shares. layout.py packs and unpacks the same.

#import "rotations.wgsl"

// Threads in a workgroup.
const WIDTH = 64u;

// Solvers.
const NO_COLLISION = 2u;
const CUSTOM = 3u;
const SPACE = 4u;

struct Settings {
    // m/s², and the seconds in a substep.
    gravity: vec3<f32>,
    h: f32,
    // In the world, in m. Positions are counted from it, in whole quanta of so many m.
    origin: vec3<f32>,
    quantum: f32,
    count: u32,
    substeps: u32,
    // How many pairs a body may keep.
    room: u32,
    oversized: u32,
    // A cell's side in units of 1024 quanta, the number of buckets, and how far y and z move a cell among them.
    cell: u32,
    buckets: u32,
    strides: vec2<u32>,
    // m. A pair is kept if its gap is less.
    skin: f32,
    // m/s: under which an impact gives no bounce, and a body is at rest. The last is 0 if none may fall asleep.
    slowest_blow: f32,
    rest_speed: f32,
    sleep_speed: f32,
    // N·s in a unit of `reactions`, and how many copies of each owner's share out the traffic.
    impulse_unit: f32,
    replicas: u32,
    // How many bodies `crowded` can list, and how many fields there are.
    crowded_room: u32,
    fields: u32,
    // 1 if the bodies in the grid differ much in size.
    uneven: u32,
}

// For a scale of 1.
struct Kind {
    // Half extents, and the radius of the ball around it.
    size: vec4<f32>,
    // The inverses of the moments of inertia and of the mass.
    mobility: vec4<f32>,
    // Static and dynamic friction, restitution and rolling friction. x is negative if it has no material.
    material: vec4<f32>,
    // The gravity scale, the space solver's GM, and what is left of velocity and of spin after a substep.
    forces: vec4<f32>,
    // The shape, the solver, the bit of its filter class, and the bits of the classes that it meets.
    ids: vec4<u32>,
    // Its place in `Control.overlaps`; for an oversized body, 1 + its place in `oversized`; and its group.
    links: vec4<u32>,
}

struct Control {
    // Substeps begun since time 0. What one thread alone writes is not atomic, so that a GPU reads it from its cache.
    substep: u32,
    // Whether the pairs must be found again, and whether this substep does so.
    stale: atomic<u32>,
    building: u32,
    // Bodies with more neighbours than room for them.
    crowded: atomic<u32>,
    // Bodies that have left the range of positions.
    escaped: atomic<u32>,
    // The complement of the first body that is not finite, and of the first that was struck too hard. 0 for none.
    broken: atomic<u32>,
    struck: atomic<u32>,
    // The length of `supported`.
    supported: atomic<u32>,
    // From here on, it is cleared at each tick.
    fallback_tests: atomic<u32>,
    rebuilds: atomic<u32>,
    too_fast: atomic<u32>,
    spare: u32,
    // The bits of a positive f32, which sort as it does.
    overlaps: array<atomic<u32>>,
}

var<uniform> settings: Settings;
var<storage, read> kinds: array<Kind>;
var<storage, read_write> control: Control;
// A coordinate has 42 bits, and the origin is half way. xyz are the low 32 of each, and w has the high 10 of each.
var<storage, read_write> places: array<vec4<u32>>;
// Velocity, and scale.
var<storage, read_write> motions: array<vec4<f32>>;
// The bits of the spin, and the flags.
var<storage, read_write> spins: array<vec4<u32>>;
var<storage, read_write> quats: array<vec4<f32>>;
// What only a body's own thread needs.
var<storage, read_write> notes: array<u32>;

// In the flags. Between the kind and these lie the codes of how many pairs press on it, and how many strike it.
const KIND = 0xfffffu;
const ASLEEP = 0x20000000u;
const COLLIDES = 0x40000000u;
const ALIVE = 0x80000000u;

// In a note: the way gone since its pairs were found, out of half the skin; how far it is from all colliders at least;
// how many pairs it keeps; and its ticks at rest.
const TRAVEL = 0xfffu;
const CLEARANCE = 0xff000u;
const CLEARANCE_SHIFT = 12u;
const PAIRS = 0xf00000u;
const PAIRS_SHIFT = 20u;
const REST = 0x1f000000u;
const REST_SHIFT = 24u;
const CROWDED = 0x20000000u;
const TOUCHING = 0x40000000u;
// It has been asleep from the start, and feels no gravity until it is woken.
const PARKED = 0x80000000u;
const MOST_PAIRS = 8u;

const HIGH_SHIFTS = vec3(0u, 10u, 20u);
const WORD = 4294967296.0;

fn thread(id: vec3<u32>) -> u32 {
    return id.x + id.y * 32768u * WIDTH;
}

fn high_bits(place: vec4<u32>) -> vec3<u32> {
    return (place.www >> HIGH_SHIFTS) & vec3(1023u);
}

// From the origin, in m. Far from it this is coarse, and the difference of two places is not.
fn position_of(place: vec4<u32>) -> vec3<f32> {
    let words = vec3<i32>(high_bits(place) + (place.xyz >> vec3(31u))) - 512;
    return (vec3<f32>(words) * WORD + vec3<f32>(bitcast<vec3<i32>>(place.xyz))) * settings.quantum;
}

// A place moved by some metres, rounded up where the fraction of a quantum is over 1 - `dither`.
// If that leaves the range, w is all ones.
fn moved(place: vec4<u32>, way: vec3<f32>, dither: f32) -> vec4<u32> {
    let quanta = way / settings.quantum;
    let words = clamp(round(quanta / WORD), vec3(-2048.0), vec3(2048.0));
    let rest = quanta - words * WORD;
    let whole = floor(rest);
    let step = vec3<i32>(whole) + vec3<i32>(rest - whole + dither >= vec3(1.0));
    let low = place.xyz + bitcast<vec3<u32>>(step);
    let high = bitcast<vec3<u32>>(vec3<i32>(high_bits(place)) + vec3<i32>(words) + vec3<i32>(low < place.xyz) + (step >> vec3(31u)));
    return vec4(low, select(high.x | (high.y << 10u) | (high.z << 20u), 0xffffffffu, any(high > vec3(1023u))));
}

fn is_finite(v: vec3<f32>) -> bool {
    return all((bitcast<vec3<u32>>(v) & vec3(0x7f800000u)) != vec3(0x7f800000u));
}

fn find_pairs_again() {
    atomicStore(&control.stale, 1u);
}

// For a kernel that has changed a body between substeps, after it has written `spins`. It wakes the body, and if that
// was moved, turned, made alive or removed, has its neighbours and colliders found anew.
fn disturb(index: u32, displaced: bool) {
    spins[index].w &= ~ASLEEP;
    notes[index] &= ~(REST | PARKED | select(0u, CLEARANCE, displaced));
    if displaced && (spins[index].w & COLLIDES) != 0u {
        find_pairs_again();
    }
}
