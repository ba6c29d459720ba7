"""CPU bodies."""

from __future__ import annotations

from pathlib import Path

import numpy as np

import lunco
from tools.benchmarks.timing import show, timed


def rigid() -> None:
    """The first second of a stack at rest and of a pile that collapses, beside MuJoCo's own soft contacts."""
    import mujoco

    jitter = np.random.default_rng(1).random((100, 3)) * [0.01, 0, 0.01]
    scenes = {
        "55 boxes in a pyramid": (
            "Cube",
            [(0.21 * (n + row / 2), 0.1 + 0.2 * row, 0) for row in range(10) for n in range(10 - row)],
        ),
        "100 balls in a pile": (
            "Sphere",
            (jitter + [(n % 4 * 0.21, 0.15 + n // 16 * 0.21, n // 4 % 4 * 0.21) for n in range(100)]).tolist(),
        ),
    }
    for case, (kind, places) in scenes.items():
        prims = [
            f'def {kind} "B{n}" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"])\n{{\n'
            f"double {'size = 0.2' if kind == 'Cube' else 'radius = 0.1'}\ndouble3 xformOp:translate = {tuple(place)}\n"
            'uniform token[] xformOpOrder = ["xformOp:translate"]\n}'
            for n, place in enumerate(places)
        ]
        ground = 'def Plane "G" (prepend apiSchemas = ["PhysicsCollisionAPI"])\n{\nuniform token axis = "Y"\n}'
        head = '#usda 1.0\n(\nmetersPerUnit = 1\n)\ndef PhysicsScene "S"\n{\n}'
        Path("stage.usda").write_text("\n".join([head, ground, *prims, ""]))
        shape = f'<freejoint/><geom type="{"box" if kind == "Cube" else "sphere"}" size="0.1 0.1 0.1"/>'
        bodies = "".join(f'<body pos="{x} {-z} {y}">{shape}</body>' for x, y, z in places)
        model = mujoco.MjModel.from_xml_string(
            f'<mujoco><option timestep="{1 / 480}"/><default><geom friction="0.5"/></default>'
            f'<worldbody><geom type="plane" size="0 0 1"/>{bodies}</worldbody></mujoco>'
        )
        data = mujoco.MjData(model)
        theirs = timed(lambda m=model, d=data: (mujoco.mj_resetData(m, d), mujoco.mj_step(m, d, 480)))
        with lunco.open("stage.usda") as sim:
            start = sim.snapshot()
            ours = timed(lambda s=sim, saved=start: (s.restore(saved), s.step(60)))
            heights = [sim.read(f"/B{n}.outputs:position_y") for n in range(len(places))]
        assert abs(np.mean(heights) - data.xpos[1:, 2].mean()) < 0.1  # within a radius: a collapse is chaotic
        show(f"rigid, a tick of {case}", ours / 60, "MuJoCo's defaults", theirs / 60)
