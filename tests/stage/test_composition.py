from pathlib import Path

import pytest
from pxr import Sdf, Usd, UsdUtils

import lunco
from tests.helpers import MODELS, ROOT, prim, program, usda, warnings_of, wire
from tests.processes import python

PART = usda(
    prim(
        "Xform",
        "Part",
        "double inputs:u = 1",
        wire("outputs:y", "/Part/Gain.outputs:y"),
        program("Gain", "Gain.mo", wire("u", "/Part.inputs:u")),
    ),
    defaultPrim='"Part"',
)
LIBRARY = {"parts/part.usda": PART, "parts/Gain.mo": MODELS["Gain.mo"].replace("k = 2", "k = 3")}


@pytest.mark.parametrize("path", ["parts/part.usda", "lunco://parts/part.usda", "parts\\part.usda"])
@pytest.mark.parametrize("arc", ["references = @{}@", "payload = @{}@", "instanceable = true\nreferences = @{}@"])
def test_each_use_of_an_asset_runs_alone_with_the_model_beside_its_layer(simulate, path, arc):
    uses = [prim("Xform", name, f"double inputs:u = {u}", meta=arc.format(path)) for name, u in ("A5", "B7")]
    sim = simulate("".join(uses), LIBRARY)
    assert (sim.read("/A.outputs:y"), sim.read("/B/Gain.outputs:y")) == (15, 21)


def test_binary_and_packaged_stages(stage):
    Sdf.Layer.FindOrOpen(stage(program("G", "./Gain.mo", "double inputs:u = 4"))).Export("stage.usdc")
    assert UsdUtils.CreateNewUsdzPackage("stage.usda", "stage.usdz")
    with lunco.open("stage.usdc") as sim:
        assert sim.read("/G.outputs:y") == 8
    Path("Gain.mo").unlink()
    with lunco.open("stage.usdz") as sim:
        assert sim.read("/G.outputs:y") == 8


VARIANTS = prim(
    "Scope",
    "V",
    'variantSet "size" = {\n"small" {\ndouble inputs:x = 1\n}\n"large" {\ndouble inputs:x = 9\n}\n}',
    wire("outputs:x", "/V.inputs:x"),
    meta='variants = {\nstring size = "small"\n}\nprepend variantSets = "size"',
)


@pytest.mark.parametrize(("choices", "expected"), [([], 1), (["size=large"], 9), (["/V{size=large}"], 9)])
def test_variants(simulate, choices, expected):
    assert simulate(VARIANTS, variants=choices).read("/V.outputs:x") == expected


def test_unknown_variant_names_the_valid_ones(refused):
    assert "large" in refused(VARIANTS, variants=["size=larg"])
    assert "/V{size=}" in refused(VARIANTS, variants=["sise=large"])


def test_what_usd_passes_over_in_silence_is_reported(simulate):
    assert "selects 'smal'" in warnings_of(
        simulate(VARIANTS.replace('size = "small"', 'size = "smal"').replace("double outputs", "#"))
    )
    files = {"cm.usda": usda(prim("Cube", "C"), metersPerUnit=0.01)}
    assert "cm.usda: has metersPerUnit = 0.01" in warnings_of(
        simulate(prim("Cube", "C", meta="references = @cm.usda@</C>"), files)
    )


def test_later_layers_are_stronger_and_count_time_as_the_stage_does(simulate):
    files = {
        "a.usda": usda(prim("over", "G", "double inputs:k = 5", "double inputs:u.timeSamples = {0: 0, 100: 1}")),
        "b.usda": usda(prim("over", "G", "double inputs:k = 8")),
    }
    sim = simulate(program("G", "Gain.mo"), files, {"timeCodesPerSecond": 100}, layers=["a.usda", "b.usda"])
    sim.run(0.5)
    assert sim.read("/G.outputs:y") == pytest.approx(4)


