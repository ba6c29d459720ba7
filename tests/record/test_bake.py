"""Bakes, read by stock USD in a process that has not imported lunco."""

import json
import math
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import lunco
from lunco.graph import Engine
from lunco.rigid.poses import rotation
from lunco.simulation.provenance.inputs import sha256
from tests.helpers import LANDER, RED, ROOT, at, body, gravity, material, prim, program, shaded, usda, wire
from tests.processes import python

CLOCK, TIME = program("Clock", "Clock.mo"), "/Clock.outputs:y"
FALL = gravity(2) + body("Sphere", "Ball", at((0, 10, 0)))


def play(file, *seconds):
    done = python("-I", Path(__file__).with_name("play.py"), file, *seconds, PXR_PLUGINPATH_NAME=None)
    assert (done.returncode, done.stderr) == (0, "")
    facts = json.loads(done.stdout)
    facts["at"] = [{k: np.array(v) if isinstance(v, list) else v for k, v in each.items()} for each in facts["at"]]
    return SimpleNamespace(**facts)


@pytest.fixture
def baked(cli):
    def run(stage, *options, file="run.usdc", at=()):
        outcome = cli("run", stage, "-o", file, *options)
        assert outcome.status == 0, outcome.err
        return play(file, *at)

    return run


def about(axis, angle):
    return rotation((math.cos(angle / 2), *math.sin(angle / 2) * np.eye(3)[axis]))


def test_nested_bodies_fall_and_spin_in_the_stages_own_units_and_time_codes(stage, baked):
    inner = body("Sphere", "Inner", at((0, 900, 0)), "vector3f physics:velocity = (0, 0, 0)")
    spinner = body("Sphere", "Outer", at((50, 0, 0)), "vector3f physics:angularVelocity = (0, 0, 90)", inner)
    slab = body(
        "Xform",
        "Slab",
        at((0, 0, 100)),
        "vector3f physics:angularVelocity = (0, 0, 90)",
        "float physics:mass = 1",
        "float3 physics:diagonalInertia = (1, 1, 1)",
        apis=["PhysicsMassAPI"],
    )
    prims = gravity(200) + prim("Xform", "Rig", at((0, 0, 1000), scale=(2, 2, 2)), spinner)
    prims += prim("Xform", "Uneven", at((900, 0, 0), scale=(1, 3, 2)), slab) + prim("Cube", "Still")
    metadata = {"metersPerUnit": 0.01, "upAxis": '"Z"', "timeCodesPerSecond": 25, "startTimeCode": 100}
    run = baked(stage(prims, endTimeCode=125, **metadata), "--fps", 4, file="out/run.usda", at=(0, 1, 0.125))
    assert (run.codes, run.units, run.layers) == ([100, 125, 25], [0.01, "Z"], ["../stage.usda"])
    start, end, between = run.at
    assert start["/Rig/Outer/Inner"][:3, 3] == pytest.approx([100, 1800, 1000])
    for path, place, scale in (("/Rig/Outer", (100, 0, 900), (2, 2, 2)), ("/Uneven/Slab", (900, 0, 100), (1, 3, 2))):
        assert end[path][:3, 3] == pytest.approx(place, abs=0.3)  # g t² / 2, less g t h / 2 for the substep
        assert end[path][:3, :3] == pytest.approx(about(2, math.pi / 2) * scale, abs=1e-5)
    assert end["/Rig/Outer/Inner"][:3, 3] == pytest.approx([100, 1800, 900], abs=0.3)
    assert between["/Rig/Outer"][:3, :3] == pytest.approx(2 * about(2, math.pi / 16), abs=1e-5)
    assert end["/Rig/Outer.physics:rigidBodyEnabled"] == 0
    assert {path: n for path, n in run.samples.items() if not path.startswith(("/Uneven/", "/Rig/Outer/"))} == {
        "/Rig/Outer.xformOp:translate:baked": 5,
        "/Rig/Outer.xformOp:orient:baked": 5,
    }


