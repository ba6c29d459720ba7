import numpy as np
import pytest

from tests.helpers import at, front_camera, hdr, material, prim, shaded, warnings_of

HEAD = "@fragment fn fragment(in: VertexOutput, @builtin(front_facing) front: bool)"


def painting(imports, colour, before=""):
    return f"{imports}\n{HEAD} -> @location(0) vec4f {{ {before} return {colour}; }}"


def test_a_gprims_matrices_take_points_between_its_frame_and_the_world(simulate):
    shader = """#import bevy_pbr::{forward_io::{VertexOutput, FragmentOutput}, mesh_functions}
#import bevy_pbr::view_transformations::position_world_to_clip
struct Extra { gain: f32 }
@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> extra: Extra;
@fragment fn fragment(in: VertexOutput) -> FragmentOutput {
    let own = mesh_functions::get_local_from_world(in.instance_index) * in.world_position;
    let tip = mesh_functions::get_world_from_local(in.instance_index) * vec4f(1.0, 0.0, 0.0, 1.0);
    let clip = position_world_to_clip(tip.xyz).y + view.clip_from_view[3].w;
    return FragmentOutput(vec4f(own.x, tip.y * extra.gain, clip, 1.0));
}"""
    cube = shaded("C", at((5, 6, 0), (0, 0, 90), (2, 2, 2)), "float inputs:gain = 0.5")
    sim = simulate(material("Look", "a.wgsl") + cube + front_camera(position=(5, 7, 10)), {"a.wgsl": shader})
    # The cube's x is the world's y, doubled. The camera sees 4 m each way.
    assert hdr(sim, (9, 9))[4, 4] == pytest.approx([0.5, 8 * 0.5, 1 / 4 + 1], abs=0.01)


def test_a_glow_written_for_bevy_is_added_though_its_alpha_is_zero(simulate):
    shader = painting("#import bevy_pbr::view_transformations", "vec4f(0.5, 0.0, 0.0, 0.0)")
    glows = "".join(shaded(f"C{z}", at((0, 0, 3 * z)), "bool lunco:surface:additive = true") for z in range(2))
    sim = simulate(material("Look", "a.wgsl") + glows + front_camera(width=1), {"a.wgsl": shader})
    assert hdr(sim, (1, 1))[0, 0] == pytest.approx([1, 0, 0])


def test_bevys_lighting_is_luncos(simulate):
    theirs = painting(
        "#import bevy_pbr::{pbr_types, pbr_functions as f, mesh_bindings::mesh, mesh_types}",
        "f::main_pass_post_lighting_processing(p, f::apply_pbr_lighting(p))",
        """var p = pbr_types::pbr_input_new();
        p.flags = mesh[in.instance_index].flags | mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT;
        p.frag_coord = in.position;
        p.world_position = in.world_position;
        p.world_normal = f::prepare_world_normal(in.world_normal, false, front);
        p.N = p.world_normal;
        p.V = f::calculate_view(in.world_position, true);
        p.material.base_color = vec4f(0.8, 0.4, 0.1, 1.0);
        p.material.perceptual_roughness = 0.4;
        p.material.emissive = vec4f(0.0, 0.0, 0.25, 0.0);""",
    )
    ours = painting("#import lunco::pbr_lit", "lit(in, front, vec3f(0.8, 0.4, 0.1), 0.4, 0.0, vec3f(0.0, 0.0, 0.25))")
    stage = front_camera(width=4) + prim("DistantLight", "Sun", at(rotate=(20, 30, 0)))
    for name, x in (("A", -1), ("B", 1)):
        stage += material(name, f"{name}.wgsl") + shaded(
            f"On{name}", at((x, 0, 0), scale=(0.5,) * 3), kind="Sphere", look=name
        )
    left, right = np.hsplit(hdr(simulate(stage, {"A.wgsl": theirs, "B.wgsl": ours}), (64, 32)), 2)
    assert left[..., 0].max() > 0.7
    assert left[12:20, 12:20] == pytest.approx(right[12:20, 12:20], abs=0.01)


