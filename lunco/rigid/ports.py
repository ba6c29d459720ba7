"""The built-in ports. `step.c` names the same offsets."""

from __future__ import annotations

from collections.abc import Sequence

from lunco.graph import PortLayout, PortSpec, Role


def _vector(name: str, role: Role, unit: str, text: str, parts: Sequence[str] = "xyz") -> PortSpec:
    return PortSpec(name, role, unit, text, (0.0,) * len(parts), parts, split=True)


def _mass_properties(role: Role) -> list[PortSpec]:
    return [
        PortSpec("mass", role, "kg"),
        _vector("inertia", role, "kg.m2", "about the centre of mass, body axes", ("xx", "yy", "zz")),
        _vector("com", role, "m", "centre of mass, body frame"),
    ]


_OUT, _IN = Role.OUTPUT, Role.COMMAND
_STATE = [
    _vector("position", _OUT, "m", "of the body's origin, world"),
    _vector("quat", _OUT, "1", "orientation, body to world", "wxyz"),
    _vector("velocity", _OUT, "m/s", "of the body's origin, world"),
    _vector("angvel", _OUT, "rad/s", "world"),
    _vector("acceleration", _OUT, "m/s2", "velocity differenced over the last tick, world"),
    PortSpec("speed", _OUT, "m/s"),
    *(PortSpec(name, _OUT, "rad") for name in ("yaw", "pitch", "roll")),
    PortSpec("state_valid", _OUT, default=(1.0,)),
    PortSpec("acceleration_valid", _OUT, description="0 until a tick has been completed"),
    *_mass_properties(_OUT),
]

BODY = PortLayout(
    [
        *_STATE,
        _vector("force", _IN, "N", "at the centre of mass, world"),
        _vector("torque", _IN, "N.m", "world"),
        _vector("force_local", _IN, "N", "at the centre of mass, body axes"),
        *_mass_properties(_IN),
    ]
)
KINEMATIC_BODY = PortLayout([*_STATE, _vector("position", _IN, "m", "of the body's origin, world")])
ANCHOR = PortLayout(_STATE)

COLLIDER = PortLayout(
    [
        PortSpec("contact", _OUT, description="1 while it touches something"),
        PortSpec("contact_force", _OUT, "N", "sum of normal forces"),
        PortSpec("contact_force_peak", _OUT, "N", "largest over the last tick"),
        PortSpec("mass", _OUT, "kg"),
    ]
)


def _joint(coordinate: str, unit: str, effort: str, effort_unit: str) -> PortLayout:
    return PortLayout(
        [
            PortSpec(coordinate, _OUT, unit, "body1 relative to body0"),
            PortSpec("velocity", _OUT, f"{unit}/s"),
            PortSpec(effort, _OUT, effort_unit, "what the drive exerts on body1 along the axis"),
            PortSpec(f"{effort}_peak", _OUT, effort_unit, "largest magnitude over the last tick"),
            PortSpec(coordinate, _IN, unit, "target of a 3 Hz servo that replaces the drive's gains"),
            PortSpec("drive_target", _IN, unit, "target of the authored drive"),
        ]
    )


JOINTS = {"revolute": _joint("angle", "rad", "torque", "N.m"), "prismatic": _joint("displacement", "m", "force", "N")}

RAY = PortLayout(
    [
        PortSpec("ray_distance", _OUT, "m", "0 on a miss"),
        PortSpec("ray_hit_valid", _OUT),
        _vector("ray_hit_position", _OUT, "m", "world"),
        _vector("ray_hit_normal", _OUT, "1", "world"),
        PortSpec("ray_sample_time", _OUT, "s"),
    ]
)

FORCE_ACTUATOR = PortLayout([PortSpec("force_command", Role.INPUT, "N", "clamped to 0..maxForce")])
TORQUE_ACTUATOR = PortLayout([PortSpec("torque_command", Role.INPUT, "N.m", "clamped to ±maxTorque")])
