// Where the four jets of an upright lander meet level ground. Each spreads as a Gaussian about its axis. This is a
// sketch that keeps force and energy, and no model of the gas.

// From the lander's origin to the exit planes, across and down.
const APART = 0.55;
const BELOW = 1.15;
// The standard deviation at the exit, and its growth with distance.
const EXIT = 0.2;
const SPREAD = 0.25;

struct Footprint {
    // Of the whole exhaust, on a square metre.
    share: f32,
    // Likewise, of the flow along the ground in x and z. It is nothing under a jet, and most at one deviation from it.
    flow: vec2<f32>,
}

fn footprint(lander: vec3<f32>, point: vec2<f32>) -> Footprint {
    let deviation = EXIT + SPREAD * max(lander.y - BELOW, 0.0);
    var sum: Footprint;
    for (var jet = 0u; jet < 4u; jet++) {
        let axis = lander.xz + APART * (2.0 * vec2(f32(jet & 1u), f32(jet >> 1u)) - 1.0);
        let out = (point - axis) / deviation;
        let share = exp(-0.5 * dot(out, out)) / (4.0 * 6.2831853 * deviation * deviation);
        sum = Footprint(sum.share + share, sum.flow + share * out);
    }
    return sum;
}
