// A bitonic sort of the members of members.wgsl, by key and then by number. Every exchange puts the lesser first, so
// the count need not be a power of two.

struct Member {
    row: u32,
    local: u32,
    number: u32,
    key: f32,
}

struct Stage {
    count: u32,
    // The length of the runs that are being merged into, and that of the parts that are being halved.
    run: u32,
    part: u32,
}

var<storage, read_write> members: array<Member>;
var<storage, read_write> stage: Stage;

@compute @workgroup_size(256)
fn exchange(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let own = id.x + id.y * groups.x * 256u;
    let other = own ^ select(stage.part / 2u, stage.part - 1u, stage.part == stage.run);
    if own < other && other < stage.count {
        let a = members[own];
        let b = members[other];
        if a.key > b.key || (a.key == b.key && a.number > b.number) {
            members[own] = b;
            members[other] = a;
        }
    }
}

@compute @workgroup_size(1)
fn go_on() {
    stage.part /= 2u;
    if stage.part == 1u {
        stage.run *= 2u;
        stage.part = stage.run;
    }
}