def test_each_file_gets_the_fbm_that_it_was_written_for(simulate):
    library = "#import lunco::noise::fbm\nfn signed(p: vec3f) -> f32 { return fbm(p, 3, 0.0).w; }"
    imports = '#import lunco::noise::fbm\n#import bevy_pbr::mesh_functions\n#import "ours.wgsl"::signed'
    shader = painting(
        imports, "vec4f(fbm(p, 3, 0.5), signed(p) + 2.0, 0.0, 1.0)", "let p = in.world_position.xyz * 9.3;"
    )
    stage = material("Look", "a.wgsl") + shaded("C") + front_camera(width=2)
    seen = hdr(simulate(stage, {"a.wgsl": shader, "ours.wgsl": library}), (32, 32))
    assert 0 < seen[..., 0].min() < 0.3 and 0.7 < seen[..., 0].max() < 1
    assert seen[..., :2].mean(axis=(0, 1)) == pytest.approx([0.5, 2], abs=0.05)


@pytest.mark.parametrize(
    ("imports", "call", "named"),
    [
        ("#import lunco::terrain::{ramp, aa_fade}", "ramp()", "lunco::terrain"),
        ("#import lunco::lunar::regolith_factor", "regolith_factor()", "lunco::lunar::regolith_factor"),
        ("#import bevy_pbr::shadows as s", "s::fetch()", "bevy_pbr::shadows"),
        ("#import bevy_pbr::mesh_view_bindings::lights", "lights.a", "bevy_pbr::mesh_view_bindings::lights"),
        ("#import bevy_pbr::mesh_functions", "mesh_functions::get_tag(0u)", "bevy_pbr::mesh_functions::get_tag"),
    ],
)
def test_what_only_another_engine_has_is_named_once(simulate, imports, call, named):
    shader = painting(f"{imports}\n//!@engine sun\nstruct Material {{ sun: vec3f }}", call)
    sim = simulate(material("Look", "a.wgsl") + shaded("A") + shaded("B"), {"a.wgsl": shader})
    assert len(sim.diagnostics) == 1 and f"imports what lunco lacks: {named}\n" in warnings_of(sim)


def test_such_a_shader_shows_the_display_colour_and_its_wires_are_unverified(stage, simulate, cli):
    files = {"a.wgsl": painting("#import lunco::horizon::shade\nstruct Material { heat: f32 }", "shade(material.heat)")}
    lines = (
        "color3f[] primvars:displayColor = [(0.8, 0.1, 0.1)]",
        "float inputs:heat.connect = </Ball.outputs:position_y>",
    )
    ball = prim("Sphere", "Ball", at((9, 0, 0)), apis=["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])
    body = material("Look", "a.wgsl") + shaded("C", *lines) + ball + front_camera() + prim("DomeLight", "Sky")
    assert hdr(simulate(body, files), (9, 9))[4, 4] == pytest.approx([0.8, 0.1, 0.1], abs=0.05)
    result = cli("verify", stage(body, files), "--until", 0.1)
    assert result.status == 3 and "its shader is not drawn, because lunco lacks lunco::horizon" in result.out


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("bevy_pbr::mesh_funtions", "Did you mean bevy_pbr::mesh_functions?"),
        ("bevy_pbr::foward_io::VertexOutput", "Did you mean bevy_pbr::forward_io?"),
        ("bevy_pbr::mesh_view_bindings::veiw", "has no veiw"),
        ("bevy_pbr::pbr_types::pbr_input_neww", "has no pbr_input_neww"),
        ("lunco::noise::vnoize", "has no vnoize"),
        ("lunco::noize", "cannot find the import lunco::noize"),
        ("mine::ramps", "cannot find the import mine::ramps"),
    ],
)
def test_a_misspelt_import_is_an_error_even_beside_one_that_is_lacking(refused, path, said):
    shader = painting(f"#import lunco::terrain\n#import {path}", "vec4f(1.0)")
    found = refused(material("Look", "a.wgsl") + shaded("C"), {"a.wgsl": shader})
    assert "a.wgsl:2" in found and said in found
