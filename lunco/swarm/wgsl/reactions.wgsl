// What the bodies do to the owners of colliders in a tick. It is added up in integers, so no order changes a bit.

#import "state.wgsl"

// For each owner and replica, 16 words: impulse and moment about its origin as 64-bit integers, and its contacts.
var<storage, read_write> reactions: array<atomic<u32>>;

const IMPULSE = 0u;
const MOMENT = 6u;
const CONTACTS = 12u;

fn reactions_of(owner: u32, body: u32) -> u32 {
    return 16u * (owner * settings.replicas + ((body / 32u) & (settings.replicas - 1u)));
}

fn count_contact(owner: u32, body: u32) {
    atomicAdd(&reactions[reactions_of(owner, body) + CONTACTS], 1u);
}

fn add_wide(at: u32, low: u32, high: u32) {
    if (low | high) != 0u {
        let carried = high + u32(atomicAdd(&reactions[at], low) + low < low);
        if carried != 0u {
            atomicAdd(&reactions[at + 1u], carried);
        }
    }
}

// `part` is IMPULSE or MOMENT.
fn add_reaction(owner: u32, body: u32, part: u32, amounts: vec3<f32>) {
    let units = round(abs(amounts) / settings.impulse_unit);
    let words = floor(units / WORD);
    var low = vec3<u32>(units - words * WORD);
    var high = vec3<u32>(words);
    high = select(high, ~high + vec3<u32>(low == vec3(0u)), amounts < vec3(0.0));
    low = select(low, vec3(0u) - low, amounts < vec3(0.0));
#if SUBGROUPS == true
    // A whole bed presses on one owner, whose atomics take turns. So a subgroup's first thread adds for all that have
    // its owner, if their amounts are so small that 128 of them fit in a word.
    let small = all(units < vec3(16777216.0));
    let first = subgroupBroadcastFirst(vec3(owner, body, u32(small)));
    // No `&&`, which may branch. The same threads must be active in both subgroup calls.
    let joins = small & (first.z != 0u) & (first.x == owner);
    let total = subgroupAdd(bitcast<vec3<i32>>(low) * i32(joins)) * i32(first.y == body);
    low = select(low, bitcast<vec3<u32>>(total), joins);
    high = select(high, bitcast<vec3<u32>>(total >> vec3(31u)), joins);
#endif
    let at = reactions_of(owner, body) + part;
    add_wide(at, low.x, high.x);
    add_wide(at + 2u, low.y, high.y);
    add_wide(at + 4u, low.z, high.z);
}
