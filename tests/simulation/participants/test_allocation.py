import numpy as np
import pytest

from tests.helpers import at, body, gravity, prim, wire


def jet(name, x, up, output=None, most="double lunco:forceActuator:maxForce = 10"):
    lines = (
        f"vector3d lunco:forceActuator:direction = (0, {up}, 0)",
        f'string lunco:forceActuator:commandOutput = "{name if output is None else output}"',
        wire("force_command", f"/Share.outputs:{name}") + "\ndouble lunco:factor:force_command = 10",
    )
    return prim("Xform", name, *lines, most, at((x, 0, 0)), apis=["LunCoForceActuatorAPI"])


def craft(*jets):
    share = prim("Scope", "Share", "rel collection:components:includes = </B>", apis=["CollectionAPI:components"])
    return gravity(0) + share + body("Cube", "B", "float physics:mass = 4", *jets, apis=["PhysicsMassAPI"])


def test_a_wrench_is_shared_within_the_actuators_bounds(simulate):
    results = []
    for runner in ("c", "python"):
        sim = simulate(craft(jet("left", -1, 1), jet("right", 1, 1)), runner=runner)
        assert not sim.diagnostics
        # Left + right = force / 10, and right - left = torque / 10, as far as 0 to 1 allows.
        for force, torque, expected in ((8, 2, (0.3, 0.5)), (0, 6, (0, 0.3)), (50, 0, (1, 1)), (8, 0, (0.4, 0.4))):
            sim.write("/Share.inputs:desired_force_y", force)
            sim.write("/Share.inputs:desired_torque_z", torque)
            results.append([sim.read(f"/Share.outputs:{name}") for name in ("left", "right")])
            assert results[-1] == pytest.approx(expected, abs=1e-9)
        sim.run(0.5)
        assert sim.read("/B.outputs:velocity_y") == pytest.approx(8 / 4 * 0.5)
    assert np.array_equal(results[:4], results[4:])


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (jet("b", 1, 1, output="a"), "is also that of /B/a"),
        (jet("b", 1, 1, output=""), "names no output"),
        (jet("b", 1, 1, most=""), "needs a limit"),
        (body("Cube", "C", jet("b", 1, 1), at((5, 0, 0))), "on another body"),
    ],
)
def test_refusals(refused, other, said):
    assert said in refused(craft(jet("a", -1, 1), other))


@pytest.mark.parametrize(
    "rule",
    [
        "rel collection:components:includes = </B>\nrel collection:components:excludes = </B/b>",
        "uniform bool collection:components:includeRoot = 1\nrel collection:components:excludes = </B/b>",
        "rel collection:components:includes = [</B/a>, </B/c>]",
    ],
)
def test_a_collection_chooses_its_actuators(simulate, rule):
    jets = jet("a", -1, 1), jet("b", 0, 1).replace("outputs:b", "outputs:a"), jet("c", 1, 1)
    ports = simulate(craft(*jets).replace("rel collection:components:includes = </B>", rule)).read_ports("/Share")
    assert [name[-1] for name in map(str, ports) if "outputs:" in name] == ["a", "c"]
