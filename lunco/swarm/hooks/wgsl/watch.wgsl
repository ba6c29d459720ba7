// All watch rules in one pass, with a thread for each rule and body. rules.py lists quantities, modes and payloads.

#import "events.wgsl"

struct Rule {
    // Points, and bounds on a position, are counted from `settings.origin`.
    centre: vec3<f32>,
    quantity: u32,
    bounds: vec2<f32>,
    mode: u32,
    payload: u32,
}

const ON_EXIT = 1u;
const WHILE_TRUE = 2u;
const ONCE = 3u;

var<storage, read> rules: array<Rule>;
var<storage, read> customs: array<vec4<f32>>;
// For each thread: whether its rule held at the last tick, or with ONCE, at any.
var<storage, read_write> latches: array<u32>;

// Four numbers: of a kind of payload, or for a quantity to pick one from.
fn reading(kind: u32, flags: vec4<u32>, origin: vec3<f32>) -> vec4<f32> {
    let asleep = (flags.w & ASLEEP) != 0u;
    switch kind {
        case 1u: {
            let position = position_of(places[subject]) + origin;
            return vec4(position, length(position));
        }
        case 2u, 3u: {
            let motion = select(select(bitcast<vec3<f32>>(flags.xyz), motions[subject].xyz, kind == 2u), vec3(0.0), asleep);
            return vec4(motion, length(motion));
        }
        case 4u: {
            let note = notes[subject];
            return vec4(f32((note & TOUCHING) != 0u), f32(asleep), f32((note & REST) >> REST_SHIFT), 0.0);
        }
        case 5u: {
            return customs[subject];
        }
        default: {
            return vec4(0.0);
        }
    }
}

@compute @workgroup_size(WIDTH)
fn watch(@builtin(global_invocation_id) id: vec3<u32>) {
    let own = thread(id);
    if take_up(own) == 0u || spins[subject].w < ALIVE {
        return;
    }
    let flags = spins[subject];
    let rule = rules[span.key.x];
    let value = reading(rule.quantity / 4u, flags, -rule.centre)[rule.quantity % 4u];
    let holds = rule.bounds.x <= value && value <= rule.bounds.y;
    let held = latches[own] != 0u;
    if holds != held && !(held && rule.mode == ONCE) {
        latches[own] = u32(holds);
    }
    if select(holds && (!held || rule.mode == WHILE_TRUE), held && !holds, rule.mode == ON_EXIT) {
        send(0u, rule.payload, reading(rule.payload, flags, settings.origin));
    }
}
