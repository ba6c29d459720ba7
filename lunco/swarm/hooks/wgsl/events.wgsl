// The events and the faults of a tick. log.py reads both buffers.

#import "../../wgsl/state.wgsl"

struct Event {
    body: u32,
    // Its place among all declared events, and its place among those that this body gave this prim in this tick.
    name: u32,
    turn: u32,
    kind: u32,
    payload: vec4<f32>,
}

// The bodies of one group under one hook or watch, each with a thread. A last row ends the table.
struct Span {
    thread: u32,
    body: u32,
    // A hook's seed for the group, or a watch's number.
    key: vec2<u32>,
    // Where the prim's words start in `ledger`, the number of its first event, and how many it declares.
    account: u32,
    first_name: u32,
    names: u32,
    // How many events a body may give. With 0, they are not even counted.
    most: u32,
}

// The first word counts the events that wanted a row. Then each prim has these, and a count for each of its events.
// A fault is the complement of the first body that had it.
var<storage, read_write> ledger: array<atomic<u32>>;
const NOT_FINITE = 0u;
const OVERWRITTEN = 1u;
const UNDECLARED = 2u;
const EXCESS = 3u;
const COUNTS = 4u;

var<storage, read_write> events: array<Event>;
var<storage, read> spans: array<Span>;

// What this thread works on, and how many events it has sent.
var<private> span: Span;
var<private> subject: u32;
var<private> sent: u32;
var<private> first_turn: u32;

// Gives the number of bodies in the thread's group, or 0 if it has no body.
fn take_up(own: u32) -> u32 {
    var low = 0u;
    var high = arrayLength(&spans) - 1u;
    if own >= spans[high].thread {
        return 0u;
    }
    while high - low > 1u {
        let middle = (low + high) / 2u;
        let below = own < spans[middle].thread;
        low = select(middle, low, below);
        high = select(high, middle, below);
    }
    span = spans[low];
    subject = span.body + (own - span.thread);
    return spans[high].thread - span.thread;
}

fn fault(which: u32) {
    atomicMax(&ledger[span.account + which], ~subject);
}

fn all_finite(v: vec4<f32>) -> bool {
    return is_finite(v.xyz) && is_finite(v.www);
}

fn send(name: u32, kind: u32, payload: vec4<f32>) {
    if name >= span.names {
        fault(UNDECLARED);
    } else if !all_finite(payload) {
        fault(NOT_FINITE);
    } else if span.most != 0u {
        atomicAdd(&ledger[span.account + COUNTS + name], 1u);
        if sent == span.most {
            atomicAdd(&ledger[span.account + EXCESS], 1u);
            return;
        }
        let row = atomicAdd(&ledger[0], 1u);
        if row < arrayLength(&events) {
            events[row] = Event(subject, span.first_name + name, first_turn + sent, kind, payload);
        }
        sent += 1u;
    }
}
