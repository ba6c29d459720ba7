"""The prims that the solvers' tests are made of."""

import numpy as np

from tests.helpers import at, body, gravity, prim

G = 9.81
SOLID = ["PhysicsCollisionAPI"]
HALF, HERO_RADIUS, HERO_MASS = 0.9, 0.3, 70
#: Of the car.
MASS, RADIUS, INERTIA, STIFFNESS, BASE, TRACK = 200, 0.25, 0.5, 10000, 2.0, 1.2
SAG = MASS * G / (4 * STIFFNESS)
WHEELS = {"FL": (-1, -1), "FR": (1, -1), "RL": (-1, 1), "RR": (1, 1)}
#: Along z, from 4 m behind the origin: level, up to 0.5 m, down, and level again.
PROFILE = (0, 0, 0, 0, 0.5, 0, 0, 0, 0, 0)


def ridge(*apis):
    points = [(x, height, 4 - 2 * row) for row, height in enumerate(PROFILE) for x in (-3, 3.5)]
    corners = [2 * row + corner for row in range(len(PROFILE) - 1) for corner in (0, 1, 3, 2)]
    faces = f"int[] faceVertexCounts = {[4] * (len(PROFILE) - 1)}", f"int[] faceVertexIndices = {corners}"
    return prim("Mesh", "Ridge", f"point3f[] points = {points}", *faces, apis=[*SOLID, *apis])


def hero(*lines, feet=(0, 0, 0), axis="Y", unit=1, **inputs):
    centre = np.add(feet, (0, HALF, 0) if axis == "Y" else (0, 0, HALF)) / unit
    shape = f'token axis = "{axis}"', f"double radius = {HERO_RADIUS / unit}", f"double height = {1.2 / unit}"
    mass = f"float physics:mass = {HERO_MASS}"
    return body("Capsule", "Hero", at(centre), *shape, mass, given(**inputs), *lines, apis=["LunCoCharacterAPI"])


def car(*lines, height=RADIUS - SAG, unit=1, z_up=False, **settings):
    """Four driven wheels, the front ones steered. Its centre of mass is at the ground, so no load shifts."""

    def point(x, y, z):
        return tuple(value / unit for value in ((x, -z, y) if z_up else (x, y, z)))

    values = {
        "wheel_radius": RADIUS / unit,
        "wheel_inertia": INERTIA / unit**2,
        "wheel_stiffness": STIFFNESS,
        "wheel_damping": 1000,
        "wheel_brakeTorque": 1000 / unit**2,
        "wheel_driven": 1,
    } | settings
    shared = [f"double lunco:{key.replace('_', ':')} = {value}" for key, value in values.items() if value is not None]
    wheels = [
        prim(
            "Xform",
            name,
            at(point(x * TRACK / 2, 0, z * BASE / 2)),
            f"bool lunco:wheel:steered = {int(z < 0)}",
            *shared,
            apis=["LunCoWheelAPI"],
        )
        for name, (x, z) in WHEELS.items()
    ]
    mass = (
        f"float physics:mass = {MASS}",
        f"float3 physics:diagonalInertia = {(80 / unit**2,) * 3}",
        f"point3f physics:centerOfMass = {point(0, SAG - RADIUS, 0)}",
    )
    return body("Xform", "Car", at(point(0, height, 0)), *mass, *lines, *wheels, apis=["LunCoVehicleAPI"])


def given(**inputs):
    return "\n".join(f"double inputs:{name} = {value}" for name, value in inputs.items())


def sea(*lines, g=G, size=100, **values):
    kinds = {list: "double[]"}
    settings = (f"{kinds.get(type(value), 'double')} lunco:water:{name} = {value}" for name, value in values.items())
    extent = f"double2 lunco:water:size = ({size}, {size})"
    return gravity(g) + prim("Mesh", "Sea", extent, *settings, *lines, apis=["LunCoWaterAPI"])


def floater(kind, density, *lines):
    return body(kind, "B", f"float physics:density = {density}", *lines, apis=["PhysicsMassAPI"])


def raft(height=0.0, roll=0, density=500):
    return floater("Cube", density, "double size = 1", at((0, height, 0), (0, 0, roll), (1, 0.4, 1)))


def fluid(size, position=None, *lines, name="F", **values):
    settings = (f"double lunco:fluid:{key} = {value}" for key, value in values.items())
    where = at(position or (0, size[1] / 2, 0))
    return prim("Points", name, f"double3 lunco:fluid:size = {size}", where, *settings, *lines, apis=["LunCoFluidAPI"])


def walls(x, z):
    """Around an inside of these sides, with its floor at y = 0."""
    boxes = [((0, -0.1, 0), (x + 0.4, 0.2, z + 0.4))]
    for side in (-1, 1):
        boxes += [((side * (x / 2 + 0.1), 0.5, 0), (0.2, 1, z + 0.4)), ((0, 0.5, side * (z / 2 + 0.1)), (x, 1, 0.2))]
    return "".join(
        prim("Cube", f"W{n}", "double size = 1", at(p, scale=s), apis=SOLID) for n, (p, s) in enumerate(boxes)
    )
