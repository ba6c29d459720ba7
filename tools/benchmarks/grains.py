"""GPU bodies: a bed of spheres 10 deep under lunar gravity, with friction and without sleeping."""

from __future__ import annotations

import time

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

import lunco
from lunco import gpu
from lunco.swarm.participant import Swarm
from tools.benchmarks.timing import lacks_gpu, show, tick_time, timed

RADIUS, DEEP, GRAVITY = 0.05, 10, 1.62
_JITTER = 0.04  # of the radius
_TURN = 10  # ticks that each side takes in turn, so that a busy machine slows both alike
_WALLS = ((1, 0), (-1, 0), (0, 1), (0, -1))


def bed(count: int) -> tuple[np.ndarray, float]:
    """The centres of a jittered cubic lattice, which collapses into a disordered bed, and the width of its pen."""
    side, spacing, number = int(np.ceil((count / DEEP) ** 0.5)), 2 * RADIUS * (1 + _JITTER), np.arange(count)
    cells = np.column_stack([number % side - side / 2, number // side**2, number // side % side - side / 2]) + 0.5
    return cells * spacing + np.random.default_rng(1).uniform(-1, 1, (count, 3)) * RADIUS * _JITTER, side * spacing


def bed_stage(count: int) -> Usd.Stage:
    centres, width = bed(count)
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    UsdPhysics.Scene.Define(stage, "/Physics").CreateGravityMagnitudeAttr(GRAVITY)
    for number, normal in enumerate([Gf.Vec3d(0, 1, 0), *(Gf.Vec3d(x, 0, z) for x, z in _WALLS)]):
        plane = UsdGeom.Plane.Define(stage, f"/Plane{number}")
        turn = Gf.Rotation(Gf.Vec3d(0, 0, 1), normal)
        plane.AddTransformOp().Set(Gf.Matrix4d(turn, -normal * width / 2 * bool(number)))
        UsdPhysics.CollisionAPI.Apply(plane.GetPrim())
    grains = UsdGeom.PointInstancer.Define(stage, "/Bed")
    grain = UsdGeom.Sphere.Define(stage, "/Bed/Grain")
    grain.CreateRadiusAttr(RADIUS)
    for schema in (UsdPhysics.RigidBodyAPI, UsdPhysics.CollisionAPI):
        schema.Apply(grain.GetPrim())
    grains.CreatePrototypesRel().AddTarget(grain.GetPath())
    grains.CreateProtoIndicesAttr(np.zeros(count, np.int32))
    grains.CreatePositionsAttr(centres.astype(np.float32))
    grains.GetPrim().CreateAttribute("lunco:body:owner", Sdf.ValueTypeNames.Token).Set("gpu")
    return stage


def _state(sim: lunco.Simulation) -> str:
    substeps, overlap, speed = (sim.read(f"/Physics.outputs:{name}") for name in ("substeps", "overlap", "speed_max"))
    return f"{substeps:.0f} substeps, deepest overlap {overlap:.1%} of the radius, top speed {speed:.2g} m/s"


def beside_mujoco() -> None:
    """4,000 spheres beside MuJoCo's CG solver, which takes one step a tick: while they settle, and at rest."""
    import mujoco

    centres, width = bed(4000)
    walls = (
        f'<geom type="plane" size="0 0 1" zaxis="{x} 0 {z}" pos="{-x * width / 2} 0 {-z * width / 2}"/>'
        for x, z in _WALLS
    )
    bodies = (f'<body pos="{x} {y} {z}"><freejoint/><geom size="{RADIUS}"/></body>' for x, y, z in centres)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><size memory="400M"/>'
        f'<option timestep="{1 / 60}" gravity="0 {-GRAVITY} 0" solver="CG" iterations="20"/>'
        '<default><geom friction="0.5"/></default><worldbody><geom type="plane" size="0 0 1" zaxis="0 1 0"/>'
        f"{''.join([*walls, *bodies])}</worldbody></mujoco>"
    )
    data = mujoco.MjData(model)
    with lunco.open(bed_stage(len(centres))) as sim:
        sim.step(1)  # compiles the kernels
        for phase, ticks in (("while they settle", 240), ("at rest", 120)):
            turns = []
            for _ in range(ticks // _TURN):
                ours, start = tick_time(sim, _TURN), time.perf_counter()
                mujoco.mj_step(model, data, _TURN)
                turns.append((ours, (time.perf_counter() - start) / _TURN))
            ours, theirs = np.mean(turns, axis=0)
            show(f"grains, a tick of 4,000 {phase}", ours, "MuJoCo's CG", theirs)
        print(f"    {_state(sim)}; MuJoCo's overlap {-data.contact.dist.min() / RADIUS:.1%}")
        assert abs(sim.read("/Bed.outputs:centroid_y") - data.xpos[1:, 1].mean()) < RADIUS / 2


def large_beds() -> None:
    """From 100,000 spheres to 4 million, beside one copy of the solver's memory."""
    if lacks_gpu("bed"):
        return
    for count in (100_000, 1_000_000, 4_000_000):
        with lunco.open(bed_stage(count)) as sim:
            sim.step(1)
            settling = tick_time(sim, 240)
            sim.run(12)
            resting = min(tick_time(sim, 120) for _ in range(3))
            swarm = next(each for each in sim._twin.participants if isinstance(each, Swarm))
            buffers = set(swarm.solver.buffers.values())
            copies = [(gpu.duplicate(each), each) for each in buffers]
            floor = timed(
                lambda pairs=copies: ([gpu.overwrite(*pair) for pair in pairs * 20], gpu.read(pairs[0][0], "u4", 1))
            )
            show(f"bed, a tick of {count:,} at rest", resting, "a copy of its memory", floor / 20)
            size = sum(each.size for each in buffers) / count
            print(f"    {_state(sim)}; {size:.1f} bytes a body; {settling:.3g} s a tick while it settles")
            weight = sim.read("/Bed.outputs:mass") * GRAVITY
            assert np.isclose(-sum(sim.read(f"/Plane{n}.outputs:reaction_y") for n in range(5)), weight, rtol=0.01)
