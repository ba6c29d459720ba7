// What the stage's lights bring to a fragment, with shadows and after exposure: the inputs of any BRDF.

#import lunco::shadows

struct IncomingLight {
    // The unit vector towards the light, in world axes.
    direction: vec3<f32>,
    // On a surface with the given normal, so the cosine is in it. Lambert's law is `albedo / π * illuminance`.
    illuminance: vec3<f32>,
    // The sine of half the angle that the light spans.
    spread: f32,
}

// Where the list of a fragment's local lights starts and ends.
fn lunco_tile(in: VertexOutput) -> vec2<u32> {
    let tile = min(vec2<u32>(in.position.xy / view.size * f32(LUNCO_TILES)), vec2<u32>(LUNCO_TILES - 1u));
    let entry = u32(view.suns + view.panoramas) + tile.y * LUNCO_TILES + tile.x;
    return vec2<u32>(lunco_light_lists[entry], lunco_light_lists[entry + 1u]);
}

// How many lights may reach a fragment. Domes are not among them.
fn light_count(in: VertexOutput) -> u32 {
    let tile = lunco_tile(in);
    return u32(view.suns) + tile.y - tile.x;
}

// Wholly above the horizon a round light lights like a point. Setting, it fades over its own width.
fn lunco_cosine(height: f32, spread: f32) -> f32 {
    let width = max(spread, 1e-4);
    let setting = max(height + width, 0.0);
    return select(setting * setting / (4.0 * width), height, height >= width);
}

// An edge's term in Lambert's formula for the light from a polygon.
fn lunco_edge(a: vec3<f32>, b: vec3<f32>) -> vec3<f32> {
    let pole = cross(a, b - a);
    let sine = length(pole);
    let cosine = dot(a, b);
    // Devices are rough with the arctangent of a small angle.
    let tangent = sine / max(cosine, 1e-30);
    let series = tangent * (1.0 - tangent * tangent * (1.0 / 3.0 - tangent * tangent / 5.0));
    return pole / max(sine, 1e-30) * select(atan2(sine, cosine), series, tangent < 0.2);
}

// The light vector of the part of a polygon of 4 or 12 sides that is above the horizon, for a luminance of 1.
// Its corners lie on the ellipse with these two half axes.
fn lunco_polygon(centre: vec3<f32>, right: vec3<f32>, up: vec3<f32>, corners: u32, normal: vec3<f32>) -> vec3<f32> {
    var sum = vec3<f32>(0.0);
    var sets = centre;
    var rises = centre;
    let turn = select(vec2<f32>(sqrt(0.75), 0.5), vec2<f32>(0.0, 1.0), corners == 4u);
    var corner = vec2<f32>(sqrt(0.5));
    var a = centre + right * corner.x + up * corner.y;
    let first = a;
    // The last edge runs along the horizon, from where the outline sets to where it rises.
    for (var n = 1u; n <= corners + 1u; n++) {
        corner = vec2<f32>(corner.x * turn.x - corner.y * turn.y, dot(corner, turn.yx));
        let b = select(centre + right * corner.x + up * corner.y, first, n == corners);
        let heights = vec2<f32>(dot(a, normal), dot(b, normal));
        let above = heights > vec2<f32>(0.0);
        let crossing = mix(a, b, saturate(heights.x / select(heights.x - heights.y, 1.0, heights.x == heights.y)));
        let last = n > corners;
        sum += lunco_edge(select(select(crossing, a, above.x), sets, last), select(select(crossing, b, above.y), rises, last));
        sets = select(sets, crossing, above.x && !above.y);
        rises = select(rises, crossing, above.y && !above.x);
        a = b;
    }
    return 0.5 * sum * sign(dot(sum, normal));
}

