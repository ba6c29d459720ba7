"""A primvar that a shared material reads is a sink of each gprim."""

import json

import pytest
from pxr import Usd, UsdGeom, UsdValidation

from tests.helpers import RED, at, front_camera, material, prim, program, shaded, warnings_of, wire
from tests.render.networks import CAMERA, glowing, hdr, link, png, quad, reader, surface, texture

CLOCK = program("C", "Clock.mo")
WIDE = front_camera("float exposure = 0", width=6)
HOT = glowing(reader("R", "float3", "glow", "float3 inputs:fallback = (0, 0, 0.5)"), "R.result")
SHADED = material("Look", "red.wgsl", link("float", "level", "R.result"))[:-2] + reader("R", "float", "heat") + "}\n"


def row(sim):
    sim.render((3, 1))
    return sim._twin.renderer.target.linear()[0, :, :3].tolist()


def test_each_gprim_has_its_own_by_either_spelling(simulate):
    source = prim("Scope", "S", "float3 inputs:colour = (1, 0.5, 0)")
    first = "color3f[] primvars:glow = [(0, 1, 0)]", wire("primvars:glow", "/S.inputs:colour", kind="color3f[]")
    stage = HOT + source + CLOCK + WIDE + shaded("A", at((-2, 0, 0)), *first, "float lunco:factor:glow = 2")
    stage += shaded("B", "color3f primvars:glow = (0, 0.25, 0)", wire("glow_r", "/C.outputs:y"))
    sim = simulate(stage + shaded("D", at((2, 0, 0))))
    sim.run(0.5)
    assert row(sim) == [[2, 1, 0], [0.5, 0.25, 0], [0, 0, 0.5]] and not warnings_of(sim)
    sim.write("/D.primvars:glow", (4, 0, 0))
    assert row(sim)[2] == [4, 0, 0] and sim.read("/A.inputs:glow") == (2, 1, 0)


@pytest.mark.parametrize("look", [SHADED, SHADED.replace("heat", "level"), material("Look", "red.wgsl")])
def test_a_wired_primvar_is_inherited_unless_a_gprim_has_its_own(simulate, look):
    name = "heat" if "heat" in look else "level"
    boxes = shaded("A", at((-2, 0, 0))), shaded("B", f"float primvars:{name} = 0.25")
    own = shaded("D", at((2, 0, 0)), wire(name, "/C.outputs:y"), f"float lunco:factor:{name} = 4")
    group = prim("Xform", "G", wire(name, "/C.outputs:y"), wire(f"primvars:{name}", f"/G.inputs:{name}"), *boxes, own)
    sim = simulate(look + group + CLOCK + WIDE, {"red.wgsl": RED})
    sim.run(0.5)
    assert [pixel[0] for pixel in row(sim)] == [0.5, 0.25, 2]


def test_a_number_looks_up_a_ramp_and_tints_it(simulate):
    png([[[0, 0, 255], [255, 0, 0]]])
    nodes = texture(link("float4", "scale", "Gain.result"), st="Heat.result") + reader("Heat", "float2", "heat")
    look = glowing(nodes + reader("Gain", "float4", "gain"))
    lines = "float2 primvars:heat = (0, 0.5)", "float4 primvars:gain = (2, 2, 2, 1)", wire("heat_x", "/C.outputs:y")
    sim = simulate(look + quad(*lines) + CLOCK + CAMERA)
    assert hdr(sim)[0, 0].tolist() == [0, 0, 2]
    sim.run(1)
    assert hdr(sim)[0, 0].tolist() == [2, 0, 0]


def test_display_colour_takes_a_wire_with_no_material(simulate):
    box = prim(
        "Cube",
        "A",
        "color3f[] primvars:displayColor = [(0, 1, 0)]",
        wire("primvars:displayColor", "/S.inputs:c", kind="color3f[]"),
    )
    source, sky = (
        prim("Scope", "S", "float3 inputs:c = (0.5, 0, 0)"),
        prim("DomeLight", "Sky", "float inputs:intensity = 1"),
    )
    assert hdr(simulate(box + source + sky + CAMERA))[0, 0] == pytest.approx([0.5, 0, 0], abs=0.002)


