"""Twins as the Rust LunCo has them: twin.toml, twin:// paths, loose braces, and features that lunco lacks."""

import json
import logging
import shutil
import zipfile
from pathlib import Path

import pytest

import lunco
from lunco.stage import compose
from tests.helpers import MODELS, prim, program, usda, wire, write


@pytest.fixture(autouse=True)
def _logger(monkeypatch, caplog):
    """--verbose sets the logger up for the rest of the process."""
    monkeypatch.setattr(logging.getLogger("lunco"), "handlers", [])
    caplog.set_level(logging.WARNING, "lunco")


def manifest(name, more=""):
    return f'name = "{name}"\nversion = "0.1.0"\n{more}'


def gain(k):
    return MODELS["Gain.mo"].replace("k = 2", f"k = {k}")


PART = usda(program("Part", "twin://pump/Gain.mo", "double inputs:u = 5"), defaultPrim='"Part"')
BASE = {
    "base/twin.toml": manifest(
        "moonbase", '[usd]\ndefault_scene = "sim/main.usda"\n[[children]]\nname = "left"\npath = "../pump"\n'
    ),
    "base/sim/main.usda": usda(
        prim("Scope", "A", meta="references = @twin://left/part.usda@")
        + program("B", "twin://moonbase/Gain.mo", wire("u", "/A.outputs:y"))
    ),
    "base/.cache/Gain.mo": gain(2),
    "pump/twin.toml": manifest("pump", '[[children]]\nname = "up"\npath = "../base"\n'),
    "pump/part.usda": PART,
    "pump/Gain.mo": gain(3),
    "pump/.cache/Gain.mo": gain(7),
}


@pytest.mark.parametrize("given", ["base", "base/twin.toml", "base/sim/main.usda"])
def test_a_twin_opens_with_its_children_and_its_cache(given):
    write(BASE)
    with lunco.open(given) as sim:
        assert sim.read("/B.outputs:y") == 5 * 3 * 2


@pytest.mark.parametrize("library", ["shelf", "shelf/pump"])
def test_a_twin_in_a_library(stage, library):
    write({"shelf/pump/twin.toml": manifest("pump"), "shelf/pump/part.usda": PART, "shelf/pump/Gain.mo": gain(3)})
    name = stage(prim("Scope", "A", meta="references = @twin://pump/part.usda@"))
    with lunco.open(name, libraries=[library]) as sim:
        assert sim.read("/A.outputs:y") == 15


def test_a_pack_holds_and_names_a_twins_files(cli):
    write(BASE)
    assert cli("pack", "base", "-o", "a.lunco").status == 0
    with zipfile.ZipFile("a.lunco") as pack:
        names = set(json.loads(pack.read("pack.json"))["names"].values())
    assert names >= {"../twin.toml", "../.cache/Gain.mo", "../../pump/twin.toml", "../../pump/Gain.mo"}
    shutil.rmtree("base")
    shutil.rmtree("pump")
    with lunco.open("a.lunco") as sim:
        assert sim.read("/B.outputs:y") == 30


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("base/twin.toml", "default_scene", "default_scen", "twin.toml:4: usd.default_scen: is not a known key"),
        ("base/twin.toml", "sim/main", "sim/mian", "Nearest valid names: main.usda"),
        ("base/twin.toml", 'default_scene = "sim/main.usda"', "", "Nearest valid names: sim/main.usda"),
        ("pump/twin.toml", 'name = "pump"', "", "twin.toml: has no `name`"),
        ("base/sim/main.usda", "//left/", "//lefd/", "has the name 'lefd'"),
        ("base/sim/main.usda", "left/part", "left/prat", "cannot find the layer @twin://left/prat.usda@"),
    ],
)
def test_mistakes_in_a_twin(cli, file, old, new, said):
    write(BASE | {file: BASE[file].replace(old, new)})
    outcome = cli("check", "base")
    assert outcome.status == 2
    assert said in outcome.err


def test_a_broken_manifest_does_not_stop_a_stage_that_needs_none(simulate):
    assert simulate(program("G", "Gain.mo", "double inputs:u = 1"), {"twin.toml": "?"}).read("/G.outputs:y") == 2


@pytest.mark.parametrize("folder", ["", "models/"])
def test_a_twins_package_wins_over_the_shipped_one(simulate, folder):
    files = {
        "twin.toml": manifest("hut"),
        f"{folder}LunCo/package.mo": "package LunCo constant Real own = 11; end LunCo;",
        "sim/M.mo": "model M output Real y = LunCo.own; end M;",
    }
    assert simulate(program("M", "twin://hut/sim/M.mo"), files).read("/M.outputs:y") == 11


LOOSE = """#usda 1.0
def Scope "A" { def Scope "B" { def Scope "C" { string text = "{ a } # b" } } def Scope "D" { } }
def Scope "E"  # a } in a comment
{
    double x = 1 (customData = { double min = -1.5 string unit = "m" dictionary d = { int[] a = [1] int b = 2 } })
    double y.timeSamples = { 0: 1, 1: 2 }
    LAST
}
"""