// The lux for each lumen of a rect or a disk, with the direction and the spread.
fn lunco_flat(light: LuncoLight, towards: vec3<f32>, distance: f32, normal: vec3<f32>) -> IncomingLight {
    // A disk is the polygon of 12 sides that has its area. In units of the distance, and never so small that its
    // edges' terms cancel in rounding.
    let disk = light.place.w == LUNCO_DISK;
    let half = select(light.extent.xy * sqrt(0.5), light.extent.xx * sqrt(LUNCO_PI / 3.0), disk);
    let lengths = max(vec2<f32>(length(light.right.xyz), length(light.up.xyz)), vec2<f32>(1e-15));
    let axes = max(half * lengths / distance, vec2<f32>(0.004)) / lengths;
    let right = light.right.xyz * axes.x;
    let up = light.up.xyz * axes.y;
    let facing = cross(right, up);
    if dot(facing, towards) * dot(facing, light.back.xyz) <= 0.0 {
        return IncomingLight(towards, vec3<f32>(0.0), 0.0);
    }
    let area = length(facing) * select(2.0, 3.0, disk) * distance * distance;
    let vector = lunco_polygon(towards, right, up, select(4u, 12u, disk), normal);
    let lux = dot(vector, normal) / (LUNCO_PI * area);
    return IncomingLight(normalize(vector + 1e-12 * towards), vec3<f32>(lux), sqrt(saturate(length(vector) / LUNCO_PI)));
}

// The local light at an entry of `lunco_light_lists`.
fn lunco_local(entry: u32, in: VertexOutput, normal: vec3<f32>) -> IncomingLight {
    let number = lunco_light_lists[entry];
    let light = lunco_lights[number];
    let offset = light.place.xyz - in.from_eye;
    let distance = max(length(offset), 1e-4);
    var out = IncomingLight(offset / distance, vec3<f32>(0.0), 0.0);
    let far = select(0.0, saturate(distance / light.extent.w), light.extent.w > 0.0);
    var share = 1.0 - far * far * far * far;
    share *= share;
    let cone = light.extent.z;
    if cone < LUNCO_PI || light.up.w > 0.0 {
        let axial = clamp(dot(out.direction, normalize(light.back.xyz)), -1.0, 1.0);
        let inside = saturate((cone - acos(axial)) / max(cone * light.right.w, 1e-4));
        share *= select(1.0, inside * inside * (3.0 - 2.0 * inside), cone < LUNCO_PI);
        share *= pow(max(abs(axial), 1e-9), light.up.w);
    }
    if light.place.w == LUNCO_SPHERE {
        let radius = max(light.extent.x, 0.0) * length(light.right.xyz);
        let outside = max(distance, radius);
        out.spread = radius / outside;
        out.illuminance += lunco_cosine(dot(normal, out.direction), out.spread) / (4.0 * LUNCO_PI * outside * outside);
    } else if share > 0.0 {
        out = lunco_flat(light, out.direction, distance, normal);
    }
    out.illuminance *= share * lunco_power(number);
    return out;
}

fn lunco_sun(i: u32, in: VertexOutput, normal: vec3<f32>) -> IncomingLight {
    let number = lunco_light_lists[i];
    let maps = lunco_lights[number].maps;
    let towards = lunco_lights[number].place.xyz;
    var share = lunco_cosine(dot(normal, towards), sin(maps.w));
    if share > 0.0 {
        share *= lunco_sunlit(u32(maps.x), u32(maps.x + maps.y), maps.w, in.from_eye, in.world_normal);
    }
    return IncomingLight(towards, share * lunco_power(number), sin(maps.w));
}

// The light number `i` of `light_count(in)`, on a surface with a unit `normal` in world axes.
fn light_at(i: u32, in: VertexOutput, normal: vec3<f32>) -> IncomingLight {
    if i < u32(view.suns) {
        return lunco_sun(i, in, normal);
    }
    return lunco_local(lunco_tile(in).x + i - u32(view.suns), in, normal);
}

// The domes' luminance from a unit `direction`, as a surface of some roughness reflects it.
fn environment_light(direction: vec3<f32>, roughness: f32) -> vec3<f32> {
    var luminance = view.ambient;
    for (var i = 0u; i < u32(view.panoramas); i++) {
        luminance += lunco_panorama(i, direction, roughness, 0.0);
    }
    return luminance;
}

// What the domes make of a white matt surface with a unit `normal`. Multiply it by the albedo.
fn ambient_light(normal: vec3<f32>) -> vec3<f32> {
    return environment_light(normal, 1.0);
}