def test_driven_transforms_visibility_lights_and_uniforms(stage, baked):
    pivot = """double3 xformOp:translate:pivot = (1, 0, 0)\nfloat xformOp:rotateZ = 0
    uniform token[] xformOpOrder = ["xformOp:translate:pivot", "xformOp:rotateZ", "!invert!xformOp:translate:pivot"]"""
    prims = [
        CLOCK,
        prim("Cube", "Door", pivot, wire("rotation_z", TIME)),
        prim("Cone", "Plume", at(rotate=(30, 0, 0)), wire("scale_y", TIME), wire("visible", TIME)),
        prim("Cube", "Held", "double inputs:translation_x = 3"),
        program("Ramp", "Gain.mo", "double inputs:u.timeSamples = {12: 0, 24: 0.5}"),
        prim("Cube", "Late", wire("translation_x", "/Ramp.outputs:y")),
        prim(
            "SphereLight", "Lamp", "float inputs:radius = 1\nfloat inputs:exposure = 3", wire("light_intensity", TIME)
        ),
        prim(
            "SphereLight", "Bulb", "float inputs:intensity = 7", wire("light_radius", TIME), wire("light_color_g", TIME)
        ),
        prim("DistantLight", "Sun", wire("sun_elevation", TIME)),
        material("Look", "red.wgsl") + shaded("Hot", wire("level", TIME)) + shaded("Cold"),
        prim("Cube", "Paint", wire("primvars:displayOpacity", TIME, kind="float[]")),
    ]
    run = baked(stage("".join(prims), {"red.wgsl": RED}), "--until", 1, at=(0.25, 0.75))
    for t, now in zip((0.25, 0.75), run.at, strict=True):
        assert now["/Door"][:3] == pytest.approx(np.column_stack([about(2, t), [1 - math.cos(t), -math.sin(t), 0]]))
        assert now["/Plume"][:3, :3] == pytest.approx(about(0, math.radians(30)) * (1, t, 1))
        assert now["/Plume.visibility"] == ("inherited" if t >= 0.5 else "invisible")
        assert (now["/Held"][0, 3], now["/Late"][0, 3]) == pytest.approx((3, max(0, 2 * t - 1)))
        assert (now["/Lamp.inputs:intensity"], now["/Lamp.inputs:exposure"]) == (t / 4, 0)  # twice the usual radius
        assert [now[f"/Bulb.inputs:{name}"] for name in ("intensity", "normalize", "radius")] == [7, 1, t]
        assert now["/Bulb.inputs:color"] == pytest.approx([1, t, 1])
        assert now["/Sun"][:3, 2] == pytest.approx([0, math.sin(t), math.cos(t)])
        assert (now["/Hot.primvars:level"], now["/Paint.primvars:displayOpacity"].tolist()) == (t, [t])
    assert not [path for path in run.samples if path.startswith(("/Held", "/Cold", "/Bulb.inputs:intensity"))]
    assert (run.samples["/Plume.visibility"], run.samples["/Late.xformOp:translate:baked"]) == (3, 32)


@pytest.mark.parametrize("scheme", ["./", "lunco://"])
def test_layers_variants_instances_and_assets_survive_a_move(stage, baked, scheme):
    ball = body("Sphere", "Ball", "asset picture = @./p.png@", "asset shared = @lunco://parts/p.png@")
    sizes = 'variantSet "size" = {\n"small" {\n}\n"big" {\ndef Cube "Extra" {\n}\n}\n}'
    prims = gravity(2) + prim("Xform", "A", meta=f"instanceable = true\nreferences = @{scheme}parts/part.usda@</Part>")
    prims += prim("Xform", "B", sizes, meta='variantSets = "size"\nvariants = {string size = "small"}')
    files = {
        "twin/stage.usda": usda(prims, timeCodesPerSecond=10),
        "twin/parts/part.usda": usda(prim("Xform", "Part", ball)),
        "twin/parts/p.png": "",
        "twin/more.usda": usda(
            prim("over", "A", at((5, 0, 0))) + prim("over", "B", "double a.timeSamples = {0: 0, 10: 1}")
        ),
    }
    stage("", files)
    options = "--until", 1, "--layer", "twin/more.usda", "--variant", "size=big"
    run = baked("twin/stage.usda", *options, file="twin/out/run.usdc")
    assert run.layers == (["../more.usda", "../stage.usda"] if scheme == "./" else [])
    assert json.loads(run.data["lunco:manifest"])["inputs"]["more.usda"] == sha256(Path("twin/more.usda"))
    shutil.move("twin", "moved")
    (now,) = play("moved/out/run.usdc", 1).at
    assert now["/A/Ball"][:3, 3] == pytest.approx([5, -1, 0], abs=0.003)
    assert ("/B/Extra" in now, now["/B.a"]) == (True, 1)
    assert Path(now["/A/Ball.picture"]) == Path(now["/A/Ball.shared"]) == Path("moved/parts/p.png").resolve()