def test_libraries_come_before_ancestors_and_shadowing_is_reported(simulate):
    files = {"lib/Gain.mo": MODELS["Gain.mo"].replace("k = 2", "k = 6")}
    assert simulate(program("G", "lunco://Gain.mo"), files, libraries=["lib"]).read("/G.outputs:y") == 6
    assert simulate(program("G", "lunco://Gain.mo"), files).read("/G.outputs:y") == 2
    sim = simulate(prim("Cube", "C"), {"wgsl/pbr_lit.wgsl": (ROOT / "wgsl/pbr_lit.wgsl").read_text()})
    assert "shadows the shipped lunco://wgsl/pbr_lit.wgsl" in warnings_of(sim)


def test_a_stage_in_memory_keeps_its_edits_and_is_not_changed(stage):
    usd = Usd.Stage.Open(stage(prim("Xform", "A", meta="references = @lunco://parts/part.usda@"), LIBRARY))
    usd.SetEditTarget(usd.GetSessionLayer())
    usd.GetPrimAtPath("/A").CreateAttribute("inputs:u", Sdf.ValueTypeNames.Double).Set(4)
    before = [layer.ExportToString() for layer in usd.GetLayerStack()]
    with lunco.open(usd) as sim:
        assert sim.read("/A.outputs:y") == 12
    assert [layer.ExportToString() for layer in usd.GetLayerStack()] == before


def test_an_edited_file_is_read_afresh(simulate):
    first, second = (simulate(program("G", "Gain.mo", f"double inputs:u = {u}")) for u in (1, 30))
    assert (first.read("/G.outputs:y"), second.read("/G.outputs:y")) == (2, 60)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(encoding):
    for name, text in {"s.usda": usda("# café\n" + program("G", "Gain.mo")), **MODELS}.items():
        Path(name).write_bytes((text + "\n// é\n" * name.endswith("mo")).replace("\n", "\r\n").encode(encoding))
    with lunco.open("s.usda") as sim:
        assert sim.read("/G.outputs:y") == 2


def test_a_missing_or_broken_layer_is_named_with_its_line(refused):
    assert "cannot find the layer @lunco://none.usda@" in refused(
        prim("Xform", "A", meta="references = @lunco://none.usda@")
    )
    broken = {"bad.usda": '#usda 1.0\ndef Xform "A" {\n\n    float x = = 1\n}\n'}
    for path in ("bad.usda", "lunco://bad.usda"):
        assert "bad.usda:4: USD syntax error" in refused(prim("Xform", "A", meta=f"references = @{path}@</A>"), broken)


def test_a_wire_that_usd_drops_at_an_assets_edge_is_an_error(refused):
    part = usda(program("G", "Gain.mo", wire("u", "/Outside.outputs:y")))
    text = refused(
        prim("Scope", "G", meta="references = @p.usda@</G>") + program("Outside", "Clock.mo"), {"p.usda": part}
    )
    assert "p.usda:" in text and "leaves its referenced asset" in text


def test_an_error_names_the_layer_and_line_that_author_the_wire(refused):
    over = '#usda 1.0\nover "G"\n{\n    # inputs:u.connect\n    double inputs:u.connect = </C.outputs:yy>\n}\n'
    text = refused(
        program("G", "Gain.mo", "double inputs:u = 1") + program("C", "Clock.mo"), {"o.usda": over}, layers=["o.usda"]
    )
    assert "o.usda:5: /G.inputs:u: its source /C.outputs:yy is not a port" in text
    assert "Nearest valid names: outputs:y" in text


def test_the_lander_is_the_same_with_the_schema_plugin_registered():
    script = """
from pxr import Usd
import lunco, sys
schemas = Usd.SchemaRegistry()
assert schemas.FindConcretePrimDefinition("LunCoRequirement").GetAttributeFallbackValue("lunco:holds") == "always"
assert schemas.FindAppliedAPIPrimDefinition("LunCoEngineAPI").GetPropertyNames() == ["lunco:engine:plume"]
sim = lunco.open(sys.argv[1])
sim.run(6)
print(len(sim.diagnostics), repr(sim.read("/Lander.outputs:position_y")))
"""
    lander = ROOT / "stages/lander.usda"
    done = python("-c", script, lander, PXR_PLUGINPATH_NAME=ROOT / "lunco/stage/schema")
    with lunco.open(lander) as sim:
        sim.run(6)
        assert (done.stderr, done.stdout) == ("", f"0 {sim.read('/Lander.outputs:position_y')!r}\n")
