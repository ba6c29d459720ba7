// Makes a row of PLACEMENT from each texel. texels.py fills the bindings.

#import "row.wgsl"

// The instancer's frame.
struct Job {
    // To the world, counted from the rows' origin.
    frame: mat4x4<f32>,
    // Its rotation and its size, which is negative if it mirrors.
    quat: vec4<f32>,
    size: f32,
    stretch: f32,
    // What `turns` holds.
    turned_by: f32,
}

const ORIENTATIONS = 1.0;
const DIRECTIONS = 2.0;
const UNTURNED = vec4<f32>(0.0, 0.0, 0.0, 1.0);

var<storage, read> job: Job;
var<storage, read_write> rows: array<Row>;
var positions: texture_2d<f32>;
var turns: texture_2d<f32>;

fn is_finite(v: vec4<f32>) -> bool {
    return all((bitcast<vec4<u32>>(v) & vec4(0x7f800000u)) != vec4(0x7f800000u));
}

fn unit_or(q: vec4<f32>, otherwise: vec4<f32>) -> vec4<f32> {
    let largest = max(max(abs(q.x), abs(q.y)), max(abs(q.z), abs(q.w)));
    return select(otherwise, normalize(q / largest), largest > 1e-30);
}

// The shortest turn from +z to a direction.
fn towards(direction: vec3<f32>) -> vec4<f32> {
    let d = unit_or(vec4(direction, 0.0), vec4(0.0, 0.0, 1.0, 0.0));
    return unit_or(vec4(-d.y, d.x, 0.0, 1.0 + d.z), vec4(1.0, 0.0, 0.0, 0.0));
}

@compute @workgroup_size(8, 8)
fn place(@builtin(global_invocation_id) id: vec3<u32>) {
    let size = textureDimensions(positions);
    if any(id.xy >= size) {
        return;
    }
    let texel = textureLoad(positions, id.xy, 0);
    let turn = textureLoad(turns, id.xy, 0);
    var own = UNTURNED;
    var scale = vec3(texel.w * job.size);
    if job.turned_by == ORIENTATIONS {
        own = unit_or(turn, UNTURNED);
    } else if job.turned_by == DIRECTIONS {
        own = towards(turn.xyz);
        scale.z *= 1.0 + job.stretch * length(turn.xyz);
    }
    let q = job.quat;
    let quat = vec4(q.w * own.xyz + own.w * q.xyz + cross(q.xyz, own.xyz), q.w * own.w - dot(q.xyz, own.xyz));
    let shown = texel.w > 0.0 && is_finite(texel) && is_finite(turn);
    rows[id.y * size.x + id.x] = Row((job.frame * vec4(texel.xyz, 1.0)).xyz, f32(shown), quat, vec4(scale, 0.0));
}
