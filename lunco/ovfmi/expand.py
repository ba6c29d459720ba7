"""Authors a program for each instance, and wires for its mappings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pxr import Sdf, Usd

from lunco.errors import Place, refusal
from lunco.fmi.loader import SOURCE
from lunco.graph.conversion import Measure, reconcile
from lunco.ovfmi.mappings import Binding, enabled_instances, read_bindings
from lunco.ovfmi.models import INSTANCES, read_model
from lunco.ovfmi.routes import Cell, sink_of, source_of
from lunco.ssp import expand_systems
from lunco.stage import Stage, numbers
from lunco.stage.authored import is_whole

_T = Sdf.ValueTypeNames


def expand_programs(stage: Stage) -> None:
    """Put the schema's programs and wires beneath their prims, and then expand every SSP system."""
    author, bindings = _Author(stage), list[Binding]()
    for prim in enabled_instances(stage):
        with stage.reading(prim):
            file, variables = read_model(stage, prim)
            author.program(prim, str(file))
            bindings += read_bindings(stage, prim, variables)
    author.wire(bindings)
    if author.layers:
        stage.underlay(author.layers, inline=True)
    expand_systems(stage)


class _Author:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        #: For `Stage.underlay`.
        self.layers: dict[Sdf.Path, tuple[Sdf.Layer, dict[str, Place]]] = {}
        self._writers: dict[Cell, Binding] = {}
        self._driven: dict[Sdf.Path, Binding] = {}

    def _prim(self, path: Sdf.Path) -> Sdf.PrimSpec:
        if path not in self.layers:
            layer = Sdf.Layer.CreateAnonymous("mappings.usda")
            layer.defaultPrim = Sdf.PrimSpec(layer, f"_ovfmi{len(self.layers)}", Sdf.SpecifierClass).name
            self.layers[path] = layer, {}
        return self.layers[path][0].rootPrims[0]

    def _attribute(self, path: Sdf.Path, place: Place, kind: Sdf.ValueTypeName = _T.Double) -> Sdf.AttributeSpec:
        prim = self._prim(path.GetPrimPath())
        spec = prim.attributes.get(path.name) or Sdf.AttributeSpec(prim, path.name, kind)
        self.layers[path.GetPrimPath()][1].setdefault(str(spec.path), place)
        return spec

    def program(self, prim: Usd.Prim, file: str) -> None:
        path, name = prim.GetPath(), INSTANCES[prim.GetTypeName()][0]
        self._prim(path).SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=["LunCoProgramAPI"]))
        place = self._stage.place(f"{path}.{name}")
        self._attribute(path.AppendProperty(SOURCE), place, _T.Asset).default = Sdf.AssetPath(file)

    def wire(self, bindings: Sequence[Binding]) -> None:
        for each in sorted(bindings, key=lambda each: not each.writes):
            with self._stage.reading(each.mapping):
                (self._write if each.writes else self._read)(each)

    def _connect(self, sink: Sdf.Path, source: Sdf.Path, place: Place, factor: float | None) -> None:
        spec = self._attribute(sink, place)
        # What a class says of the prim that takes it on, it must say of itself.
        spec.connectionPathList.explicitItems = [source.ReplacePrefix(sink.GetPrimPath(), spec.owner.path)]
        if factor is not None:
            self._attribute(_factor_of(sink), place).default = factor

    def _claim(self, sink: Sdf.Path, each: Binding) -> None:
        if (other := self._driven.setdefault(sink, each)) is not each:
            raise refusal(f"sets {sink}, as {other.mapping.GetPath()} does", "Keep one of them.")
        if (own := self._stage.usd.GetAttributeAtPath(sink)) and own.HasAuthoredConnections():
            self._stage.warn(each.mapping, f"is outranked by the connection that is authored on {sink}")

    def _write(self, each: Binding) -> None:
        if (other := self._writers.setdefault(each.cell, each)) is not each:
            raise refusal(f"writes {each.cell}, as {other.mapping.GetPath()} does", "Keep one of them.")
        if not (route := sink_of(self._stage, each.cell)):
            self._connect(_relay_of(each.cell, "outputs"), each.port, each.place, None)
            return
        self._claim(route.port, each)
        self._connect(route.port, each.port, each.place, None if route.own else route.scale)
        self._compare(each, route.port, each.scalar.measure, route.measure, route.scale)
        if route.unit == "rad/s" and not each.scalar.measure and not self._has_factor(route.port):
            remedy = f"If the model gives rad/s, author {_factor_of(route.port)} = 1."
            self._stage.warn(each.mapping, "is taken as degrees a second, since its variable has no unit", remedy)

    def _read(self, each: Binding) -> None:
        self._claim(each.port, each)
        writer, route = self._writers.get(each.cell), source_of(self._stage, each.cell)
        mirrored = writer and (writer.instance, writer.scalar.port) == (each.instance, each.scalar.port)
        if mirrored or (each.scalar.fixed and not (writer or route)):
            self._start(each, varying=bool(mirrored))
        elif each.scalar.fixed:
            message = f"{each.scalar.port} is set only at the start, so it cannot follow {each.cell}"
            raise refusal(message, "Map an input of the model.")
        elif writer:
            self._connect(relay := _relay_of(each.cell, "outputs"), writer.port, writer.place, None)
            self._connect(each.port, relay, each.place, 1.0)
            self._compare(each, each.port, writer.scalar.measure, each.scalar.measure, 1.0)
        elif route:
            self._connect(each.port, route.port, each.place, None if route.own else 1 / route.scale)
            self._compare(each, each.port, route.measure, each.scalar.measure, 1 / route.scale)
        else:
            self._connect(each.port, self._constant(each.cell), each.place, None)

    def _has_factor(self, sink: Sdf.Path) -> bool:
        return bool(self._stage.usd.GetAttributeAtPath(_factor_of(sink)))

    def _compare(
        self, each: Binding, sink: Sdf.Path, sent: Measure | None, taken: Measure | None, scale: float
    ) -> None:
        """The schema passes numbers on as they are, so a unit that says otherwise is worth a warning."""
        agreement = reconcile([sent], taken)
        if sent and taken and (agreement.doubts or agreement.conversions[0]) and not self._has_factor(sink):
            found = agreement.conversions[0]
            remedy = f"To convert it, author {_factor_of(sink)} = {scale * found.factor:.15g}" if found else ""
            remedy += f" and an offset of {scale * found.offset:.15g}." if found and found.offset else "." * bool(found)
            self._stage.warn(each.mapping, f"passes a number in {sent.name} on as one in {taken.name}", remedy)

    def _value(self, cell: Cell, code: float) -> float:
        attribute = cell.prim.GetAttribute(cell.name)
        value: Any = attribute.Get(code) if attribute else None
        if value is None and cell.name == "xformOp:translate" and not cell.prim.HasAttribute("xformOp:transform"):
            return 0.0
        if value is None and cell.name == "sensor:presence":
            remedy = "Apply LunCoTriggerAPI to its volume, and map outputs:occupied."
            raise refusal(f"{cell} comes from an overlap query of NVIDIA's demo, which is not run", remedy)
        if value is None or len(found := numbers(value, attribute.GetTypeName()) or ()) != cell.width:
            raise refusal(f"{cell} has no value, and no mapping writes it", "Author it, or correct fmi:usdAttribute.")
        return found[cell.index]

    def _start(self, each: Binding, *, varying: bool) -> None:
        """A variable that is mapped both ways starts from the attribute, if that has a value."""
        attribute = each.cell.prim.GetAttribute(each.cell.name)
        if not varying or (attribute and attribute.HasValue()):
            place = self._stage.place(f"{each.cell.prim.GetPath()}.{each.cell.name}")
            self._attribute(each.port, place).default = self._value(each.cell, self._stage.start)

    def _constant(self, cell: Cell) -> Sdf.Path:
        """A relay with the attribute's value and time samples."""
        stage, attribute = self._stage, cell.prim.GetAttribute(cell.name)
        if cell.name == "sensor:presence" and attribute:
            message = "keeps its authored value: the overlap query of NVIDIA's demo is not run"
            stage.warn(attribute, message, "Apply LunCoTriggerAPI to its volume, and map outputs:occupied.")
        if attribute and attribute.HasSpline():
            raise refusal(f"{cell} has a spline, which a mapping does not follow", "Author time samples.")
        value, codes = self._value(cell, stage.start), attribute.GetTimeSamples() if attribute else []
        whole = bool(attribute) and is_whole(attribute.GetTypeName())
        relay, place = _relay_of(cell, "inputs"), stage.place(f"{cell.prim.GetPath()}.{cell.name}")
        spec, kind = self._attribute(relay, place, _T.Int64 if whole else _T.Double), int if whole else float
        spec.default = kind(value)
        rate = stage.usd.GetSessionLayer().timeCodesPerSecond / stage.rate
        for code in codes:  # a step must not come a last digit after its tick
            spec.layer.SetTimeSample(spec.path, (code - 1e-7 * whole) * rate, kind(self._value(cell, code)))
        if codes and not cell.name.startswith(("xformOp:", "inputs:")):
            stage.heeded.add(attribute.GetPath())
        return relay


def _relay_of(cell: Cell, side: str) -> Sdf.Path:
    return cell.prim.GetPath().AppendProperty(f"{side}:usd:{cell.name}" + f"_{cell.index}" * (cell.width > 1))


def _factor_of(sink: Sdf.Path) -> Sdf.Path:
    return sink.ReplaceName(f"lunco:factor:{sink.name.partition(':')[2]}")
