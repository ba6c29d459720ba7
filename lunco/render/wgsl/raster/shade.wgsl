// Runs one look's fragment function, as `lunco_fragment`. It follows that shader, casting.wgsl and triangles.wgsl.
//
// As in hardware, a triangle is shaded once in a pixel, at its centre, and in all four pixels of a 2 × 2 quad at once.
// Those are four neighbouring threads, so that they can take derivatives.

@group(2) @binding(5) var<storage, read_write> lunco_nearest: array<vec2<u32>>;
@group(2) @binding(6) var<storage, read_write> lunco_casters: array<f32>;

// In place of the prelude's.
fn lunco_map_texels() -> f32 {
    return f32(lunco_job.texels);
}

fn lunco_map_depths(place: vec2<f32>, layer: u32) -> vec4<f32> {
    let texels = lunco_job.texels;
    let corner = vec2<u32>(clamp(place * f32(texels) - 0.5, vec2<f32>(0.0), vec2<f32>(f32(texels - 2u))));
    let at = (layer * texels + corner.y) * texels + corner.x;
    return vec4<f32>(lunco_casters[at], lunco_casters[at + 1u], lunco_casters[at + texels], lunco_casters[at + texels + 1u]);
}

fn lunco_map_lit(place: vec2<f32>, layer: u32, depth: f32) -> f32 {
    let lit = vec4<f32>(lunco_map_depths(place, layer) <= vec4<f32>(depth));
    let share = fract(place * f32(lunco_job.texels) - 0.5);
    let column = mix(lit.xy, lit.zw, share.y);
    return mix(column.x, column.y, share.x);
}

// A workgroup is 8 × 8 pixels.
fn lunco_pixel(group: vec3<u32>, lane: u32) -> vec2<u32> {
    let in_quad = vec2<u32>(lane, lane >> 1u) & vec2<u32>(1u);
    lunco_onward = 1.0 - 2.0 * vec2<f32>(in_quad);
    return 8u * group.xy + (vec2<u32>(lane >> 1u, lane >> 3u) & vec2<u32>(6u)) + in_quad;
}

fn lunco_max(four: vec4<u32>) -> u32 {
    return max(max(four.x, four.y), max(four.z, four.w));
}

fn lunco_quad_max(own: vec4<u32>) -> u32 {
    let pixel = lunco_max(own);
    let row = max(pixel, quadSwapX(pixel));
    return max(row, quadSwapY(row));
}

fn lunco_vertex_at(vertex: u32, instance: u32) -> VertexOutput {
    let first = lunco_vertices[vertex];
    let second = lunco_vertices[vertex + 1u];
    return lunco_corner(first.xyz, vec3<f32>(first.w, second.xy), second.zw, lunco_vertices[vertex + 2u], instance);
}

fn lunco_shade(triangle: LuncoTriangle, pixel: vec2<u32>) -> LuncoFragment {
    let centre = vec2<f32>(pixel) + 0.5;
    let weights = lunco_weights(triangle, centre);
    let total = weights.x + weights.y + weights.z;
    let shares = weights.xyz / total;
    let a = lunco_vertex_at(triangle.corners.x, triangle.instance);
    let b = lunco_vertex_at(triangle.corners.y, triangle.instance);
    let c = lunco_vertex_at(triangle.corners.z, triangle.instance);
    var in: VertexOutput;
    in.position = vec4<f32>(centre, f32(weights.w), f32(total * triangle.nearness));
    in.world_position = vec4<f32>(lunco_mixed(a.world_position.xyz, b.world_position.xyz, c.world_position.xyz, shares), 1.0);
    in.world_normal = lunco_mixed(a.world_normal, b.world_normal, c.world_normal, shares);
    let rest = lunco_mixed(vec3<f32>(a.uv, a.color.a), vec3<f32>(b.uv, b.color.a), vec3<f32>(c.uv, c.color.a), shares);
    in.uv = rest.xy;
    in.color = vec4<f32>(lunco_mixed(a.color.rgb, b.color.rgb, c.color.rgb, shares), rest.z);
    in.from_eye = lunco_mixed(a.from_eye, b.from_eye, c.from_eye, shares);
    in.local_position = lunco_mixed(a.local_position, b.local_position, c.local_position, shares);
    in.instance_index = triangle.instance;
    return lunco_fragment(in, triangle.front, triangle.draw.row);
}

// In f32, ground whose corners are kilometres away would be grainy underfoot.
fn lunco_mixed(a: vec3<f32>, b: vec3<f32>, c: vec3<f32>, shares: vec3<f64>) -> vec3<f32> {
    return vec3<f32>(vec3<f64>(a) * shares.x + vec3<f64>(b) * shares.y + vec3<f64>(c) * shares.z);
}