def faded(*lines):
    """Declares every output, as a stage for other tools does."""
    inputs = (
        "color3f inputs:emissiveColor = (1, 0, 0)",
        'token inputs:opacityMode = "presence"',
        "token outputs:surface",
    )
    look = surface(
        *inputs, link("float", "opacity", "R.result"), nodes=reader("R", "float", "heat", "float outputs:result")
    )
    return look + shaded("A", *lines) + CLOCK + CAMERA


DRIVEN = (
    "float primvars:heat = 0.125",
    wire("primvars:heat", "/C.outputs:y", kind="float"),
    "float lunco:factor:heat = 0.5",
)


def test_the_commands_see_it_and_usd_sees_the_authored_value(stage, cli):
    file = stage(faded(*DRIVEN), endTimeCode=24, timeCodesPerSecond=24)
    ports = json.loads(cli("ports", file, "/A", "--at", "1", "--json").out)["ports"]
    assert (ports["/A.inputs:heat"]["value"], ports["/A.inputs:heat"]["sources"]) == (0.5, ["/C.outputs:y"])
    for address in ("/A.inputs:heat", "/A.primvars:heat"):
        assert "/C.outputs:y" in cli("why", file, address, "--at", "1").out
    done = cli("verify", file)
    assert done.status == 0 and "/A.primvars:heat" in done.out
    usd, registry = Usd.Stage.Open(str(file)), UsdValidation.ValidationRegistry()
    assert UsdGeom.PrimvarsAPI(usd.GetPrimAtPath("/A")).GetPrimvar("heat").Get() == 0.125
    names = [
        each.name for each in registry.GetValidatorMetadataForKeyword("UsdShadeValidators") if "Sdr" not in each.name
    ]
    assert names and not UsdValidation.ValidationContext(registry.GetOrLoadValidatorsByName(names)).Validate(usd)


@pytest.mark.parametrize(
    ("lines", "status", "said"),
    [
        ([wire("primvars:haet", "/C.outputs:y")], 2, "names: inputs:heat"),
        ([*DRIVEN, wire("heat", "/C.outputs:y")], 2, "is also driven"),
        (
            ['float[] primvars:heat = [0, 1] (interpolation = "vertex")', wire("heat", "/C.outputs:y")],
            2,
            "cannot be driven",
        ),
        (['float[] primvars:heat = [0, 1] (interpolation = "vertex")'], 0, "varies over the surface"),
        (["float3 primvars:heat = (0, 0, 0)"], 2, "is a float3"),
        ([DRIVEN[0], DRIVEN[2]], 0, "its wire is cut"),
        ([*DRIVEN[:2], "float lunco:factor:heat = -1"], 0, "negative factor"),
    ],
)
def test_mistakes_are_named(stage, cli, lines, status, said):
    done = cli("check", stage(faded(*lines)))
    assert done.status == status and said in done.err


def test_a_subset_reads_the_wired_primvar_of_its_mesh(simulate):
    subset = shaded("Part", "int[] indices = [0]", kind="GeomSubset")
    mesh = quad(wire("glow_g", "/C.outputs:y"), subset).replace("rel material:binding = </Look>", "", 1)
    sim = simulate(HOT + mesh + CLOCK + CAMERA)
    sim.run(0.25)
    assert hdr(sim)[0, 0].tolist() == [0, 0.25, 0.5]


def test_a_wire_into_one_component_makes_the_port(simulate):
    box = prim("Cube", "A", "color3f[] primvars:displayColor = [(0, 1, 0)]", wire("displayColor_r", "/C.outputs:y"))
    part = shaded("Part", "int[] indices = [0]", wire("glow_r", "/C.outputs:y"), kind="GeomSubset")
    part = part.replace("{", '{\nuniform token familyName = "materialBind"', 1)
    sim = simulate(HOT + box + quad(part) + CLOCK)
    sim.run(0.5)
    assert sim.read("/A.inputs:displayColor") == (0.5, 1, 0) and sim.read("/Quad/Part.inputs:glow") == (0.5, 0, 0.5)
