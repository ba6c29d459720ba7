// The kernels that need no look: which triangle is nearest at each sample and texel, the background, and each pixel's
// mean. It follows sky.wgsl and triangles.wgsl.

@group(2) @binding(5) var<storage, read_write> nearest: array<atomic<u64>>;
@group(2) @binding(6) var<storage, read_write> casters: array<atomic<u32>>;

// The triangles that are too large for one thread. Each is cut into parts, and the parts of all are numbered in one run.
struct Large {
    // The number of triangles over the number of parts. Adding to both at once keeps `listed` in the order of its parts.
    counts: atomic<u64>,
    // A triangle, and its first part.
    listed: array<vec2<u32>>,
}

@group(2) @binding(8) var<storage, read_write> large: Large;
@group(2) @binding(9) var resolved: texture_storage_2d<rgba16float, write>;

const WIDTH = 64u;
// The most pixels in a box that one thread takes. A part is a square of pixels, for a workgroup of 8 × ROWS threads.
const SMALL = 96u;
const SIDE = 64u;
const ROWS = 4u;

// This and the next two stride over their work.
@compute @workgroup_size(WIDTH)
fn clear(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    for (var at = id.x; at < arrayLength(&nearest); at += groups.x * WIDTH) {
        atomicStore(&nearest[at], 0lu);
    }
    for (var at = id.x; at < lunco_job.layers * lunco_job.texels * lunco_job.texels; at += groups.x * WIDTH) {
        atomicStore(&casters[at], 0u);
    }
    if id.x == 0u {
        atomicStore(&large.counts, 0lu);
    }
}

fn sides(triangle: LuncoTriangle) -> vec2<u32> {
    return max(triangle.high, triangle.low) - triangle.low;
}

// Across and down.
fn parts(triangle: LuncoTriangle) -> vec2<u32> {
    return (sides(triangle) + SIDE - 1u) / SIDE;
}

// Some of the pixels from one corner of a box to the other.
fn cover(triangle: LuncoTriangle, number: u32, low: vec2<u32>, high: vec2<u32>, step: vec2<u32>) {
    for (var pixel = low; all(pixel < high);) {
        if (triangle.draw.flags & LUNCO_IN_MAP) != 0u {
            let depth = lunco_depth(triangle, vec2<f32>(pixel) + 0.5);
            if depth > 0.0 {
                let row = triangle.draw.layer_or_look * lunco_job.texels + pixel.y;
                atomicMax(&casters[row * lunco_job.texels + pixel.x], bitcast<u32>(depth));
            }
        } else {
            let depths = bitcast<vec4<u32>>(lunco_depths(triangle, pixel));
            for (var n = 0u; n < 4u; n++) {
                if depths[n] != 0u {
                    // Of two at one depth, the first stays.
                    atomicMax(&nearest[lunco_first_sample(pixel) + n], (u64(depths[n]) << 32u) | u64(~number));
                }
            }
        }
        pixel = select(vec2<u32>(low.x, pixel.y + step.y), vec2<u32>(pixel.x + step.x, pixel.y), pixel.x + step.x < high.x);
    }
}

@compute @workgroup_size(WIDTH)
fn cover_small(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    for (var number = id.x; number < lunco_job.end; number += groups.x * WIDTH) {
        let triangle = lunco_triangle(number);
        let pixels = sides(triangle).x * sides(triangle).y;
        if number >= lunco_job.blended {
            let corners = vec2<u32>(triangle.low.x, triangle.high.x) | (vec2<u32>(triangle.low.y, triangle.high.y) << vec2<u32>(16u));
            lunco_boxes[number - lunco_job.blended] = corners * min(pixels, 1u);
            continue;
        }
        if pixels > SMALL {
            let own = (1lu << 40u) | u64(parts(triangle).x * parts(triangle).y);
            let before = atomicAdd(&large.counts, own);
            if u32(before >> 40u) < arrayLength(&large.listed) {
                large.listed[u32(before >> 40u)] = vec2<u32>(number, u32(before));
                continue;
            }
            // Or the 24 bits of the count could overflow.
            atomicSub(&large.counts, own);
        }
        cover(triangle, number, triangle.low, triangle.high, vec2<u32>(1u));
    }
}

@compute @workgroup_size(8, ROWS)
fn cover_large(
    @builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_id) lane: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>,
) {
    let counts = atomicLoad(&large.counts);
    for (var part = group.x; part < u32(counts); part += groups.x) {
        var low = 0u;
        var high = u32(counts >> 40u);
        while high - low > 1u {
            let middle = (low + high) / 2u;
            let before = part < large.listed[middle].y;
            low = select(middle, low, before);
            high = select(high, middle, before);
        }
        let entry = large.listed[low];
        let triangle = lunco_triangle(entry.x);
        let across = parts(triangle).x;
        let first = triangle.low + SIDE * vec2<u32>((part - entry.y) % across, (part - entry.y) / across);
        let end = min(first + SIDE, triangle.high);
        if lunco_reaches(triangle, first, end) {
            cover(triangle, entry.x, first + lane.xy, end, vec2<u32>(8u, ROWS));
        }
    }
}

@compute @workgroup_size(8, 8)
fn fill_background(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < vec2<u32>(view.size)) {
        let color = background(vec2<f32>(id.xy) + 0.5);
        for (var n = 0u; n < 4u; n++) {
            lunco_samples[lunco_first_sample(id.xy) + n] = color;
        }
    }
}

@compute @workgroup_size(8, 8)
fn resolve(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < vec2<u32>(view.size)) {
        let at = lunco_first_sample(id.xy);
        let sum = lunco_samples[at] + lunco_samples[at + 1u] + lunco_samples[at + 2u] + lunco_samples[at + 3u];
        textureStore(resolved, id.xy, sum / 4.0);
    }
}
