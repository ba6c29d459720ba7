// Where each particle starts: on a circular orbit about the origin.

struct Orbit {
    place: vec3<f32>,
    // The unit vector along its motion.
    ahead: vec3<f32>,
    size: f32,
}

// The column gives the radius, from 1 m to 4 m, and the row one of three spokes. Row 0 lies exactly on the X axis.
fn orbit_of(texel: vec2<i32>) -> Orbit {
    let dice = random(texel, 1u);
    let scatter = select(dice.xy + dice.zw - 1.0, vec2(0.0), texel.y == 0);
    let angle = radians(120.0) * f32(texel.y % 3) + 1.1 * scatter.x * abs(scatter.x);
    let tilt = 0.05 * scatter.y;
    let outwards = vec3(cos(angle), sin(angle), 0.0);
    let ahead = vec3(-outwards.y * cos(tilt), outwards.x * cos(tilt), sin(tilt));
    let radius = 1.0 + 3.0 * f32(texel.x) / (run.texel_size.z - 1.0);
    return Orbit(radius * outwards, ahead, 0.5 + pow(random(texel, 2u).x, 6.0));
}
