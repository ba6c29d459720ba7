"""A scene in centimetres, grams and Z-up moves as the same scene does in metres, kilograms and Y-up."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.helpers import body, prim

TO_Z_UP = Rotation.from_euler("x", 90, degrees=True)
SHAPES = ["Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Mesh"]
JOINTS = ["Revolute", "Prismatic", "Spherical", "Distance", "Fixed", ""]


def random_scene(seed, length, mass, turn):
    """`length` and `mass` are stage units in a metre and a kilogram. `turn` takes the Y-up world to the stage's."""
    rng = np.random.default_rng(seed)

    def numbers(values, unit=1):
        return tuple((np.asarray(values, float) * unit).tolist())

    def placed(position, rotation, scale=(1, 1, 1)):
        return f"""double3 xformOp:translate = {numbers(turn.apply(position), length)}
        quatd xformOp:orient = {numbers((turn * rotation).as_quat(scalar_first=True))}
        double3 xformOp:scale = {numbers(scale)}
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient", "xformOp:scale"]"""

    def solid(name, position, rotation, *lines, scale=(1, 1, 1)):
        kind, size = rng.choice(SHAPES), rng.choice([0.125, 0.25]) * length
        corners = [numbers(each, size) for each in [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]]
        shape = {
            "Cube": f"double size = {2 * size}",
            "Sphere": f"double radius = {size}",
            "Mesh": f"""point3f[] points = {corners}\nint[] faceVertexCounts = [3, 3, 3, 3]
                int[] faceVertexIndices = [0, 1, 2, 0, 3, 1, 0, 2, 3, 1, 3, 2]
                uniform token physics:approximation = "convexHull\"""",
        }.get(kind, f"double radius = {size}\ndouble height = {size}")
        density = f"double physics:density = {rng.integers(500, 3000) * mass / length**3}"
        apis = ["PhysicsMeshCollisionAPI"] * (kind == "Mesh")
        return body(kind, name, shape, density, placed(position, rotation, scale), *lines, apis=apis)

    prims = [
        prim("PhysicsScene", "Physics", f"double physics:gravityMagnitude = {9.8125 * length}"),
        prim(
            "Plane",
            "Ground",
            'uniform token axis = "Y"',
            placed((0, 0, 0), Rotation.identity()),
            apis=["PhysicsCollisionAPI"],
        ),
    ]
    for number in range(3):
        motion = f"double3 physics:velocity = {numbers(rng.normal(size=3), length / 2)}"
        motion += f"\ndouble3 physics:angularVelocity = {numbers(rng.normal(size=3), 60)}"
        scale = rng.choice([1, 1, -1, 0.5], 3)
        prims.append(solid(f"Free{number}", (3 * number, 0.7, 0), Rotation.random(rng=rng), motion, scale=scale))
    for number, kind in enumerate(JOINTS):
        pivot, rotation, arm = np.array([3.0 * number, 5, 5]), Rotation.random(rng=rng), rng.normal(size=3) / 3
        prims.append(solid(f"Held{number}", pivot - rotation.apply(arm), rotation))
        lines = [
            f"rel physics:body1 = </Held{number}>",
            f"double3 physics:localPos0 = {numbers(turn.apply(pivot), length)}",
            f"quatd physics:localRot0 = {numbers((turn * rotation).as_quat(scalar_first=True))}",
            f"double3 physics:localPos1 = {numbers(arm * (kind != 'Distance'), length)}",
        ]
        drive = {"Revolute": "angular", "Prismatic": "linear", "": "rotY"}.get(kind)
        apis = [f"PhysicsDriveAPI:{drive}"] * bool(drive)
        unit, gain = (length / 100, 100 * mass) if kind == "Prismatic" else (1, mass * length**2)
        if drive:
            values = {"stiffness": rng.uniform(0.5, 2) * gain, "damping": 0.05 * gain, "targetPosition": 20 * unit}
            lines += (f"double drive:{drive}:physics:{name} = {value}" for name, value in values.items())
        if kind in ("Revolute", "Prismatic"):
            lines += f"double physics:lowerLimit = {-15 * unit}", f"double physics:upperLimit = {15 * unit}"
        if kind == "Spherical":
            lines += "double physics:coneAngle0Limit = 20", "double physics:coneAngle1Limit = 30"
        if kind == "Distance":
            lines.append(f"double physics:maxDistance = {(np.linalg.norm(arm) + 0.1) * length}")
        for axis in ("transX", "transY", "transZ") if not kind else ():
            apis.append(f"PhysicsLimitAPI:{axis}")
            lines += f"double limit:{axis}:physics:low = 1", f"double limit:{axis}:physics:high = -1"
        prims.append(prim(f"Physics{kind}Joint", f"Joint{number}", *lines, apis=apis))
    return "".join(prims)


@pytest.mark.parametrize("seed", range(8))
def test_units_and_the_up_axis_change_no_motion(simulate, seed):
    first = simulate(random_scene(seed, 1, 1, Rotation.identity()))
    metadata = {"metersPerUnit": 0.01, "kilogramsPerUnit": 0.001, "upAxis": '"Z"'}
    second = simulate(random_scene(seed, 100, 1000, TO_Z_UP), metadata=metadata)
    for sim in (first, second):
        sim.run(0.5)
    assert any(
        first.touching(f"/Free{number}") or first.read(f"/Free{number}.outputs:speed") < 4 for number in range(3)
    )
    # Impacts magnify rounding. A wrong unit or axis would show as centimetres.
    for name in (*(f"Free{number}" for number in range(3)), *(f"Held{number}" for number in range(len(JOINTS)))):
        ports = [sim.read_ports(f"/{name}") for sim in (first, second)]
        assert ports[1][f"/{name}.outputs:mass"] == pytest.approx(ports[0][f"/{name}.outputs:mass"], rel=1e-9)
        position, other = (sim.read(f"/{name}.outputs:position") for sim in (first, second))
        assert other == pytest.approx(TO_Z_UP.apply(position), abs=1e-5), name
        turn, other = (
            Rotation.from_quat(sim.read(f"/{name}.outputs:quat"), scalar_first=True) for sim in (first, second)
        )
        assert (other.inv() * TO_Z_UP * turn).magnitude() < 1e-4, name