def test_loose_braces_are_read_with_a_warning_at_their_line():
    write({"part.usda": LOOSE.replace("LAST", ""), "top.usda": "#usda 1.0\n(subLayers = [@part.usda@])\n"})
    stage = compose(Path("top.usda"))
    assert [str(found).split(": ")[:3] for found in stage.diagnostics] == [["warning", "part.usda:2", "loose braces"]]
    assert [str(each.GetPath()) for each in stage.prims] == ["/A", "/A/B", "/A/B/C", "/A/D", "/E"]
    assert stage.usd.GetAttributeAtPath("/A/B/C.text").Get() == "{ a } # b"
    data = stage.usd.GetAttributeAtPath("/E.x").GetCustomData()
    assert (data["min"], data["unit"], list(data["d"]["a"]), data["d"]["b"]) == (-1.5, "m", [1], 2)


@pytest.mark.parametrize("mistake", ["double z = = 1", "double inputs:u.connect = </Nowhere.outputs:y>"])
def test_errors_after_loose_braces_keep_their_lines(cli, mistake):
    write({"a.usda": LOOSE.replace("LAST", mistake)})
    assert "error: a.usda:7: " in cli("check", "a.usda").err


def test_what_is_not_run_is_summed_up_and_hides_no_mistake(stage, cli):
    name = stage(
        "".join(program(f"S{n}", f"s{n}.rhai", "float lunco:param:gain = 1") for n in range(20))
        + prim("Xform", "Moon", "double lunco:orbit:eccentricity = 0", apis=["LunCoOrbitAPI", "LunCoRaycastApi"])
        + prim("Xform", "Hull", "bool lunco:spawnable = true", meta="references = @hull.glb@")
        + prim("Scope", "Typos", "float lunco:wheel:radios = 1", "float lunco:tire:friction = 1")
        + program("G", "Gain.mo", "double inputs:u = 4", "float lunco:param:k = 3", "float lunco:factor = 2")
        + prim("Scope", "Key", 'string lunco:port = "u"', "float lunco:factor = -1")
    )
    brief, verbose = cli("check", name), cli("check", name, "--verbose")
    mistakes, _, summary = brief.err.partition("warning: lunco does not run these")
    assert (brief.status, len(summary.splitlines()), mistakes.count("warning: ")) == (0, 5, 5)
    for each in ("LunCoRaycastApi", "lunco:wheel:radios", "lunco:tire:friction", "with inputs:k", "/G.lunco:factor"):
        assert each in mistakes
    for each in ("s0.rhai", "and 18 more", "hull.glb", "LunCoOrbitAPI", "lunco:spawnable"):
        assert each in summary
    assert verbose.err.count("lunco does not run Rhai scripts") == 20
    assert cli("check", name, "--strict").status == 2
    with lunco.open(name) as sim:
        assert sim.read("/G.outputs:y") == 8


def test_an_assets_mistake_is_said_once_for_all_its_uses(stage, cli):
    part = usda(prim("Cube", "P", "rel material:binding = <Gone>", apis=["MaterialBindingAPI"]), defaultPrim='"P"')
    name = stage("".join(prim("Cube", name, meta="references = @p.usda@") for name in "ABCD"), {"p.usda": part})
    brief, verbose = cli("check", name), cli("check", name, "--verbose")
    assert (brief.status, brief.err.count("warning: "), verbose.err.count("warning: ")) == (0, 1, 4)
    assert "(here and on 3 other prims)" in brief.err


def test_a_place_in_the_game_ui_cuts_no_wire_and_excuses_no_mistake(simulate, refused):
    shown = ["LunCoUiSchemaAPI"]
    source = program("A", "Gain.mo", "double inputs:u = 4")
    relay = prim("Scope", "Bus", wire("x", "/A.outputs:y"), apis=shown)
    assert simulate(source + relay + program("B", "Gain.mo", wire("u", "/Bus.inputs:x"))).read("/B.outputs:y") == 16
    model = prim("Scope", "A", "uniform asset info:sourceAsset = @Gain.mo@", apis=["LunCoProgramAPI", *shown])
    assert "/A.outputs:yy is not a port" in refused(model + program("B", "Gain.mo", wire("u", "/A.outputs:yy")))


def test_a_placeholder_is_hidden_and_an_avatars_aim_is_game_ui(simulate):
    avatar = prim("Xform", "Avatar", "double3 lunco:cameraLookAt = (0, 1, 0)", apis=["LunCoAvatarAPI"])
    sim = simulate(avatar + prim("Cube", "Beam", "bool lunco:placeholder = true") + prim("Cube", "Box"))
    assert (sim.read("/Beam.inputs:visible"), sim.read("/Box.inputs:visible")) == (0, 1)
    assert [found.message for found in sim.diagnostics if not found.not_run] == []
