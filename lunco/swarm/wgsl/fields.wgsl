// Gravity volumes and force fields, as lunco/solvers/fields has them for CPU bodies. surroundings.py fills the buffer.

#import "owners.wgsl"
#import "state.wgsl"

struct Field {
    // In its owner's frame. w is the strength.
    origin: vec4<f32>,
    quat: vec4<f32>,
    // Half extents. w is the range of a force field, and the radius of a mass.
    size: vec4<f32>,
    // The direction of a force field. For gravity, the even acceleration and GM.
    vector: vec4<f32>,
    // Its shape; its owner; its pattern; and whether it acts per unit of mass, or the rank of gravity's priority.
    ids: vec4<u32>,
}

// Gravity comes first, in falling priority.
var<storage, read> fields: array<Field>;

const IN_BOX = 1u;
const IN_ELLIPSOID = 2u;
const IN_CYLINDER = 3u;
const RADIAL = 1u;
const VORTEX = 2u;
const GRAVITY = 3u;

// Of a body whose centre is at a point half way through the substep.
fn acceleration_at(point: vec3<f32>, kind: Kind, radius: f32, lightness: f32) -> vec3<f32> {
    var gravity = settings.gravity;
    var pushed = vec3(0.0);
#if FIELDS == true
    var rank = 0u;
    for (var number = 0u; number < settings.fields; number++) {
        let field = fields[number];
        let owner = owner_of(field.ids.y);
        let arm = turned(owner.quat, field.origin.xyz);
        let away = point - owner.position.xyz - arm - 0.5 * settings.h * (owner.velocity.xyz + cross(owner.spin.xyz, arm));
        let at = abs(turned(undone(composed(owner.quat, field.quat)), away)) / field.size.xyz;
        var out = select(0.0, max(at.x, max(at.y, at.z)), field.ids.x == IN_BOX);
        out = select(out, length(at), field.ids.x == IN_ELLIPSOID);
        out = select(out, max(length(at.xy), at.z), field.ids.x == IN_CYLINDER);
        if out > 1.0 {
            continue;
        }
        var way = turned(owner.quat, field.vector.xyz);
        if field.ids.z != GRAVITY {
            way = select(select(way, away, field.ids.z == RADIAL), cross(way, away), field.ids.z == VORTEX);
            let fade = select(1.0, max(0.0, 1.0 - length(away) / field.size.w), field.size.w > 0.0);
            let strength = field.origin.w * fade * select(lightness, 1.0, field.ids.w != 0u);
            pushed += select(vec3(0.0), normalize(way) * strength, dot(way, way) > 1e-24);
        } else if field.ids.w >= rank {
            let own = way + pull(away, field.vector.w, field.size.w);
            gravity = select(gravity, vec3(0.0), rank == 0u) + own * field.origin.w;
            rank = field.ids.w;
        }
    }
#endif
    if kind.ids.y == SPACE {
        gravity = pull(point + settings.origin, kind.forces.y, radius);
    }
    return gravity * kind.forces.x + pushed;
}

// Towards an even ball.
fn pull(away: vec3<f32>, parameter: f32, radius: f32) -> vec3<f32> {
    let distance = max(max(length(away), radius), 1e-9);
    return -(away / distance) * (parameter / distance / distance);
}
