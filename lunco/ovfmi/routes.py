"""The ports that stand for a prim's attributes. A refusal here takes the place of its mapping."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from pxr import Sdf, Usd, UsdGeom, UsdLux

from lunco.errors import InputError, refusal
from lunco.graph.conversion import Measure
from lunco.graph.units import Unit, parse_unit
from lunco.render.optics import LIGHT_KINDS, SIZES
from lunco.rigid.owners import is_body, owner
from lunco.stage import Stage, applied_schemas, numbers
from lunco.stage.stage import is_xformable

_DEGREE = math.pi / 180
_PHYSX = {"physx:position": "m", "physx:velocity": "m/s", "physx:force": "N"}
_WIDTHS = {**dict.fromkeys((*_PHYSX, "xformOp:translate"), 3), "omni:xform": 16}
_DRIVE = re.compile(r"drive:(\w+):physics:target(Position|Velocity)")
_PLAIN_OPS = re.compile(r"(xformOp:translate )?(xformOp:(rotate[XYZ]+|orient) )?(xformOp:scale )?")
#: Attributes that mean something to a solver or a renderer, though the prim's schemas may not list them.
_MEANINGFUL = ("physics:", "physx", "drive:", "limit:", "state:", "xformOp", "primvars:", "omni:", "lunco:")
#: Attributes that NVIDIA's runtime changes as it goes.
_LIVE = ("physx:", "state:", "omni:", "physics:velocity", "physics:angularVelocity")


@dataclass(frozen=True)
class Cell:
    """One number of an attribute."""

    prim: Usd.Prim
    name: str
    index: int
    width: int

    def __str__(self) -> str:
        return f"{self.prim.GetPath()}.{self.name}" + f"[{self.index}]" * (self.width > 1)


@dataclass(frozen=True)
class Route:
    """A port, whose number is `scale` times the attribute's."""

    port: Sdf.Path
    scale: float = 1.0
    #: The port's unit, if the attribute has one of its own.
    unit: str = ""
    #: The attribute is the port itself, so its wire converts units as any other does.
    own: bool = False

    @property
    def measure(self) -> Measure | None:
        """The attribute's unit."""
        if not (base := parse_unit(self.unit)):
            return None
        name = self.unit.replace("rad", "deg") if self.scale == _DEGREE else f"units of {self.scale:g} {self.unit}"
        return Measure(self.unit if self.scale == 1 else name, base.times(Unit(factor=self.scale), 1))


def cells_of(prim: Usd.Prim, name: str, width: int) -> list[Cell]:
    """`width` is that of an attribute that the prim does not have."""
    attribute = prim.GetAttribute(name) if Sdf.Path.IsValidNamespacedIdentifier(name) else None
    if attribute is None:
        raise refusal(f"'{name}' is not the name of an attribute", "Correct fmi:usdAttribute.")
    if attribute:
        kind, value = attribute.GetTypeName(), attribute.Get(Usd.TimeCode.EarliestTime())
        if not (found := numbers(kind.defaultValue if value is None else value, kind)) or "quat" in str(kind):
            raise refusal(f"{attribute.GetPath()} is a {kind}, which cannot be mapped", "Map a number or a vector.")
        width = len(found)
    cells = [Cell(prim, name, index, _WIDTHS.get(name, width)) for index in range(_WIDTHS.get(name, width))]
    if name == "omni:xform" and not attribute and _plain_ops(prim) is not None:
        cells[12:15] = cells_of(prim, "xformOp:translate", 3)
    return cells


def source_of(stage: Stage, cell: Cell) -> Route | None:
    """None if only a mapping or a time sample can change the attribute."""
    if cell.name in ("physx:position", "physx:velocity"):
        return _of_body(stage, cell, "outputs", stage.metres)
    if cell.name.startswith(_LIVE) or (cell.name.startswith("xformOp:") and is_body(stage, cell.prim)):
        raise _no_counterpart(cell, "read", "Of a body, read physx:position or physx:velocity.")
    fixed = _is_shading(cell) and not cell.prim.GetAttribute(cell.name).HasAuthoredConnections()
    return _own_port(cell) if cell.name.startswith(("inputs:", "outputs:")) and not fixed else None


def sink_of(stage: Stage, cell: Cell) -> Route | None:
    """None for a custom attribute, which only other mappings read."""
    prim, name = cell.prim, cell.name
    if name == "physx:force":
        return _of_body(stage, cell, "inputs", stage.kilograms * stage.metres)
    if name.startswith("xformOp:"):
        return _of_transform(stage, cell)
    if drive := _DRIVE.fullmatch(name):
        return _of_drive(stage, cell, drive[1], moving=drive[2] == "Velocity")
    if prim.GetTypeName() in LIGHT_KINDS and name in ("inputs:intensity", "inputs:color"):
        return _of_light(stage, cell)
    if name.startswith(_MEANINGFUL) or name in prim.GetPrimDefinition().GetPropertyNames():
        remedy = "Map a force, a drive's target, an xformOp, a light's intensity or colour, or a custom attribute."
        raise _no_counterpart(cell, "written", remedy)
    return _own_port(cell) if name.startswith("inputs:") else None


