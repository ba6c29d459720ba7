// Adds a pair's impulses to the sums that sums.wgsl describes.

#import "parties.wgsl"
#import "sums.wgsl"

var<storage, read_write> sums: array<atomic<i32>>;

// m/s. A harder blow stops the run, since two of them would overflow.
const HARDEST = 1000.0;

struct Sum {
    velocity: vec3<i32>,
    spin: vec3<i32>,
    counts: i32,
}

// What one thread gathers over its own body's pairs.
struct Gathered {
    sum: Sum,
    deepest: f32,
    hardest: f32,
}

#if TWINNED == true
// The same buffer.
var<storage, read_write> twinned_sums: array<atomic<i64>>;

fn add_twins(body: u32, word: u32, first: i32, second: i32) {
    atomicAdd(&twinned_sums[word_of(body, word) / 2u], i64(first) + (i64(second) << 32u));
}

fn add_sum(body: u32, sum: Sum) {
    add_twins(body, 2u, sum.velocity.z, sum.counts);
    if any((sum.velocity | sum.spin) != vec3(0)) {
        add_twins(body, 0u, sum.velocity.x, sum.velocity.y);
        add_twins(body, 4u, sum.spin.x, sum.spin.y);
        atomicAdd(&sums[word_of(body, 6u)], sum.spin.z);
    }
}
#else
fn add_sum(body: u32, sum: Sum) {
    atomicAdd(&sums[word_of(body, 3u)], sum.counts);
    if any((sum.velocity | sum.spin) != vec3(0)) {
        atomicAdd(&sums[word_of(body, 0u)], sum.velocity.x);
        atomicAdd(&sums[word_of(body, 1u)], sum.velocity.y);
        atomicAdd(&sums[word_of(body, 2u)], sum.velocity.z);
        atomicAdd(&sums[word_of(body, 4u)], sum.spin.x);
        atomicAdd(&sums[word_of(body, 5u)], sum.spin.y);
        atomicAdd(&sums[word_of(body, 6u)], sum.spin.z);
    }
}
#endif

// For an impulse and a moment about its centre. What an oversized body's rounding leaves is added here.
fn sum_of(own: Party, kind: Kind, impulse: vec3<f32>, moment: vec3<f32>, counts: i32, gathered: ptr<function, Gathered>) -> Sum {
    let velocity = impulse * (own.lightness * UNITS);
    let spin = (own.turning * moment) * (own.radius * UNITS);
    let largest = max(abs(velocity), abs(spin));
    (*gathered).hardest = max(max((*gathered).hardest, largest.x), max(largest.y, largest.z));
#if ALIKE == false
    if kind.links.y != 0u {
        let finer = Sum(vec3<i32>(round((velocity - round(velocity)) * FINER)), vec3<i32>(round((spin - round(spin)) * FINER)), 0);
        add_sum(settings.count + kind.links.y - 1u, finer);
    }
#endif
    return Sum(vec3<i32>(round(velocity)), vec3<i32>(round(spin)), counts);
}

fn hand_in(own: Party, kind: Kind, gathered: Gathered) {
    if gathered.sum.counts != 0 {
        add_sum(own.index, gathered.sum);
    }
    note_overlap(kind, gathered.deepest);
    if gathered.hardest > HARDEST * UNITS {
        atomicMax(&control.struck, ~own.index);
    }
}
