"""Reads probes and totals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pxr import Usd, UsdGeom

from lunco.fields.lint import refuse_bare_names
from lunco.fields.probes.gauge import Courier, Setup
from lunco.fields.probes.probe import Probe
from lunco.fields.probes.totals import Totals
from lunco.fields.steps import Recipe, upstream
from lunco.fields.textures import Texture
from lunco.graph.units import parse_unit
from lunco.stage import Stage
from lunco.stage.delay import DELAYS, read_delay
from lunco.text import counted

if TYPE_CHECKING:
    from lunco.fields.read import Shelf

_PROBE, _TOTALS = "LunCoTextureProbe", "LunCoTextureTotals"


def read_gauges(stage: Stage, shelf: Shelf, recipes: Sequence[Recipe]) -> Courier:
    courier, prims = Courier(), [prim for prim in stage.prims if prim.GetTypeName() in (_PROBE, _TOTALS)]
    usual = read_delay(stage) if prims else 0
    for prim in prims:
        refuse_bare_names(stage, prim, [])
        with stage.reading(prim):
            texture = shelf.one(prim, "lunco:probe:texture", "texture")
            writers = [each.path for each in recipes if any(step.target is texture for step in each.steps)]
            writers += [each.path for each in recipes if texture in each.owned]
            delay = stage.whole(prim, "lunco:probe:delay", usual, DELAYS)
            units, steps = _units(stage, prim, texture), upstream(texture, recipes)
            setup = Setup(str(prim.GetPath()), texture, next(iter(writers), ""), delay, units, steps)
            if prim.GetTypeName() == _TOTALS:
                Totals(setup, courier)
                continue
            for above in map(stage.usd.GetPrimAtPath, prim.GetPath().GetPrefixes()):
                if above.IsA(UsdGeom.PointInstancer):
                    message = f"is below the PointInstancer {above.GetPath()}, so it has no one place"
                    raise stage.refusal(prim, message, "Put it below a prim of its own.")
            Probe(setup, courier, stage.whole(prim, "lunco:probe:window", 24, range(4, 129)))
    return courier


def _units(stage: Stage, prim: Usd.Prim, texture: Texture) -> list[str]:
    channels = texture.spec.channels
    for owner, name in (prim, "lunco:probe:unit"), (stage.usd.GetPrimAtPath(texture.spec.path), "lunco:texture:unit"):
        if not (text := stage.value(owner, name)):
            continue
        attribute = owner.GetAttribute(name)
        if not isinstance(text, str):
            raise stage.refusal(attribute, f"is a {attribute.GetTypeName()}", "Author a string.")
        if len(units := [each.strip() for each in text.split(",")]) not in (1, channels):
            message = f"has {len(units)} units, and {texture.spec.format} has {counted(channels, 'channel')}"
            raise stage.refusal(attribute, message, "Author one unit, or one for each channel.")
        for unit in (unit for unit in units if unit and not parse_unit(unit)):
            remedy = "Write it as Modelica does: K, m/s or J/(kg.K)."
            stage.warn(attribute, f"'{unit}' is not a unit that lunco knows, so no wire converts it", remedy)
        return units * (channels // len(units))
    return [""] * channels
