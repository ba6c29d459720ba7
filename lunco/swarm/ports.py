"""The ports of crowds, which are the same whichever solver owns them."""

from __future__ import annotations

from lunco.graph import PortLayout, PortSpec, Role
from lunco.rigid.part import vector_port

_OUT = Role.OUTPUT

#: Of the bodies that are alive. With none, all are 0.
CROWD_PORTS = (
    PortSpec("count", _OUT, description="bodies", integer=True),
    PortSpec("sleepers", _OUT, description="bodies that are asleep", integer=True),
    PortSpec("touching", _OUT, description="bodies that touch something", integer=True),
    PortSpec("mass", _OUT, "kg"),
    vector_port("centroid", _OUT, "m", "centre of mass, world"),
    vector_port("momentum", _OUT, "kg.m/s", "world"),
    PortSpec("kinetic_energy", _OUT, "J", "of motion and of spin"),
    PortSpec("speed_max", _OUT, "m/s"),
    vector_port("lowest", _OUT, "m", "the least coordinate of a body's centre, world"),
    vector_port("highest", _OUT, "m", "the greatest coordinate of a body's centre, world"),
    PortSpec("overlap", _OUT, "1", "the deepest in the last tick, over the thinner body's radius"),
    PortSpec("result_tick", _OUT, description="the tick that these outputs describe", integer=True),
)
CROWD = PortLayout(CROWD_PORTS)
EMITTER = PortLayout(
    [
        PortSpec("rate", Role.INPUT, "1/s", "bodies let out", limits=(0, float("inf"))),
        PortSpec("left", _OUT, description="bodies that have yet to be let out", integer=True),
        PortSpec("clashes", _OUT, description="bodies so far that were let out at a site in use", integer=True),
    ]
)
