"""What is authored on a texture simulation in good faith, but would not have the effect that is meant."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from pxr import Usd

from lunco.fields.steps import Update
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


def warn_of_other_sizes(stage: Stage, prim: Usd.Prim, update: Update) -> None:
    """The target's texel is another place in a texture of another size, as when a level scales only one of the two.

    A single row or column may be spread over the target, and a staggered grid has one more or fewer.
    """
    text, target = update.kernel.own.text, update.target.spec
    if not (body := re.search(r"\bfn\s+update\s*\(\s*(\w+).*?(?=\bfn\b|\Z)", text, re.DOTALL)):
        return
    # A graph wraps the texel in conversions.
    here = rf"(?:vec2<i32>\(round\((?:vec2<f32>\()+)?{body[1]}\s*[-+,)]"
    load = rf"\b(?:load_clamp|load_wrap|textureLoad)\(\s*(\w+)\s*,\s*{here}"
    for name in dict.fromkeys(re.findall(load, body[0])):
        if not (texture := update.textures.get(name)):
            continue
        source = texture.spec
        if any(own > 1 and abs(own - other) > 1 for own, other in zip(source.size, target.size, strict=True)):
            given, taken = (f"{spec.path} ({spec.size[0]}×{spec.size[1]})" for spec in (source, target))
            message = f"loads {given} at the texel of {taken}, which is another place there"
            stage.warn(prim, message, "Give the two one size at every quality level, or sample it by uv.")
