"""The ports of joints."""

from __future__ import annotations

import functools

from lunco.graph import PortLayout, PortSpec, Role
from lunco.rigid.joints import COORDINATES, DISTANCE, TURNS, Joint
from lunco.rigid.part import vector_port

_OUT, _IN = Role.OUTPUT, Role.COMMAND
_ONLY = {"revolute": "angle", "gear": "angle", "prismatic": "displacement", "distance": "distance"}


def shown(joint: Joint) -> dict[int, str]:
    """The coordinates that have ports, with their names."""
    if joint.kind in _ONLY:
        return {next(iter(joint.freedoms)): _ONLY[joint.kind]}
    return {index: COORDINATES[index] for index in joint.freedoms}


def prefix(joint: Joint, name: str) -> str:
    """What the other ports of a coordinate start with."""
    return "" if joint.kind in _ONLY else f"{name}_"


def layout_of(joint: Joint) -> PortLayout:
    specs = [spec for index, name in shown(joint).items() for spec in _coordinate(index, name, prefix(joint, name))]
    if specs:
        specs.append(PortSpec("drive_strength", _IN, "1", "scales its drives' gains and limits", (1.0,)))
    if not joint.geared:
        specs.append(vector_port("reaction_force", _OUT, "N", "all that it exerts on body1, world"))
        specs.append(vector_port("reaction_torque", _OUT, "N.m", "about its frame on body1, world"))
    if joint.breakable:
        specs.append(PortSpec("broken", _OUT))
    if len(joint.turns) > 1 and joint.kind != "distance":
        specs.append(PortSpec("swing", _OUT, "rad", "between the axis on body0 and the axis on body1"))
    if joint.drive and joint.drive.crush:
        specs.append(PortSpec("crushed", _OUT, "m", "how far its rest position has moved for good"))
    return _layout(tuple(specs))


_layout = functools.cache(PortLayout)


@functools.cache
def _coordinate(index: int, name: str, start: str) -> tuple[PortSpec, ...]:
    """In the order of `AxisPorts` in joints.h."""
    unit, effort, effort_unit = ("rad", "torque", "N.m") if index in TURNS else ("m", "force", "N")
    source = "it" if index == DISTANCE else "the drive"
    return (
        PortSpec(name, _OUT, unit, "body1 relative to body0"),
        PortSpec(f"{start}velocity", _OUT, f"{unit}/s"),
        PortSpec(start + effort, _OUT, effort_unit, f"what {source} exerts on body1 along the axis"),
        PortSpec(f"{start}{effort}_peak", _OUT, effort_unit, "largest magnitude over the last tick"),
        PortSpec(name, _IN, unit, "target of a 3 Hz servo that replaces the drive's gains"),
        PortSpec(f"{start}drive_target", _IN, unit, "target of the authored drive"),
        PortSpec(f"{start}drive_velocity", _IN, f"{unit}/s", "target velocity of the authored drive"),
    )
