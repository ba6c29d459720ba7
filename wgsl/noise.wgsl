// Value noise. Its hash is in integers, so every device gives the same pattern.

// A number from 0 to 1 for each cell of the integer lattice.
fn cell_hash(cell: vec3<i32>) -> f32 {
    let bits = bitcast<vec3<u32>>(cell);
    var mixed = (bits.x * 0x9e3779b1u) ^ (bits.y * 0x85ebca77u) ^ (bits.z * 0xc2b2ae3du);
    mixed = (mixed ^ (mixed >> 15u)) * 0x2c1b3c6du;
    mixed = (mixed ^ (mixed >> 12u)) * 0x297a2d39u;
    return f32(mixed >> 8u) / 16777216.0;
}

// Smooth noise from 0 to 1, with features of size 1.
fn vnoise(point: vec3<f32>) -> f32 {
    let cell = vec3<i32>(floor(point));
    let blend = smoothstep(vec3<f32>(0.0), vec3<f32>(1.0), fract(point));
    var total = 0.0;
    for (var corner = 0; corner < 8; corner++) {
        let step = vec3<i32>(corner & 1, (corner >> 1u) & 1, corner >> 2u);
        let weight = mix(1.0 - blend, blend, vec3<f32>(step));
        total += cell_hash(cell + step) * weight.x * weight.y * weight.z;
    }
    return total;
}
