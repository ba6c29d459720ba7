import csv
import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.helpers import LANDER, ROOT, body, program, wire
from tests.processes import python

CHAIN = program("C", "Clock.mo") + program("G", "Gain.mo", wire("u", "/C.outputs:y"))


@pytest.mark.parametrize("path", sorted(ROOT.glob("stages/*.usda")), ids=lambda path: path.name)
def test_every_shipped_stage_is_clean(cli, path):
    done = cli("check", path, "--strict")
    assert (done.status, done.err) == (0, "")


def test_check_reports_every_problem_at_once(stage, cli):
    done = cli(
        "check",
        stage(program("A", "Missing.mo") + program("B", "Gain.mo", wire("u", "/B.outputs:z")) + body("Mesh", "M")),
    )
    assert done.status == 2 and done.err.count("error: stage.usda:") == 3 and "3 errors" in done.out


def test_strict_makes_warnings_count(stage, cli):
    path = stage(body("Cube", "B"))
    assert (cli("check", path).status, cli("check", path, "--strict").status) == (0, 2)


def test_ports(stage, cli):
    done = cli("ports", stage(CHAIN), "/G", "--at", 0.5, "--set", "/G.inputs:k=3", "--json")
    assert json.loads(done.out) == {
        "time": 0.5,
        "ports": {
            "/G.inputs:k": {"value": 3, "unit": "", "sources": []},
            "/G.inputs:u": {"value": 0.5, "unit": "", "sources": ["/C.outputs:y"]},
            "/G.outputs:y": {"value": 1.5, "unit": "", "sources": []},
        },
    }
    listed = cli("ports", LANDER, "/Lander/LegPX_Strut").out
    assert "<- /Lander/LegPX_Spring.outputs:force" in listed and " 1, 0, 0, 0\n" in listed  # and no unit "1"


def test_run_writes_every_tick_with_all_digits(stage, cli):
    assert cli("run", stage(CHAIN, endTimeCode=24), "--dt", "1/3", "--record", "/G.out*", "-o", "a/run.csv").status == 0
    header, *rows = csv.reader(Path("a/run.csv").read_text().splitlines())
    assert header == ["time", "/G.outputs:y"]
    assert [list(map(float, row)) for row in rows] == [[tick * (1 / 3), 2 * tick * (1 / 3)] for tick in range(4)]
    assert cli("run", "stage.usda", "--until", 0).out == "time,/C.outputs:y,/G.inputs:u,/G.outputs:y\n0.0,0.0,0.0,0.0\n"


def test_a_fault_exits_with_1_and_keeps_the_recording(stage, cli):
    path = stage(program("M", "M.mo"), {"M.mo": "model M output Real y = 1 / (0.5 - time); end M;"})
    done = cli("run", path, "--until", 1, "-o", "run.csv")
    assert done.status == 1 and "/M.outputs:y is not finite (inf) at tick 30" in done.err
    assert len(Path("run.csv").read_text().splitlines()) == 1 + 30


def test_render(cli):
    assert cli("render", LANDER, "--at", 6, "--size", "96x54", "--camera", "/Lander/Chase", "-o", "a.png").status == 0
    picture = Image.open("a.png")
    assert picture.size == (96, 54) and len(picture.getcolors(1 << 16)) > 100


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("check none.usda", "none.usda: no such file"),
        ("check Gain.mo", "not a USD file"),
        ("check .", "is a folder with no twin.toml"),
        ("check empty.usda", "#usda 1.0"),
        ("check stage.usda --layer none.usda", "none.usda: no such file"),
        ("check stage.usda --library none", "not a folder"),
        ("check stage.usda --dt 0", "positive"),
        ("check stage.usda --set /G.inputs:uu=1", "inputs:u"),
        ("check stage.usda --set /G.inputs:u=fast", "'fast' is not a number"),
        ("check stage.usda --set /G.inputs:u", "is not ADDRESS=VALUE"),
        ("ports stage.usda /H", "there is no prim /H"),
        ("ports stage.usda --at -1", "not a number of seconds"),
        ("run stage.usda", "--until"),
        ("run stage.usda --until 1 --record /G.outputs:z", "outputs:y"),
        ("run stage.usda --until 1 -o stage.usda", "one of the stage's own files"),
        ("run stage.usda --until 1 -o Gain.mo/a.csv", "Gain.mo"),
        ("render stage.usda -o a.gif", "only .png, .mp4 and .webp"),
        ("render stage.usda -o a.png --size 0x4", "not a width and height"),
        ("render stage.usda -o a.png --size 99999x4", "cannot draw"),
        ("render stage.usda -o a.png --camera /C", "there is no camera /C"),
        ("verify stage.usda --scenario none.py", "none.py: no such file"),
        ("verify stage.usda --scenario empty.usda", "defines no scenario"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(stage, cli, arguments, said):
    stage(CHAIN, {"empty.usda": ""})
    done = cli(*arguments.split())
    assert done.status == 2 and said in done.err and "Traceback" not in done.err


def test_no_command_lists_the_commands(cli):
    done = cli()
    assert done.status == 2 and "doctor" in done.err and not done.out


def test_help_imports_nothing_heavy():
    done = python("-X", "importtime", "-m", "lunco", "--help")
    assert done.returncode == 0 and not any(name in done.stderr for name in ("numpy", "pxr", "mujoco", "wgpu"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Vulkan's drivers can be hidden")
@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("run --until 0.1", 0, "time,"),
        ("check --strict", 0, "shaders were read but not compiled"),
        ("render -o a.png", 2, "mesa-vulkan-drivers"),
        ("verify", 3, "no GPU adapter"),
    ],
)
def test_with_no_gpu_only_pictures_are_lost(arguments, status, said):
    done = python("-m", "lunco", *arguments.split(), LANDER, VK_DRIVER_FILES="/none", VK_ICD_FILENAMES="/none")
    assert done.returncode == status and said in done.stdout + done.stderr and "Traceback" not in done.stderr
