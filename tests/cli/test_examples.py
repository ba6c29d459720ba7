"""`lunco examples`, `lunco new`, and stages by name."""

import re
from pathlib import Path

import pytest

import lunco
from lunco.simulation import assemble
from lunco.stage.examples import copy_example, list_examples
from tests.helpers import ROOT, program, usda


def test_the_list_has_whole_stages_with_their_docs_and_no_parts(cli):
    rows = dict(line.split(maxsplit=1) for line in cli("examples").out.partition("\n\n")[0].splitlines())
    assert {"lander", "swarm/rain", "starter/hotplate"} <= rows.keys()
    assert not {"components/leg", "physics/studio", "swarm/meshes/block", "dispersion/leaky_damper"} & rows.keys()
    assert rows["swarm/rain"].startswith("Balls, cubes and rods") and all(doc.endswith(".") for doc in rows.values())


def test_a_name_opens_the_shipped_stage():
    Path("starter/hotplate").mkdir(parents=True)  # such as a folder of evidence, which holds no stage
    with lunco.open("starter/hotplate") as sim:
        assert sim.read("/Heater.outputs:temperature") == 293


def test_a_local_file_wins(stage, cli):
    stage("", {"lander.usda": usda(program("Mine", "Gain.mo"))})
    assert "/Mine.outputs:y" in cli("ports", "lander").out


def test_a_name_opens_the_shipped_sweep_unless_a_local_file_has_it(cli):
    assert "from 0 to 199" in cli("sweep", "dispersion/landing", "--case", 200).err
    Path("dispersion").mkdir()
    Path("dispersion/landing.toml").write_text("mine = 1")
    assert "mine" in cli("sweep", "dispersion/landing", "--case", 200).err


def test_a_copy_in_a_folder_of_the_same_name_is_not_passed_over(cli):
    cli("new", "lander", "--from", "lander")
    done = cli("check", "lander")
    assert done.status == 2 and "is a folder" in done.err and "lander.usda" in done.err


@pytest.mark.parametrize(
    ("command", "offered"),
    [
        ("check landr", "lander"),
        ("check rain", "swarm/rain"),
        ("check swarm", "swarm/drape"),
        ("check stages/lander.usda", "lander"),
        ("new here --from Rope", "physics/rope"),
    ],
)
def test_a_wrong_name_gets_suggestions(cli, command, offered):
    done = cli(*command.split())
    assert done.status == 2 and f"Nearest examples: {offered}" in done.err and not Path("here").exists()


@pytest.mark.parametrize(("example", "taken"), [("starter/hotplate", "plate.wgsl"), ("lander", "components")])
def test_new_writes_nothing_if_a_name_is_taken(cli, example, taken):
    Path(taken).write_text("mine")
    done = cli("new", ".", "--from", example)
    assert done.status == 2 and f"{taken}: exists already" in done.err
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [(taken, "mine")]


def test_every_copy_holds_the_files_that_it_names():
    for name in list_examples():
        files = {file.resolve() for file in copy_example(name, Path(name))}
        for file in (file for file in files if file.suffix in (".usda", ".wgsl")):
            text = file.read_text(encoding="utf-8")
            named = re.findall(r"@(\S+)@" if file.suffix == ".usda" else r'#import "(.*)"', text)
            own = [each for each in named if not each.startswith(("lunco://wgsl/", "lunco://fmus/"))]
            assert {(file.parent / each).resolve() for each in own} <= files, file


def test_a_copy_has_the_ports_of_its_original_and_reads_none_of_its_files(cli):
    assert cli("new", "é x", "--from", "swarm/footpad").status == 0
    original, copy = (assemble(name, probe=False) for name in ("swarm/footpad", "é x/footpad.usda"))
    assert not list(copy.stage.diagnostics) and copy.authored.keys() == original.authored.keys()
    assert not any(file.is_relative_to(ROOT / "stages") for file in copy.stage.assets.files)
