"""The manual's examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import lunco
from lunco.simulation.twin import assemble
from tests.helpers import ROOT, at, body, gravity, prim, program


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [re.sub(rf"(?m)^{indent}", "", text) for indent, text in found]


@pytest.fixture(autouse=True)
def _lander():
    Path("stages").mkdir()
    shutil.copy(ROOT / "stages/lander.usda", "stages")


def test_the_readmes_commands(cli):
    """Those of its first block have tests of their own."""
    lines = blocks("README.md", "sh")[1].splitlines()
    assert [cli(*shlex.split(line, comments=True)[1:]).status for line in lines] == [0] * 5


@pytest.mark.parametrize(
    "page", ["README.md", "docs/participants.md", "docs/evidence/recordings.md", "docs/running/python.md"]
)
def test_python_examples(page):
    names = {}
    exec(blocks(page, "python")[0], names)
    assert names["sim"].read("/Lander.outputs:position_y") > 50
    names["sim"].close()


def test_the_scenario(cli, small_pictures):
    Path("s.py").write_text(blocks("docs/evidence/verify.md", "python")[0])
    assert re.search(r"PASS +full thrust", cli("verify", "stages/lander.usda", "--scenario", "s.py", "--until", 3).out)


def test_the_shader_recipe_verifies(stage, cli):
    heater = program("Heater", "Heater.mo") + 'def DistantLight "Sun" {\n}\n'
    files = {
        "hot.wgsl": blocks("docs/pictures/shaders.md", "wgsl")[0],
        "Heater.mo": "model H Real power = 50*time; end H;",
    }
    assert cli("verify", stage("".join(blocks("docs/pictures/shaders.md", "usda")) + heater, files)).status == 0


def test_the_circuit(simulate):
    assert simulate(blocks("docs/models/networks.md", "usda")[0]).read(
        "/Circuit/Lamp.outputs:current"
    ) == pytest.approx(32 / 12.05)


def test_the_hopper(simulate):
    ground = prim("Plane", "Ground", 'uniform token axis = "Y"', apis=["PhysicsCollisionAPI"])
    sim = simulate(gravity(1.62) + ground + blocks("docs/physics/rigid_bodies.md", "usda")[0])
    sim.run(1)
    assert sim.read("/Hopper/Altimeter.outputs:ray_distance") == pytest.approx(10 + (200 / 100 - 1.62) / 2)


def test_the_shoulder(simulate):
    arm = body("Sphere", "Arm", at((0.5, 0, 0)))
    sim = simulate(gravity(0) + arm + blocks("docs/physics/joints.md", "usda")[0])
    sim.run(2)
    assert sim.read("/Shoulder.outputs:angle") == pytest.approx(0.5, abs=1e-3)


def test_the_emitter(stage):
    twin = assemble(stage(blocks("docs/gpu_bodies/crowds.md", "usda")[0]), probe=False)
    assert [len(group) for group in twin.ownership.groups] == [5000]


def links(page):
    found = re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / (target or page.name)).resolve(), section) for target, section in found]


def test_links_lead_to_files_and_their_sections():
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for file, section in links(page):
            assert file.is_file(), page
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text()) if section else [""]
            assert section in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], page


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert {file for file, _ in links(index)} | {index} == set(ROOT.glob("docs/**/*.md"))


def test_the_margin(capsys):
    exec(blocks("docs/evidence/report.md", "python")[0], names := {})
    assert names["landing"].margin == 9000 - names["landing"].series.max() and "PASS" in capsys.readouterr().out


def test_every_public_name_has_a_docstring_and_is_in_the_reference():
    reference = (ROOT / "docs/running/python.md").read_text()
    public = {name: getattr(lunco, name) for name in lunco.__all__}
    public |= {name: member for name, member in vars(lunco.Simulation).items() if not name.startswith("_")}
    assert [name for name, member in public.items() if not member.__doc__] == []
    assert [name for name in public if not re.search(rf"`(lunco\.)?{name}\b", reference)] == []
