"""Bakes the ports that become attributes: those of lights, and uniforms, as primvars."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import Sdf, Usd

from lunco.graph import Port
from lunco.native import indices
from lunco.record.bake.tracks import SAMPLE, Channel, Moment, Pen, Tracks
from lunco.render.optics import SIZES, Light
from lunco.render.scene import Array, Mask
from lunco.simulation import Twin
from lunco.stage import numbers

_T = Sdf.ValueTypeNames
_FLOATS = {1: _T.Float, 2: _T.Float2, 3: _T.Float3, 4: _T.Float4, 9: _T.Matrix3d, 16: _T.Matrix4d}
_INTEGERS = {1: _T.Int, 2: _T.Int2, 3: _T.Int3, 4: _T.Int4}
_COLOURS = {3: _T.Color3f, 4: _T.Color4f}
_MOST_FLOAT = float(np.finfo(np.float32).max)

#: Takes slots and their values as authored, and says whether a run gives them any others.
Driven = Callable[[Sequence[int], Sequence[float]], bool]


@dataclass(frozen=True)
class _Value:
    prim: str
    name: str
    kind: Sdf.ValueTypeName
    slots: Sequence[int]
    factor: float = 1.0
    #: Attributes of the prim that would alter it, each with its type and the value at which it does not.
    neutral: Mapping[str, tuple[Sdf.ValueTypeName, Any]] = field(default_factory=dict)

    def convert(self, values: Array) -> Any:
        item = type(self.kind.scalarType.defaultValue)
        values = np.clip(values * self.factor, -_MOST_FLOAT, _MOST_FLOAT)
        if self.kind.scalarType in _INTEGERS.values():
            values = np.clip(np.rint(values), -(2**31), 2**31 - 1).astype(int)
        made = [item(*row) for row in values.reshape(-1, _width(self.kind)).tolist()]
        return self.kind.type.pythonClass(made) if self.kind.isArray else made[0]


def _width(kind: Sdf.ValueTypeName) -> int:
    return len(numbers(kind.scalarType.defaultValue, kind.scalarType) or ())


class Values(Channel):
    def __init__(self, twin: Twin, slots: Array, fed: Mask) -> None:
        def driven(chosen: Sequence[int], authored: Sequence[float]) -> bool:
            return bool(fed[list(chosen)].any() or (slots[list(chosen)] != authored).any())

        lights = zip(twin.sinks.scene.lights, twin.sinks.lights.slots, strict=True)
        found = [each for light, first in lights for each in _of_light(twin, light, first, driven)]
        found += {(each.prim, each.name): each for each in _of_looks(twin, driven)}.values()
        self._groups = [
            (own, np.array([each.slots for each in own]), Tracks(len(own)))
            for width in sorted({len(each.slots) for each in found})
            for own in [[each for each in found if len(each.slots) == width]]
        ]
        self.costs = dict.fromkeys((each.prim for each in found), 0)
        for each in found:
            self.costs[each.prim] += SAMPLE + 8 * len(each.slots)

    def sample(self, now: Moment) -> None:
        for _, slots, tracks in self._groups:
            tracks.add(now.slots[slots])

    def write(self, pen: Pen) -> None:
        for values, _, tracks in self._groups:
            for value, keys in zip(values, tracks.keys, strict=True):
                spec = pen.play(value.prim, value.name, value.kind, keys, value.convert)
                if value.name.startswith("primvars:"):
                    spec.SetInfo("interpolation", "constant")
                    if (size := len(value.slots) // _width(value.kind)) > 1:
                        spec.SetInfo("elementSize", size)
                for name, (kind, neutral) in value.neutral.items():
                    pen.set(value.prim, name, kind, neutral)


def _of_light(twin: Twin, light: Light, first: int, driven: Driven) -> Iterator[_Value]:
    """Undoes `read_light`, so that a sample means what the same number would mean on the stage."""
    stage, path = twin.stage, light.path
    prim = stage.usd.GetPrimAtPath(path)
    names, unit_area = SIZES.get(light.kind, ((), 1.0))
    sizes = [
        _Value(path, f"inputs:{name}", _T.Float, [slot], 1 / stage.metres)
        for slot, (name, size) in enumerate(zip(names, light.size, strict=True), first + 4)
        if driven([slot], [size])
    ]
    yield from sizes
    if sizes or driven([first], [light.intensity]):
        neutral: dict[str, Any] = _unless_absent(prim, "inputs:exposure", 0.0)
        area = light.size[0] * light.size[-1] / unit_area if names else 1.0
        if sizes or not area:  # its lumens do not follow its size
            neutral["inputs:normalize"] = _T.Bool, True
        plain = "inputs:normalize" in neutral or stage.value(prim, "inputs:normalize")
        yield _Value(path, "inputs:intensity", _T.Float, [first], 1.0 if plain else 1 / area, neutral)
    if driven(colour := range(first + 1, first + 4), light.colour):
        neutral = _unless_absent(prim, "inputs:enableColorTemperature", False)
        yield _Value(path, "inputs:color", _T.Color3f, colour, neutral=neutral)
    if light.cone is not None and driven(cone := [first + 4 + len(names)], [light.cone]):
        yield _Value(path, "inputs:shaping:cone:angle", _T.Float, cone, math.degrees(1))


def _unless_absent(prim: Usd.Prim, name: str, value: Any) -> dict[str, tuple[Sdf.ValueTypeName, Any]]:
    attribute = prim.GetAttribute(name)
    return {name: (attribute.GetTypeName(), value)} if attribute and attribute.HasAuthoredValue() else {}


def _of_looks(twin: Twin, driven: Driven) -> Iterator[_Value]:
    for gprim in twin.sinks.scene.gprims:
        look = gprim.look
        for each in look.primvars:
            port = twin.ports[f"{each.prim}.{each.spec.aliases[0]}"]
            if driven(port.slots, port.spec.default):
                yield _primvar(twin, each.prim, each.spec.aliases[0], port)
        for name in sorted(look.values.keys() - {each.field for each in look.primvars}) if look.wirable else ():
            port = twin.ports[f"{gprim.path}.inputs:{name}"]
            if driven(port.slots, look.values[name]):
                yield _primvar(twin, gprim.path, f"primvars:{name}", port)


def _primvar(twin: Twin, path: str, name: str, port: Port) -> _Value:
    """It keeps the type that the stage or its schema gives it, if that holds the port."""
    prim, spec = twin.stage.usd.GetPrimAtPath(path), port.spec
    kinds = _INTEGERS if spec.integer else _FLOATS | (_COLOURS if "r" in spec.components else {})
    kind = kinds.get(port.width, _T.FloatArray)
    if name in ("primvars:displayColor", "primvars:displayOpacity"):
        kind = kind.arrayType
    known = prim.GetAttribute(name)
    if known and _width(known.GetTypeName()) == port.width and not known.GetTypeName().cppTypeName.count("bool"):
        kind = known.GetTypeName()
    neutral = _unless_absent(prim, f"{name}:indices", Sdf.ValueBlock())
    return _Value(path, name, kind, indices(port.slots).tolist(), neutral=neutral)
