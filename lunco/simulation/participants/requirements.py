"""`LunCoRequirement` prims. Each is a port; `lunco verify` judges what arrives there."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pxr import Usd

from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.stage import Stage
from lunco.text import suggest

ATTRIBUTES = ("lunco:min", "lunco:max", "lunco:from", "lunco:until", "lunco:holds")
_LAYOUT = PortLayout([PortSpec("value", Role.INPUT, description="what the requirement bounds")])


@dataclass(frozen=True)
class Requirement(Participant):
    name: str
    least: float
    most: float
    #: Seconds. `until` is infinite for the end of the run.
    since: float
    until: float
    always: bool

    @property
    def address(self) -> str:
        return f"{self.name}.inputs:value"

    def declare(self, ports: PortRegistry) -> None:
        ports.declare(self.name, _LAYOUT)


def read_requirements(stage: Stage) -> list[Requirement]:
    found = []
    for prim in stage.prims:
        if prim.GetTypeName() == "LunCoRequirement":
            with stage.reading(prim):
                found.append(_read(stage, prim))
    return found


def _read(stage: Stage, prim: Usd.Prim) -> Requirement:
    for name in prim.GetAuthoredPropertyNames():
        meant = name.startswith("lunco:") or f"lunco:{name.rpartition(':')[2]}" in ATTRIBUTES
        if meant and name not in (*ATTRIBUTES, "lunco:factor:value", "lunco:offset:value", "lunco:delay:value"):
            raise stage.refusal(prim.GetProperty(name), "is not part of a requirement", suggest(name, ATTRIBUTES))
    least, most = stage.number(prim, "lunco:min", -math.inf), stage.number(prim, "lunco:max", math.inf)
    if (least, most) == (-math.inf, math.inf):
        raise stage.refusal(prim, "is a requirement with no bound", "Author lunco:min, lunco:max or both.")
    if least > most:
        raise stage.refusal(prim.GetAttribute("lunco:min"), "is above lunco:max", "Swap them.")
    since = stage.number(prim, "lunco:from", 0, least=0)
    until = stage.number(prim, "lunco:until", math.inf, least=since)
    always = stage.choice(prim, "lunco:holds", "always", ("always", "eventually")) == "always"
    return Requirement(str(prim.GetPath()), least, most, since, until, always)
