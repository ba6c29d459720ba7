// The end of a substep: each body takes what its pairs and the fields have done, and moves.
//
// This kernel leaves the bodies that may touch a collider to that of supports.wgsl, so that the rest do not pay for it.
// With FUSED it takes them too.

#if FUSED == true
#import "supports.wgsl"
#else
#import "moving.wgsl"
#endif

@compute @workgroup_size(WIDTH)
fn move_bodies(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = thread(id);
    if index >= settings.count {
        return;
    }
    let spin = spins[index];
    let kind = kind_of(spin.w);
    if spin.w < ALIVE || kind.ids.y == CUSTOM {
        return;
    }
    var body = begin_move(index, spin, kind);
    if (spin.w & COLLIDES) != 0u {
        // Between two ticks a collider may have been teleported.
        let clearance = select((body.note & CLEARANCE) >> CLEARANCE_SHIFT, 0u, owners.moving != 0u && owners_substep == 0u);
        let closing = settings.h * (top_speed(body) + owners.fastest) * (255.0 / (LOOKOUT * settings.skin));
        if 3.0 * closing + 2.0 >= f32(clearance) {
#if FUSED == true
            body = support(body, kind);
#else
            supported[atomicAdd(&control.supported, 1u)] = index;
            return;
#endif
        } else {
            body.note -= u32(ceil(closing)) << CLEARANCE_SHIFT;
        }
    }
    end_move(body, kind);
}