def test_the_bake_of_a_pack_stands_alone(stage, cli, baked):
    sky = prim("DomeLight", "Sky", "asset inputs:texture:file = @sky.png@")
    Image.new("RGB", (2, 1)).save("sky.png")
    assert cli("pack", stage(FALL + sky), "-o", "twin.lunco").status == 0
    run = baked("twin.lunco", "--until", 1, file="out/run.usdc", at=[1])
    assert (run.layers, run.at[0]["/Ball"][1, 3]) == ([], pytest.approx(9, abs=0.003))
    assert Path(run.at[0]["/Sky.inputs:texture:file"]).parent == Path("out/run_files").resolve()


def test_a_body_does_not_ride_twice_on_an_animated_parent(stage, baked):
    moving = "double3 xformOp:translate.timeSamples = {0: (0, 0, 0), 24: (4, 0, 0)}"
    moving += '\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    prims = gravity(2) + prim("Xform", "Cart", moving, body("Cube", "Box", "bool physics:kinematicEnabled = true"))
    (now,) = baked(stage(prims + prim("Camera", "Eye", moving)), "--until", 1, at=[0.5]).at
    assert (now["/Cart/Box"][0, 3], now["/Eye"][0, 3]) == pytest.approx((2, 2))


def test_the_lander_against_its_ports(baked):
    (now,) = baked(LANDER, "--until", 2, "--fps", 2, at=[2]).at
    with lunco.open(LANDER) as sim:
        sim.run(2)
        ports = sim.read_ports()
    bodies = [address.partition(".")[0] for address in ports if address.endswith(".outputs:quat_w")]
    assert len(bodies) > 1
    for path in bodies:
        assert now[path][:3, 3] == pytest.approx([ports[f"{path}.outputs:position_{n}"] for n in "xyz"], abs=1e-9)
        assert now[path][:3, :3] == pytest.approx(
            rotation([ports[f"{path}.outputs:quat_{n}"] for n in "wxyz"]), abs=1e-6
        )
    assert now["/Lander/LegPX_Strut.primvars:load_frac"] == pytest.approx(ports["/Lander/LegPX_Strut.inputs:load_frac"])


@pytest.mark.parametrize("owner", ["cpu", "gpu"])
def test_crowds_and_single_bodies_of_either_solver(stage, baked, owner):
    own = f'token lunco:body:owner = "{owner}"'
    lines = "point3f[] positions = [(0, 0, 0), (300, 0, 0), (600, 0, 0)]\nint[] protoIndices = [0, 0, 0]"
    lines += "\nint64[] ids = [7, 8, 9]\nint64[] invisibleIds = [8]\nrel prototypes = </Crowd/Kinds/Ball>"
    kinds = prim("over", "Kinds", body("Sphere", "Ball", "double radius = 50"))
    spin = "vector3f[] angularVelocities = [(0, 90, 0), (0, 90, 0), (0, 90, 0)]"
    crowd = prim("PointInstancer", "Crowd", own, at((0, 1000, 0), (0, 90, 0), (2, 2, 2)), lines, spin, kinds)
    single = body("Sphere", "One", own, at((900, 0, 0)), "double radius = 50")
    (now,) = baked(stage(gravity(200) + crowd + single, metersPerUnit=0.01), "--until", 0.5, "--fps", 4, at=[0.5]).at
    instances = now["/Crowd instances"]
    assert instances[:, :3, 3] == pytest.approx(np.array([[0, 975, 0], [0, 975, -1200]]), abs=0.2)
    assert instances[1, :3, :3] == pytest.approx(2 * about(1, 0.75 * math.pi), abs=1e-3)
    assert now["/One"][:3, 3] == pytest.approx([900, -25, 0], abs=0.2)


