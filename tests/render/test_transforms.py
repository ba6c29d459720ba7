import json

import numpy as np
import pytest
from pxr import Usd, UsdGeom
from scipy.spatial.transform import Rotation

from tests.helpers import at, body, front_camera, gravity, prim, program, shaded, warnings_of, wire
from tests.render.shapes import FILES, looks, mesh


def world(sim, path):
    sinks = sim._twin.sinks
    return sinks.world_matrices(sim._engine.settled())[[node.path for node in sinks.scene.nodes].index(path)]


@pytest.mark.parametrize(
    "order",
    [
        "translate rotateXYZ scale",
        "translate translate:pivot rotateXYZ scale !invert!translate:pivot",
        "translate translate:pivot rotateXYZ !invert!translate:pivot",
        "rotateXYZ translate",
    ],
)
def test_rotation_ports_do_what_editing_the_rotation_does(simulate, order):
    def ops(angles):
        names = [f"xformOp:{name}".replace("xformOp:!invert!", "!invert!xformOp:") for name in order.split()]
        values = {"translate": (1, 2, 3), "translate:pivot": (4, 0, -1), "rotateXYZ": angles, "scale": (1, -2, 3)}
        lines = [f"double3 xformOp:{name} = {value}" for name, value in values.items() if name in order.split()]
        return *lines, f"uniform token[] xformOpOrder = {names}"

    sim = simulate(prim("Xform", "A", *ops((170, 0, 160))) + prim("Xform", "B", *ops((170, 40, -70))))
    wanted = np.array(
        UsdGeom.Xformable((usd := Usd.Stage.Open("stage.usda")).GetPrimAtPath("/B")).GetLocalTransformation()
    )
    assert usd and sim.read("/A.inputs:rotation") == pytest.approx(np.radians((170, 0, 160)))
    sim.write("/A.inputs:rotation_y", np.radians(40))
    sim.write("/A.inputs:rotation_z", np.radians(-70))
    assert world(sim, "/A") == pytest.approx(wanted.T)
    for axis in "yz":
        sim.release(f"/A.inputs:rotation_{axis}")
    sim.write(
        "/A.inputs:orient", 3 * Rotation.from_euler("xyz", (170, 40, -70), degrees=True).as_quat(scalar_first=True)
    )
    assert world(sim, "/A") == pytest.approx(wanted.T)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("double xformOp:rotateY = 120", (0, 120, 0)),
        ("double xformOp:rotateY = 90", (0, 90, 0)),
        ("quatd xformOp:orient = (0.5, 0.5, 0.5, 0.5)", (90, 0, 90)),
        ("matrix4d xformOp:transform = ((0, 2, 0, 0), (-3, 0, 0, 0), (0, 0, 1, 0), (1, 2, 3, 1))", (0, 0, 90)),
    ],
)
def test_rotation_ports_start_as_authored(simulate, op, expected):
    sim = simulate(prim("Xform", "A", op, f'uniform token[] xformOpOrder = ["{op.split()[1]}"]'))
    assert sim.read("/A.inputs:rotation") == pytest.approx(np.radians(expected))


def test_angles_act_inside_the_quaternion(simulate):
    sim = simulate(prim("Xform", "A"))
    sim.write("/A.inputs:orient", (0.8, 0.6, 0, 0))
    sim.write("/A.inputs:rotation_z", 1)
    expected = Rotation.from_quat((0.6, 0, 0, 0.8)) * Rotation.from_euler("z", 1)
    assert world(sim, "/A")[:3, :3] == pytest.approx(expected.as_matrix())


SPINNER = gravity(0) + body("Cube", "Body", "vector3f physics:angularVelocity = (20, 30, 40)", at((3, 0, 0)))
FOLLOWER = shaded("F", at(rotate=(5, 6, 7)), wire("orient", "/Body.outputs:quat", kind="quatd"), look="Normal")


def test_a_bodys_quaternion_can_be_wired(simulate):
    sim = simulate(looks(SPINNER + FOLLOWER), FILES)
    sim.run(1)
    expected = Rotation.from_rotvec((20, 30, 40), degrees=True).as_matrix()
    assert world(sim, "/F")[:3, :3] == pytest.approx(expected, abs=1e-6)


def test_visibility_is_inherited_and_a_wire_overrides_what_is_authored(simulate):
    reset = 'uniform token[] xformOpOrder = ["!resetXformStack!"]'
    group = prim(
        "Scope",
        "G",
        'token visibility = "invisible"',
        wire("visible", "/C.outputs:y"),
        shaded("B", reset, look="White"),
    )
    guide = shaded("H", at((3, 0, 0)), 'uniform token purpose = "guide"', look="White")
    sim = simulate(looks(group + guide) + program("C", "Clock.mo") + front_camera(), FILES)
    assert not sim.render((8, 8))[..., :3].any()
    sim.run(0.6)
    assert list(sim.render((8, 8))[4, :, 0] > 128) == [0, 0, 0, 1, 1, 0, 0, 0]
    sim.write("/G/B.inputs:visible", 0)
    assert not sim.render((8, 8))[..., :3].any()


def test_verify_judges_rotation_visibility_and_subsets(stage, cli):
    def driven(name, port, *lines):
        return shaded(name, wire(port, "/C.outputs:y"), *lines, look="White")

    face = mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])
    part = shaded("S", "int[] indices = [0]", wire("gain", "/C.outputs:y"), kind="GeomSubset", look="Gain")
    prims = [
        driven("Turns", "rotation_z", at((-4, 0, 0))),
        driven("Appears", "visible", at((0, 4, 0)), 'token visibility = "invisible"'),
        prim("Xform", "Empty", wire("rotation_x", "/C.outputs:y")),
        prim("Mesh", "M", face, at((0, -4, 0)), part),
        prim("DomeLight", "Sky"),
    ]
    file = stage(looks(SPINNER + FOLLOWER + "".join(prims)) + program("C", "Clock.mo"), FILES)
    verdicts = json.loads(cli("verify", file, "--until", 1, "--json").out)["checks"]
    assert {each["subject"]: each["status"] for each in verdicts if each["check"] == "pixels"} == {
        "/Appears.inputs:visible": "PASS",
        "/Empty.inputs:rotation_x": "FAIL",
        "/F.inputs:orient": "PASS",
        "/M/S.inputs:gain": "PASS",
        "/Turns.inputs:rotation_z": "PASS",
    }


def test_an_animated_transform_is_warned_of_once(simulate):
    samples = "double3 xformOp:translate.timeSamples = {0: (0, 0, 0), 9: (1, 0, 0)}"
    box = prim("Cube", "Box", samples, 'uniform token[] xformOpOrder = ["xformOp:translate"]')
    assert warnings_of(simulate(box)).count("/Box.xformOp:translate") == 1
