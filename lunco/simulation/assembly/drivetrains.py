"""Sets aside the Rust simulator's built-in drivetrain, which lunco does not run, so that the rest of a rover does."""

from __future__ import annotations

from collections.abc import Mapping

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.stage import AuthoredPort, Stage, applied_schemas
from lunco.text import elsewhere

_ROVER = "PhysxVehicleContextAPI"
_COMMANDS = ("inputs:throttle", "inputs:steer", "inputs:brake")
#: By schema, the attributes that only say how the drivetrain is put together.
_LINKS = {
    "PhysxVehicleWheelAPI": ("inputs:drive", "inputs:steer"),
    "LunCoGearboxAPI": ("inputs:torque",),
    "LunCoMotorAPI": ("inputs:demand", "outputs:torque"),
    "LunCoDriveMixTermAPI": _COMMANDS,
}


def _declare_relay(ports: PortRegistry, address: str, width: int) -> None:
    prim, _, name = address.partition(".")
    side, _, short = name.partition(":")
    ports.declare(prim, PortLayout([PortSpec(short, Role.RELAY, default=(0.0,) * width, outward=side == "outputs")]))


def set_aside(stage: Stage, authored: Mapping[str, AuthoredPort], ports: PortRegistry) -> dict[str, AuthoredPort]:
    """What is authored, less those links. A rover's commands and channels, such as `drive_left`, become relays."""
    links, rovers = set[str](), []
    for prim in stage.prims:
        schemas = applied_schemas(prim)
        links.update(f"{prim.GetPath()}.{name}" for schema in schemas for name in _LINKS.get(schema, ()))
        rovers += [str(prim.GetPath())] * (_ROVER in schemas)
    if rovers:
        read = {source for item in authored.values() for source in item.sources}
        channels = {
            a for a, it in authored.items() if it.prim in rovers and it.name.startswith("outputs:") and it.value
        }
        for address in sorted(channels | (read & {f"{rover}.{name}" for rover in rovers for name in _COMMANDS})):
            if not ports.find(address):
                _declare_relay(ports, address, len(authored[address].value or ()) if address in channels else 1)
        message = (
            f"its drive mix, motors, gearboxes and steering are not run, so its wheels roll freely{elsewhere(rovers)}"
        )
        remedy = "Wire motor_torque and brake on a body that carries ray wheels, or give a wheel's hinge a drive."
        stage.diagnostics.warning(stage.place(rovers[0]), message, remedy)
    return {address: item for address, item in authored.items() if address not in links or ports.find(address)}
