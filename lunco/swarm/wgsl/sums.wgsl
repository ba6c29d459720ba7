// What its pairs do to a body in a substep. It is added up in integers, so the order of threads changes no bit.
//
// `sums` has eight words for each body: the change of velocity, the counts, the change of spin times radius, and the
// grid's link. Then come eight for each oversized body, with what its first have rounded away. pairs.wgsl adds to them,
// and moving.wgsl takes them.

#import "state.wgsl"

// With PLANAR, each of the eight is a run of its own, where a GPU's atomics are a third faster. Without, a body's lie
// together, and a software adapter loads them four at a time. With TWINNED it also adds to the first six in twos,
// as 64-bit integers, so the second of two is one short while the first is negative.
fn word_of(body: u32, word: u32) -> u32 {
#if PLANAR == true
    return body + word * (settings.count + settings.oversized);
#else
    return 8u * body + word;
#endif
}

// In a m/s, and of the second words in the first.
const UNITS = 1048576.0;
const FINER = 4096.0;
// In the counts: one pair that touches or is about to, and one that strikes or is about to.
const PRESSES = 1;
const STRIKES = 0x10000;

// For a body's flags. A count takes five or four bits: it is itself up to 16 or 8, and at least itself beyond.
fn counts_code(counts: u32) -> u32 {
    let both = vec2(counts & 0xffffu, counts >> 16u);
    let code = select(min(vec2(31u, 15u), vec2(13u, 6u) + firstLeadingBit(both - 1u)), both, both <= vec2(16u, 8u));
    return (code.x << 20u) | (code.y << 25u);
}

// The pairs that press and that strike, each at least 1.
fn counts_of(flags: u32) -> vec2<f32> {
    let exact = vec2(16u, 8u);
    let code = vec2(flags >> 20u, flags >> 25u) & vec2(31u, 15u);
    return vec2<f32>(select(exact << (code & (exact - 1u)), max(code, vec2(1u)), code <= exact));
}