def _no_counterpart(cell: Cell, how: str, remedy: str) -> InputError:
    return refusal(f"{cell} has no port through which it can be {how}", remedy)


def _port(cell: Cell, name: str) -> Sdf.Path:
    return cell.prim.GetPath().AppendProperty(name)


def _is_shading(cell: Cell) -> bool:
    """Whether it is an attribute of UsdShade or UsdLux, whose inputs are no ports."""
    shading = cell.prim.GetTypeName() in ("Shader", "Material", "NodeGraph") or cell.prim.HasAPI(UsdLux.LightAPI)
    own = cell.name.partition(":")[2].startswith(("light_", "sun_"))
    return bool(shading and cell.prim.HasAttribute(cell.name) and not own)


def _own_port(cell: Cell) -> Route:
    if cell.width > 1 or _is_shading(cell):
        raise _no_counterpart(cell, "mapped", "Name a port of one number that `lunco ports` lists.")
    return Route(_port(cell, cell.name), own=True)


def _of_body(stage: Stage, cell: Cell, side: str, scale: float) -> Route:
    if not is_body(stage, cell.prim):
        remedy = f"Target {owner(stage, cell.prim) or 'a prim with PhysicsRigidBodyAPI'}."
        raise refusal(f"{cell.prim.GetPath()} is no rigid body, so it has no {cell.name}", remedy)
    name = f"{side}:{cell.name.partition(':')[2]}_{'xyz'[cell.index]}"
    return Route(_port(cell, name), scale, _PHYSX[cell.name])


def _plain_ops(prim: Usd.Prim) -> list[str] | None:
    """Its ops, if each has ports of its own."""
    order = list(UsdGeom.Xformable(prim).GetXformOpOrderAttr().Get() or ()) if is_xformable(prim) else ["none"]
    return order if _PLAIN_OPS.fullmatch("".join(f"{op} " for op in order)) else None


def _of_transform(stage: Stage, cell: Cell) -> Route:
    order = _plain_ops(cell.prim)
    kind = cell.name.removeprefix("xformOp:")
    implied = kind == "translate" and not cell.prim.HasAttribute(cell.name)
    if order is None or not (cell.name in order or implied):
        remedy = "List it in an xformOpOrder of a translate, a rotation and a scale, at most and in that order."
        raise _no_counterpart(cell, "written", remedy)
    axis = kind[-1].lower() if kind in ("rotateX", "rotateY", "rotateZ") else "xyz"[cell.index % 3]
    if kind == "translate":
        return Route(_port(cell, f"inputs:translation_{axis}"), stage.metres, "m")
    if kind == "scale":
        return Route(_port(cell, f"inputs:scale_{axis}"))
    if kind in ("rotateX", "rotateY", "rotateZ", "rotateXYZ"):
        return Route(_port(cell, f"inputs:rotation_{axis}"), _DEGREE, "rad")
    raise _no_counterpart(cell, "written", "Turn it with rotateXYZ, or about one axis.")


def _of_drive(stage: Stage, cell: Cell, axis: str, *, moving: bool) -> Route:
    prim, key = cell.prim, f"drive:{axis}:physics:"
    own = {"PhysicsRevoluteJoint": "angular", "PhysicsPrismaticJoint": "linear"}.get(prim.GetTypeName())
    if f"PhysicsDriveAPI:{axis}" not in applied_schemas(prim) or own not in (None, axis):
        raise refusal(f"{prim.GetPath()} has no drive '{axis}'", f"Apply PhysicsDriveAPI:{own or axis} to a joint.")
    if moving and not stage.number(prim, key + "damping", 0):
        raise refusal(f"{cell} has no effect, since the drive has no damping", f"Author {key}damping.")
    start = "" if axis in ("angular", "linear") or prim.GetTypeName() == "PhysicsDistanceJoint" else f"{axis}_"
    scale, unit = (_DEGREE, "rad") if axis.startswith(("angular", "rot")) else (stage.metres, "m")
    return Route(_port(cell, f"inputs:{start}drive_{'velocity' if moving else 'target'}"), scale, unit + "/s" * moving)


def _of_light(stage: Stage, cell: Cell) -> Route:
    def value(name: str) -> float:
        return float(stage.value(cell.prim, f"inputs:{name}"))

    if cell.name == "inputs:color":
        if value("enableColorTemperature"):
            raise _no_counterpart(cell, "written", "Turn inputs:enableColorTemperature off.")
        return Route(_port(cell, f"inputs:light_color_{'rgb'[cell.index]}"))
    scale = 2 ** min(value("exposure"), 200)
    if (sized := SIZES.get(LIGHT_KINDS[cell.prim.GetTypeName()])) and not value("normalize"):
        names, unit_area = sized
        scale *= value(names[0]) * value(names[-1]) * stage.metres**2 / unit_area
    return Route(_port(cell, "inputs:light_intensity"), scale)
