"""Writes a tree of elements as prims."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pxr import Sdf, Vt

from lunco.errors import Diagnostics, Place, refusal
from lunco.fmi.loader import SOURCE
from lunco.fmi.placement import port_name
from lunco.ssp.system import PARAMETERS, REALS, TEXTS, Connector, Element, prim_name, unique

_NAMES = Sdf.ValueTypeNames
_TYPES = {
    **dict.fromkeys(("", *REALS), _NAMES.Double),
    **dict.fromkeys(("Int64", "UInt32"), _NAMES.Int64),
    "UInt64": _NAMES.UInt64,
    "Boolean": _NAMES.Bool,
    "String": _NAMES.String,
    "Binary": _NAMES.UCharArray,
}
_SETTING_TYPES = {float: _NAMES.Double, bool: _NAMES.Bool, str: _NAMES.Token}


class Author:
    """`asset` spells the path of an FMU. `code` takes seconds to a time code."""

    def __init__(
        self, layer: Sdf.Layer, asset: Callable[[Path], str], code: Callable[[float], float], diagnostics: Diagnostics
    ) -> None:
        self._layer, self._asset, self._code, self._diagnostics = layer, asset, code, diagnostics
        self._paths: dict[Element, Sdf.Path] = {}
        self._addresses: dict[Connector, Sdf.Path] = {}
        #: Where each prim and property came from. Wires end in `.connect`.
        self.places: dict[str, Place] = {}

    def write(self, root: Element, path: Sdf.Path, *, unwrap: bool = False) -> None:
        """With `unwrap`, the root's children go beside it, and it gets a prim only if it has connectors."""
        self._name(root, path, unwrap=unwrap)
        self._read = {each.link.source for each in self._addresses if each.link}
        for element in root.walk():
            if element is not root or root.connectors or not unwrap:
                self._prim(element)

    def _name(self, element: Element, path: Sdf.Path, *, unwrap: bool = False) -> None:
        self._paths[element], ports = path, set[str]()
        for each in sorted(element.used(), key=lambda each: port_name(each.name) != each.name):
            each.port = each.port or unique(port_name(each.name), ports)
            self._addresses[each] = path.AppendProperty(f"{'inputs' if each.receives else 'outputs'}:{each.port}")
        parent, taken = (path.GetParentPath(), {path.name}) if unwrap else (path, set())
        for child in sorted(element.children, key=lambda child: prim_name(child.name) != child.name):
            self._name(child, parent.AppendChild(unique(prim_name(child.name), taken)))

    def _prim(self, element: Element) -> None:
        prim = Sdf.CreatePrimInLayer(self._layer, self._paths[element])
        prim.specifier, prim.typeName = Sdf.SpecifierDef, "Scope"
        self.places[str(prim.path)] = element.place
        if element.description:
            prim.documentation = element.description
        if element.name != prim.name:
            prim.SetInfo("displayName", element.name)
        if element.fmu:
            prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=["LunCoProgramAPI"]))
            source = Sdf.AttributeSpec(prim, SOURCE, _NAMES.Asset, Sdf.VariabilityUniform)
            source.default = Sdf.AssetPath(self._asset(element.fmu))
        for key, value in element.settings.items():
            Sdf.AttributeSpec(prim, f"lunco:program:{key}", _SETTING_TYPES[type(value)]).default = value
        for each in element.used():
            if each.type == "Clock" or (each.array and each.type in (("Binary",) if each.variable else TEXTS)):
                what = "a clock" if each.type == "Clock" else f"an array of type {each.type}"
                if each.value or each.link:
                    raise refusal(f"{each.name} is {what}, which is not supported", "Remove it.", each.place)
                self._diagnostics.warning(each.place, f"is left out: it is {what}")
            elif each.variable:
                self._variable(prim, each)
            else:
                self._relay(prim, each)

    def _variable(self, prim: Sdf.PrimSpec, each: Connector) -> None:
        own = self._attribute(prim, self._addresses[each].name, each)
        self._wire(prim, own, each)
        if each.value is not None and (each.value != each.start or _finite(each)):
            self._give(own if each.receives else self._attribute(prim, f"inputs:{each.port}", each), each, each.value)

    def _relay(self, prim: Sdf.PrimSpec, each: Connector) -> None:
        address, value = self._addresses[each], each.value
        if each.type in TEXTS and each.kind in PARAMETERS:
            message = "is a parameter of text, so it is no port: its value is given to the components"
            self._diagnostics.warning(each.place, message, "Change it on them.")
            return
        if not each.receives and not each.link and value is None and each not in self._read:
            self._diagnostics.warning(each.place, "is left out: nothing gives it a value")
            return
        own = self._attribute(prim, address.name, each)
        self._wire(prim, own, each)
        if not each.link and not each.receives:  # a system publishes only what is forwarded
            constant = self._attribute(prim, f"inputs:{each.port}", each)
            own.connectionPathList.explicitItems, own = [constant.path], constant
        if value is None and not each.link and each.kind not in PARAMETERS:
            value = each.start if each.receives else None
        if each.array and each.kind not in PARAMETERS:  # only a value gives a relay its width
            count = math.prod(each.size)
            value = value if value and (len(value) == count or not each.size) else (0,) * count
        if value is not None:
            self._give(own, each, value)
        for time, sample in each.samples:
            self._layer.SetTimeSample(own.path, round(self._code(time), 9), sample)
        if each.receives and each not in self._read:  # else a wire to it is an error
            self._attribute(prim, f"outputs:{each.port}", each).connectionPathList.explicitItems = [address]
            if not each.link and value is None and not each.array and each.type not in TEXTS:
                self._give(own, each, (0,))

    def _attribute(self, prim: Sdf.PrimSpec, name: str, each: Connector) -> Sdf.AttributeSpec:
        kind = _NAMES.Double if each.samples else _TYPES.get(each.type, _NAMES.Int)
        # A parameter of a system, and one that it drives, are uniform: see `pass_parameters`.
        uniform = (each.link and each.link.source.kind in PARAMETERS) if each.variable else each.kind in PARAMETERS
        variability = Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying
        spec = Sdf.AttributeSpec(prim, name, kind.arrayType if each.array else kind, variability)
        unit = f"[{each.unit.name}]" if each.unit and not each.variable else ""
        if text := f"{each.description} {unit}".strip():
            spec.documentation = text
        if each.name != each.port:
            spec.displayName = each.name
        if each.place.file:
            self.places[str(spec.path)] = each.place
        return spec

    def _give(self, spec: Sdf.AttributeSpec, each: Connector, value: tuple[Any, ...]) -> None:
        kind = type(spec.typeName.scalarType.defaultValue)
        items = [round(item) if kind is int else kind(item) for item in value] if each.type != "Binary" else []
        try:
            if each.type == "Binary":
                spec.default = Vt.UCharArray(list(value[0]))
            else:
                spec.default = type(spec.typeName.defaultValue)(items) if each.array else items[0]
        except (OverflowError, TypeError, RuntimeError):
            raise refusal(f"is out of the range of {each.name}", "Correct it.", each.value_place) from None
        if each.value_place.file:
            self.places[str(spec.path)] = each.value_place

    def _wire(self, prim: Sdf.PrimSpec, spec: Sdf.AttributeSpec, each: Connector) -> None:
        if not (link := each.link):
            return
        spec.connectionPathList.explicitItems = [self._addresses[link.source]]
        self.places[f"{spec.path}.connect"] = link.place
        extras: dict[str, float | bool] = {"delay": True} if link.delayed else {}
        extras |= {"factor": link.factor} if not link.converts and (link.factor != 1 or not link.offset) else {}
        extras |= {"offset": link.offset} if link.offset else {}
        for key, value in extras.items():
            extra = Sdf.AttributeSpec(prim, f"lunco:{key}:{each.port}", _SETTING_TYPES[type(value)])
            extra.default, self.places[str(extra.path)] = value, link.place


def _finite(each: Connector) -> bool:
    """A stage holds finite numbers, so an infinite start value is left to the FMU."""
    return all(isinstance(item, str | bytes) or math.isfinite(item) for item in each.value or ())