// One half of each word of `lunco_nearest`, for a pixel's samples. 0 outside the picture.
fn lunco_halves(pixel: vec2<u32>, half: u32) -> vec4<u32> {
    let inside = u32(all(pixel < vec2<u32>(view.size)));
    let at = inside * lunco_first_sample(pixel);
    return inside * vec4<u32>(
        lunco_nearest[at][half], lunco_nearest[at + 1u][half], lunco_nearest[at + 2u][half], lunco_nearest[at + 3u][half],
    );
}

// The complement of a triangle's number if that has this job's look, else 0.
fn lunco_own(complement: u32) -> u32 {
    if ~complement < lunco_job.first || ~complement >= lunco_job.end {
        return 0u;
    }
    return select(0u, complement, lunco_draws[lunco_draw_of(~complement)].layer_or_look == lunco_job.look);
}

// Shades the triangles that are nearest at any sample.
@compute @workgroup_size(64)
fn lunco_opaque(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let pixel = lunco_pixel(group, lane);
    let found = lunco_halves(pixel, 0u);
    var waiting = vec4<u32>(lunco_own(found.x), lunco_own(found.y), lunco_own(found.z), lunco_own(found.w));
    // Each pixel takes its own triangles, which is faster among small ones, until that has spoilt a derivative.
    var together = false;
    loop {
        let shared_next = lunco_quad_max(waiting);
        if shared_next == 0u {
            break;
        }
        let own = lunco_max(waiting);
        let next = select(own, shared_next, together || own == 0u);
        let color = lunco_shade(lunco_triangle(~next), pixel).color;
        if lunco_quad_max(vec4<u32>(u32(lunco_derived))) * lunco_quad_max(vec4<u32>(u32(next != shared_next))) != 0u {
            together = true;
            continue;
        }
        for (var n = 0u; n < 4u; n++) {
            if waiting[n] == next {
                lunco_samples[lunco_first_sample(pixel) + n] = color;
            }
        }
        waiting = select(waiting, vec4<u32>(0u), waiting == vec4<u32>(next));
    }
}

fn lunco_blend(triangle: LuncoTriangle, pixel: vec2<u32>, solids: vec4<f32>) {
    let own = lunco_depths(triangle, pixel) * f32(all(pixel < vec2<u32>(view.size)));
    if lunco_quad_max(vec4<u32>(own > select(solids, vec4<f32>(0.0), LUNCO_WRITES_DEPTH))) == 0u {
        return;
    }
    let shaded = lunco_shade(triangle, pixel);
    let depths = select(own, vec4<f32>(saturate(shaded.depth)), LUNCO_WRITES_DEPTH);
    let alpha = shaded.color.a;
    let hiding = (triangle.draw.flags & LUNCO_HIDING) != 0u;
    let added = vec4<f32>(shaded.color.rgb * select(1.0, alpha, (triangle.draw.flags & LUNCO_WEIGHED) != 0u), select(0.0, alpha, hiding));
    for (var n = 0u; n < 4u; n++) {
        if own[n] > 0.0 && depths[n] > solids[n] && !shaded.discarded {
            let at = lunco_first_sample(pixel) + n;
            lunco_samples[at] = added + lunco_samples[at] * select(1.0, 1.0 - alpha, hiding);
        }
    }
}

// Goes through the job's triangles in order. The threads of a subgroup try as many boxes at once against the tile.
@compute @workgroup_size(64)
fn lunco_blended(
    @builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32,
    @builtin(subgroup_invocation_id) member: u32, @builtin(subgroup_size) members: u32,
) {
    let pixel = lunco_pixel(group, lane);
    let solids = bitcast<vec4<f32>>(lunco_halves(pixel, 1u));
    let batch = min(members, 32u);
    for (var first = lunco_job.first; first < lunco_job.end; first += batch) {
        let box = lunco_boxes[min(first + member, lunco_job.end - 1u) - lunco_job.blended];
        let low = vec2<u32>(box.x & 0xffffu, box.x >> 16u);
        let high = vec2<u32>(box.y & 0xffffu, box.y >> 16u);
        let touches = first + member < lunco_job.end && all(low < 8u * group.xy + 8u) && all(high > 8u * group.xy);
        for (var hits = subgroupBallot(touches).x; hits != 0u; hits &= hits - 1u) {
            lunco_blend(lunco_triangle(first + firstTrailingBit(hits)), pixel, solids);
        }
    }
}
