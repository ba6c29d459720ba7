"""Writes the viewer's edits as an override layer."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pxr import Sdf, Tf

from lunco.drafts import replacing
from lunco.errors import Place, refusal
from lunco.graph import Port, Role
from lunco.simulation import Twin
from lunco.simulation.values import Reading
from lunco.text import read_text

_TYPES = Sdf.ValueTypeNames
_BY_WIDTH = {1: _TYPES.Double, 2: _TYPES.Double2, 3: _TYPES.Double3, 4: _TYPES.Double4}


def save_overrides(twin: Twin, edits: Mapping[str, Reading], file: Path, protected: Collection[Path]) -> None:
    """What else the file holds is kept. It must be none of the `protected` ones."""
    place = Place(str(file))
    if file.suffix.lower() != ".usda":
        raise refusal("only .usda can be written", "Name a .usda file.", place)
    if (pack := twin.recipe.pack) and any(map(file.resolve().is_relative_to, (pack.folder, pack.file.resolve()))):
        raise refusal("is inside the pack", "Name a file outside it, and give that with --layer.", place)
    if file.resolve() in protected:
        raise refusal("is one of the stage's own files", "Name a new file, or a layer that --layer gave.", place)
    layer = Sdf.Layer.CreateAnonymous(".usda")
    try:
        if file.exists():
            layer.ImportFromString(read_text(file))
    except Tf.ErrorException:
        raise refusal("exists, and is no USD layer", "Name another file.", place) from None
    for address, value in edits.items():
        _author(twin, layer, twin.ports[address], value)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft:
            draft.write_text(layer.ExportToString(), encoding="utf-8")
    except OSError as error:
        raise refusal(f"cannot be written: {error.strerror}", "Check the path and the disk.", place) from None


def _author(twin: Twin, layer: Sdf.Layer, port: Port, value: Reading) -> None:
    prim = twin.stage.usd.GetPrimAtPath(port.prim)
    if prim and prim.IsInstanceProxy():
        remedy = "Undo that edit, or make the instance not instanceable."
        raise refusal("is inside an instance, which no layer can override", remedy, Place(subject=port.address))
    # The stage may spell the port in a way of its own, or set the whole of which it is a part, or parts of it.
    near = [(a, p) for a in twin.authored if a.startswith(f"{port.prim}.inputs:") and (p := twin.ports.find(a))]
    targets = {address: value for address, other in near if other.slots == port.slots} or {port.address: value}
    if isinstance(value, tuple):
        parts = ((a, p) for a, p in near if p.width == 1 and p.slot in port.slots)
        targets |= {address: value[part.slot - port.slot] for address, part in parts}
    for address, given in targets.items():
        kind, typed = _typed(twin, address, port, given)
        spec, name = Sdf.CreatePrimInLayer(layer, port.prim), address.partition(".")[2]
        if name in spec.attributes:
            spec.RemoveProperty(spec.attributes[name])
        attribute = Sdf.AttributeSpec(spec, name, kind)
        if port.role is Role.COMMAND:  # a constant would only declare it
            layer.SetTimeSample(attribute.path, twin.stage.start, typed)
        else:
            attribute.default = typed


def _typed(twin: Twin, address: str, port: Port, value: Reading) -> tuple[Sdf.ValueTypeName, Any]:
    """The type that the stage gives the attribute, if it has one, and the value as that type."""
    known = twin.authored.get(address)
    kind = _TYPES.Find(known.type_name) if known and known.type_name else None
    if isinstance(value, bytes):
        return _TYPES.UCharArray, list(value)
    if port.spec.content == "string":
        return kind or (_TYPES.StringArray if isinstance(value, tuple) else _TYPES.String), value
    numbers: list[Any] = list(value) if isinstance(value, tuple) else [value]
    if not kind or not (kind.isArray or (known and known.width == len(numbers))):
        kind = _BY_WIDTH.get(len(numbers), _TYPES.DoubleArray)
    blank = kind.scalarType.defaultValue
    if isinstance(blank, int | float):
        numbers = [type(blank)(number) for number in numbers]
        return kind, numbers if kind.isArray else numbers[0]
    if kind.isArray:
        return _TYPES.DoubleArray, numbers
    return kind, type(blank)(*(map(int, numbers) if "int" in str(kind) else numbers))