@pytest.mark.parametrize("owner", ["cpu", "gpu"])
def test_cloth_falls(stage, baked, owner):
    lines = "point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)]\nint[] faceVertexCounts = [3, 3]"
    lines += "\nint[] faceVertexIndices = [0, 2, 1, 0, 3, 2]"
    lines += "\nnormal3f[] normals = [(0, 1, 0), (0, 1, 0), (0, 1, 0), (0, 1, 0)]"
    sheet = prim(
        "Mesh",
        "Sheet",
        lines,
        at((0, 5, 0), scale=(2, 2, 2)),
        f'token lunco:body:owner = "{owner}"',
        apis=["LunCoClothAPI"],
    )
    (now,) = baked(stage(gravity(2) + sheet), "--until", 0.25, "--fps", 4, at=[0.25]).at
    world = now["/Sheet.points"] @ now["/Sheet"][:3, :3].T + now["/Sheet"][:3, 3]
    assert world == pytest.approx(np.insert([[0.0, 0], [2, 0], [2, 2], [0, 2]], 1, 5 - 1 / 16, axis=1), abs=2e-3)
    assert now["/Sheet.extent"] == pytest.approx(np.array([f(now["/Sheet.points"], axis=0) for f in (np.min, np.max)]))
    assert now["/Sheet.normals"] is None


def test_a_simulated_texture_is_named(cli):
    outcome = cli("run", ROOT / "stages/fields/life.usda", "--until", 0, "-o", "run.usdc")
    assert outcome.status == 0
    assert "/Gun/Cells: is not baked" in outcome.err
    assert "the WGSL of " in outcome.err


def test_a_fault_leaves_the_frames_before_it(stage, cli):
    model = 'model M Real y = time; equation assert(time < 0.505, "too late"); end M;'
    outcome = cli("run", stage(FALL + program("M", "M.mo"), {"M.mo": model}), "--until", 2, "-o", "run.usdc")
    run = play("run.usdc", 0.5)
    assert (outcome.status, run.codes) == (1, [0, 12, 24])
    assert "too late" in run.data["lunco:ending"]
    assert run.at[0]["/Ball"][1, 3] == pytest.approx(9.75, abs=2e-3)


def test_ctrl_c_leaves_a_whole_file(stage, cli, monkeypatch):
    step = Engine.step

    def interrupted(engine, ticks):
        if engine.frame.tick == 30:
            signal.raise_signal(signal.SIGINT)
        step(engine, ticks)

    monkeypatch.setattr(Engine, "step", interrupted)
    assert cli("run", stage(FALL), "--until", 2, "-o", "out/run.usdc").status == 130
    run = play("out/run.usdc")
    assert (run.codes, run.data["lunco:ending"], [x.name for x in Path("out").iterdir()]) == (
        [0, 12, 24],
        "interrupted",
        ["run.usdc"],
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("-o stage.usda", "one of the stage's own files"),
        ("-o part.usda", "one of the stage's own files"),
        ("-o link.usda", "one of the stage's own files"),
        ("-o more.usda --layer more.usda", "one of the stage's own files"),
        ("-o run.usdc --until 1e6", "Give --fps 7 or less"),
        ("-o run.usdc --record /Ball", "--record chooses"),
        ("-o run.csv --fps 10", "--fps thins a bake"),
    ],
)
def test_refusals_write_nothing(stage, cli, options, said):
    name = stage(FALL, {"part.usda": usda(""), "more.usda": usda("")}, subLayers="[@part.usda@]", endTimeCode=1)
    Path("link.usda").symlink_to(name)
    before = {file: file.read_bytes() for file in Path().iterdir()}
    outcome = cli("run", name, *options.split())
    assert (outcome.status, said in outcome.err) == (2, True), outcome.err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before
