"""Stages of GPU bodies for the tests, and a look at their state."""

import numpy as np

from lunco.swarm.participant import Swarm
from lunco.swarm.states import decode
from tests.helpers import GROUND, at, body, gravity, prim

#: Of a grain, in m and kg.
R, M = 0.05, 1.0
SOLID = ["PhysicsCollisionAPI"]
BOUND = "rel material:binding:physics = </Stuff>"
SHAPES = {
    "sphere": ("Sphere", f"double radius = {R}"),
    "box": ("Cube", f"double size = {2 * R}"),
    "capsule": ("Capsule", f"double radius = {R / 2}", f"double height = {2 * R}", 'token axis = "X"'),
}


def scene(g=1.62, *lines, delay=0, substeps=8, sleep=False):
    settings = [f"int lunco:gpu:delay = {delay}", f"int lunco:substeps = {substeps}" if substeps else "", *lines]
    text = gravity(g, *settings)
    return text.replace("(\n", '(\nprepend apiSchemas = ["LunCoSleepAPI"]', 1) if sleep else text


def stuff(friction=0.5, restitution=0.0, rolling=0.0, static=None):
    return prim(
        "Material",
        "Stuff",
        f"float physics:staticFriction = {friction if static is None else static}",
        f"float physics:dynamicFriction = {friction}",
        f"float physics:restitution = {restitution}",
        f"double lunco:gpu:rollingFriction = {rolling}",
        apis=["PhysicsMaterialAPI"],
    )


def _rows(values, count, width=3):
    return [tuple(row) for row in np.broadcast_to(np.array(values, float), (count, width)).tolist()]


def crowd(positions, *lines, name="Grains", shape="sphere", velocity=0, spin=0, scale=1, quat=(1, 0, 0, 0), mass=M):
    """Of the material /Stuff. `spin` is in rad/s, and `mass` is for a scale of 1."""
    count = len(positions)
    kind, *size = SHAPES[shape]
    grain = body(kind, "Grain", *size, f"float physics:mass = {mass}", BOUND, apis=["MaterialBindingAPI"])
    return prim(
        "PointInstancer",
        name,
        'token lunco:body:owner = "gpu"',
        f"rel prototypes = </{name}/Grain>",
        f"int[] protoIndices = {[0] * count}",
        f"point3f[] positions = {_rows(np.reshape(positions, (-1, 3)), count)}",
        f"quatf[] orientationsf = {_rows(quat, count, 4)}",
        f"float3[] scales = {_rows(np.reshape(scale, (-1, 1)), count)}",
        f"vector3f[] velocities = {_rows(velocity, count)}",
        f"vector3f[] angularVelocities = {_rows(np.degrees(spin), count)}",
        *lines,
        grain,
    )


def plane(name, position=(0, 0, 0), rotate=(0, 0, 0)):
    return prim("Plane", name, 'uniform token axis = "Y"', at(position, rotate), apis=SOLID)


def pen(width, depth=None):
    """The ground, and four walls around the origin."""
    x, z = width / 2, (depth or width) / 2
    sides = [((-x, 0, 0), (0, 0, -90)), ((x, 0, 0), (0, 0, 90)), ((0, 0, -z), (90, 0, 0)), ((0, 0, z), (-90, 0, 0))]
    return GROUND + "".join(plane(f"Wall{number}", *side) for number, side in enumerate(sides))


def bed(side, deep, jitter=0.04, seed=0):
    """A jittered cubic lattice on the ground, and its width."""
    spacing = 2 * R * (1 + jitter)
    points = (np.argwhere(np.ones((deep, side, side)))[:, [1, 0, 2]] + 0.5 - (side / 2, 0, side / 2)) * spacing
    return points + np.random.default_rng(seed).uniform(-1, 1, points.shape) * R * jitter, side * spacing


def swarm_of(sim):
    sim._engine.settled()
    return next(each for each in sim._twin.participants if isinstance(each, Swarm))


def states(sim):
    """Of every GPU body, now."""
    swarm = swarm_of(sim)
    return decode(swarm.layout, swarm.solver.rows(), sim.tick)


def hook(name, *lines, file="hook.wgsl"):
    return prim("LunCoBodyHook", name, f"asset info:wgsl:sourceAsset = @{file}@", *lines)


def watch(name, quantity, *lines, **tokens):
    settings = (f'token lunco:watch:{key} = "{value}"' for key, value in {"quantity": quantity, **tokens}.items())
    return prim("LunCoWatch", name, *settings, *lines)


def rock(*lines, name="Rock", sync="events", kind="Sphere", size="double radius = 0.5"):
    """A body prim of 2 kg on the GPU."""
    settings = 'token lunco:body:owner = "gpu"', f'token lunco:gpu:sync = "{sync}"', "float physics:mass = 2"
    return body(kind, name, size, *settings, *lines)


def bits(states):
    return [np.asarray(each).tobytes() for each in vars(states).values()]
