"""What is authored on a texture simulation in good faith, but would have no effect."""

from __future__ import annotations

import math
from collections.abc import Iterable

from pxr import Usd

from lunco.stage import Stage
from lunco.stage.vocabulary import vocabulary


def refuse_bare_names(stage: Stage, prim: Usd.Prim, ports: Iterable[str]) -> None:
    """Such as `enabled` for `inputs:enabled`, or `repeat` for `lunco:step:repeat`."""
    own = (name for name in vocabulary()[prim.GetTypeName()] if name.startswith("lunco:"))
    meant = {name.rpartition(":")[2]: name for name in own} | {name: f"inputs:{name}" for name in ports}
    for item in prim.GetAuthoredProperties():
        wired = isinstance(item, Usd.Attribute) and item.HasAuthoredConnections()  # which has an error of its own
        if (name := meant.get(item.GetName())) and not wired:
            stage.diagnostics.error(stage.place(str(item.GetPath())), "would have no effect", f"Name it {name}.")


def warn_of_short_pulses(stage: Stage, simulation: Usd.Prim) -> None:
    """The reset port is looked at once in each tick."""
    if not (reset := simulation.GetAttribute("inputs:reset")) or reset.HasAuthoredConnections():
        return
    codes_in_tick = stage.rate * stage.dt

    def is_up(code: float) -> bool:
        return isinstance(value := reset.Get(code), int | float) and value >= 0.5

    for code in reset.GetSpline().GetKnots().keys() if reset.HasSpline() else reset.GetTimeSamples():
        tick = (code - stage.start) / codes_in_tick
        around = (stage.start + whole * codes_in_tick for whole in (math.floor(tick), math.ceil(tick)))
        if tick > 0 and abs(tick - round(tick)) > 1e-6 and all(is_up(each) != is_up(code) for each in around):
            message = f"has a pulse at {tick * stage.dt:g} s that lies between two ticks, so it is not seen"
            stage.warn(reset, message, f"Make it last for a tick, {stage.dt:g} s.")
            break


def warn_of_overruled_level(stage: Stage, prim: Usd.Prim, name: str) -> None:
    """In one layer, what a variant authors is weaker than what stands outside it."""
    specs = attribute.GetPropertyStack(stage.start) if (attribute := prim.GetAttribute(name)) else []
    in_level = any("{quality=" in str(spec.path) and spec.layer == specs[0].layer for spec in specs)
    if in_level and not specs[0].path.ContainsPrimVariantSelection():
        stage.warn(attribute, "overrules the quality level", "Author it only inside the variants.")
