"""Sets authored attributes, such as a body's initial velocity, through an override layer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pxr import Sdf, Tf, Usd

from lunco.errors import refusal
from lunco.simulation import Twin
from lunco.stage import Stage
from lunco.sweep.draws import Value
from lunco.text import counted, suggest

_NUMBERS = re.compile(r"(?:double|float|half|u?int|u?int64|point|vector|normal|color|texCoord)([234])?[dfh]?")


def split_index(address: str) -> tuple[str, int | None]:
    """`/A.b[1]` is number 1 of `/A.b`."""
    found = re.fullmatch(r"(.*)\[([0-9]{1,9})\]", address)
    return (found[1], int(found[2])) if found else (address, None)


#: The attributes that only give an input of another name its starting value.
_PORTS = {
    "physics:mass": "mass",
    "physics:diagonalInertia": "inertia",
    "physics:centerOfMass": "com",
    "xformOp:translate": "translation",
}


@dataclass(frozen=True)
class Attribute:
    """An attribute of the stage, or one number of it."""

    path: str
    index: int | None
    kind: str
    #: What the stage has, if it is a vector.
    authored: tuple[float, ...]
    allowed: tuple[str, ...]

    def fit(self, value: Value) -> Value:
        """The value as the attribute takes it, or an `InputError`."""
        if self.kind in ("token", "string", "bool"):
            if type(value) is not (bool if self.kind == "bool" else str):
                raise refusal(f"{value!r} is not a {self.kind}", "Give true or false, or text in quotes, to suit.")
            if self.allowed and value not in self.allowed:
                raise refusal(f"{value!r} is not allowed", suggest(str(value), self.allowed))
            return value
        numbers = value if isinstance(value, list) else [value]
        width = len(self.authored) if self.authored and self.index is None else 1
        if len(numbers) != width or any(isinstance(each, bool | str) for each in numbers):
            remedy = f"Give a list, or vary one number: {self.path}[0]." if width > 1 else "Give one number."
            raise refusal(f"{value!r} is not {counted(width, 'number')}", remedy)
        whole = "int" in self.kind.removeprefix("point")
        if whole and any(float(each) % 1 for each in numbers):
            raise refusal(f"{value!r} is not whole", "Use a grid or a choice of whole numbers.")
        fitted: list[float] = [int(each) if whole else float(each) for each in numbers]
        return fitted if width > 1 else fitted[0]


def find_attribute(stage: Stage, address: str) -> Attribute:
    path, index = split_index(address)
    owner, _, name = path.partition(".")
    prims = {str(prim.GetPath()): prim for prim in stage.prims}
    if (prim := prims.get(owner)) is None:
        raise refusal(f"there is no prim {owner}", suggest(owner, prims))
    if name not in (names := [each.GetName() for each in prim.GetAttributes()]):
        raise refusal(f"{owner} has no attribute '{name}'", suggest(name, names))
    attribute = prim.GetAttribute(name)
    kind = str(attribute.GetTypeName())
    if prim.IsInstanceProxy():
        raise refusal(f"{owner} is inside an instance", "Make the instance's prim `instanceable = false`.")
    if attribute.GetNumTimeSamples() or attribute.HasSpline() or attribute.HasAuthoredConnections():
        raise refusal(f"{path} is animated or wired", "Vary it with layers.")
    if name.startswith("xformOp:") and not _is_applied(prim, name):
        raise refusal(f"{path} is not in the prim's xformOpOrder, so it has no effect", "Add it there.")
    if not (numbers := _NUMBERS.fullmatch(kind)) and kind not in ("token", "string", "bool"):
        raise refusal(f"{path} is a {kind}, which cannot be varied by its address", "Vary it with layers.")
    width = int(numbers[1] or 0) if numbers else 0
    if index is not None and (index >= width or attribute.Get() is None):
        raise refusal(f"{path} has no number [{index}]", "Count from 0, in a vector that has a value.")
    authored = tuple(attribute.Get() or [0.0] * width) if width else ()
    return Attribute(path, index, kind, authored, tuple(attribute.GetMetadata("allowedTokens") or ()))


def _is_applied(prim: Usd.Prim, name: str) -> bool:
    order = prim.GetAttribute("xformOpOrder")
    return any(each.removeprefix("!invert!") == name for each in (order and order.Get()) or ())


def refuse_overridden(attribute: Attribute, twin: Twin) -> None:
    """Varying what a wire replaces would give a table of cases that are all alike."""
    prim, _, name = attribute.path.partition(".")
    if name in _PORTS and (port := twin.ports.find(f"{prim}.inputs:{_PORTS[name]}")):
        slots = set(port.slots if attribute.index is None else port.slots[attribute.index : attribute.index + 1])
        for wire in (wire for wire in twin.wiring.connections if slots.intersection(wire.sink.slots)):
            raise refusal(
                f"{attribute.path} is replaced by the wire to {wire.sink.address}", "Vary what feeds that wire."
            )


def override_layer(settings: Iterable[tuple[Attribute, Value]]) -> str:
    """The text of a layer with these values; empty for none."""
    layer = Sdf.Layer.CreateAnonymous(".usda")
    for attribute, given in settings:
        path, value = Sdf.Path(attribute.path), attribute.fit(given)
        kind = Sdf.ValueTypeNames.Find(attribute.kind)
        try:
            if not (spec := layer.GetAttributeAtPath(path)):
                spec = Sdf.AttributeSpec(Sdf.CreatePrimInLayer(layer, path.GetPrimPath()), path.name, kind)
            if attribute.index is not None:
                numbers = list(attribute.authored if spec.default is None else spec.default)
                numbers[attribute.index] = value
                value = numbers
            spec.default = kind.type.pythonClass(*value) if isinstance(value, list) else value
        except (Tf.ErrorException, OverflowError):
            raise refusal(
                f"{given!r} does not fit {path}, which is a {attribute.kind}", "Give a smaller one."
            ) from None
    return str(layer.ExportToString()) if layer.rootPrims else ""
