from pathlib import Path

import numpy as np
import pytest

from lunco.errors import Diagnostics
from lunco.shader import load_shader
from tests.helpers import RED, ROOT, front_camera, material, shaded, srgb, warnings_of

STRUCT = """
const COUNT = 3u;
alias Pair = vec2<u32>;
struct Inner { a: f32, b: vec3f }
/* struct Material { decoy: f32 } /* nested */ */
struct Material {
    first: f32, // a comment, with: a comma }
    padded: vec3<f32>,
    tucked: i32,
    turn: mat3x3<f32>,
    pair: Pair,
    /* gone: vec4<f32>, */
    triples: array<vec3<f32>, 2>,
    floats: array<f32, COUNT>,
    wide: mat3x2f,
    @align(32) @size(20) spaced: u32,
    inner: array<Inner, 2>,
    signed: vec3i,
    large: array<vec4f, 20>,
    last: f32
}
"""
XYZ = "xyzw"
#: Every number of that struct as WGSL names it, in order.
NUMBERS = {
    "first": [""],
    "padded": [f".{c}" for c in XYZ[:3]],
    "tucked": [""],
    "turn": [f"[{i}].{c}" for i in range(3) for c in XYZ[:3]],
    "pair": [".x", ".y"],
    "triples": [f"[{i}].{c}" for i in range(2) for c in XYZ[:3]],
    "floats": [f"[{i}]" for i in range(3)],
    "wide": [f"[{i}].{c}" for i in range(3) for c in XYZ[:2]],
    "spaced": [""],
    "inner": [f"[{i}].{c}" for i in range(2) for c in ("a", "b.x", "b.y", "b.z")],
    "signed": [f".{c}" for c in XYZ[:3]],
    "large": [f"[{i}].{c}" for i in range(20) for c in XYZ],
    "last": [""],
}


def test_the_device_finds_every_number_where_reflection_put_it(simulate):
    """Column n of the picture shows the nth number as the shader compiler's own layout reads it."""
    reads = [f"f32(material.{name}{part})" for name, parts in NUMBERS.items() for part in parts]
    shader = f"""{STRUCT}
    @fragment fn main(in: VertexOutput) -> @location(0) vec4f {{
        var numbers = array<f32, {len(reads)}>({", ".join(reads)});
        return vec4f(numbers[u32(in.position.x)], 0.0, 0.0, 1.0);
    }}"""
    sim = simulate(material("Look", "s.wgsl") + shaded("Box") + front_camera(width=1), {"s.wgsl": shader})
    expected = []
    for name, parts in NUMBERS.items():
        values = (len(expected) + 1 + np.arange(len(parts))) * (-1 if name in ("tucked", "signed") else 1)
        sim.write(f"/Box.inputs:{name}", values)
        expected += values.tolist()
    sim.render((len(reads), 1))
    assert sim._twin.renderer.target.linear()[0, :, 0].tolist() == expected


def test_annotations():
    Path("s.wgsl").write_text("""
//!@ui      tint  color "A colour"
//!@default tint  0.1 0.2, 0.3
//!@ui      rings int 1 9
//!@ui      load  -1 2.5 "Load, of 1500 N"
//!@ui      free  "Anything"
//!@engine  display_color
struct Material { tint: vec4f, rings: u32, load: f32, free: f32, display_color: vec3f }""")
    problems = Diagnostics()
    tint, rings, load, free, engine = load_shader(Path("s.wgsl"), ROOT / "wgsl/noise.wgsl", None, problems).fields
    assert (tint.widget, tint.label, tint.default) == ("color", "A colour", (0.1, 0.2, 0.3, 1))
    assert (rings.widget, rings.range, load.widget, load.range) == ("int", (1, 9), "slider", (-1, 2.5))
    assert (load.label, free.widget, engine.engine, list(problems)) == ("Load, of 1500 N", "number", True, [])


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("//!@default level 1,2", "has no effect"),
        ("//!@default levle 1", "no field 'levle'"),
        ("//!@defualt level 1", "default"),
    ],
)
def test_an_annotation_that_does_nothing_is_reported(simulate, line, said):
    text = warnings_of(simulate(material("Look", "s.wgsl") + shaded("Box"), {"s.wgsl": f"\n{line}\n{RED}"}))
    assert "s.wgsl:2" in text and said in text


def test_imports_and_a_binding_of_the_shaders_own(simulate):
    shader = """#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_view_bindings::{view, globals},
}
#import "lib/half.wgsl"
#import lunco::noise::{vnoise, cell_hash}
//!@default level 0.5
struct Material { level: f32 }
@group(#{MATERIAL_BIND_GROUP}) @binding(0)
var<uniform> mat: Material;
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4f { return vec4f(half(mat.level), globals.time, 0, 1); }"""
    files = {"s.wgsl": shader, "lib/half.wgsl": "#import lunco::noise\nfn half(x: f32) -> f32 { return x / 2.0; }"}
    sim = simulate(material("Look", "s.wgsl") + shaded("Box") + front_camera(width=1), files)
    sim.run(0.5)
    assert sim.render((4, 4))[2, 2, :2] == pytest.approx(srgb([0.25, 0.5]), abs=1)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("#import lunco::pbr_lit::lit\n\nfn f() { let x = ; }", 3, "expected expression"),
        ("/* two\nlines */\nfn f() -> f32 {\n    return material.levl;\n}", 4, "levl"),
        ("#import lunco::pbr_lit::lit\nfn f(in: VertexOutput) {\n    let c = lit(in, true);\n}", 3, "6 arguments"),
        ("\n#import lunco::nowhere::f", 2, "cannot find the import lunco::nowhere::f"),
        ("#import lunco::pbr_lit::lt", 1, "has no lt"),
        ("@group(1) @binding(1) var t: texture_cube<f32>;", 1, "cannot bind t"),
        ("struct Material {\n    a: f32,\n    b: bool,\n}", 3, "cannot hold the type bool"),
        ("struct Material {\n    a: f32\n    b: f32\n}", 2, "syntax error"),
    ],
)
def test_errors_point_at_the_users_own_line(stage, cli, text, line, said):
    done = cli("check", stage(material("Look", "s.wgsl") + shaded("Box"), {"s.wgsl": f"{text}\n{RED}"}))
    assert done.status == 2 and f"s.wgsl:{line}: " in done.err and said in done.err
