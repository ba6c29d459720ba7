"""What the judges of visuals and plumes share."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from pxr import Sdf

from lunco.fmi import Program
from lunco.graph import Role
from lunco.rigid.world import World
from lunco.simulation import Twin
from lunco.stage import AuthoredPort
from lunco.verify.history import History
from lunco.verify.studio import Studio


@dataclass(frozen=True)
class Evidence:
    twin: Twin
    #: None if nothing ran, and None if nothing can be drawn. `lacking` then says why.
    history: History | None
    studio: Studio | None
    lacking: str
    #: The slots that the caller or a scenario has written.
    written: frozenset[int]

    def chain(self, address: str) -> list[str]:
        return chain(self.twin, address)

    def origins(self, address: str) -> list[str]:
        """Where the authored wires into a port begin. An unwired port is its own origin."""
        authored = self.twin.authored
        return [each for each in self.chain(address) if each not in authored or not authored[each].sources]

    @functools.cached_property
    def _inputs(self) -> dict[str, list[str]]:
        """For each prim, the authored inputs of its participant. All prims of a network or of physics share theirs."""
        found: dict[str, list[str]] = {}
        for each in self.twin.participants:
            prims = each.placements if isinstance(each, Program) else each.prims() if isinstance(each, World) else ()
            found |= dict.fromkeys(prims, [])  # noqa: RUF024
        for address, port in self.twin.authored.items():
            if port.prim in found and port.name.startswith("inputs:"):
                found[port.prim].append(address)
        return found | self._inputs_of_fields()

    def _inputs_of_fields(self) -> dict[str, list[str]]:
        """A probe rests on what acts on its texture, and on what moves the two. A camera step may see any body."""
        if not (fields := self.twin.fields):
            return {}
        bodies = {prim for each in self.twin.participants if isinstance(each, World) for prim in each.prims()}
        causes = {path: {path} for path in fields.recipes}
        for setup in (gauge.setup for gauge in fields.courier.gauges):
            paths = setup.path, setup.texture.spec.path
            movers = {str(above) for path in paths for above in Sdf.Path(path).GetPrefixes()}
            causes[setup.path] = {*setup.controls, *movers, *(bodies if setup.drawn or bodies & movers else ())}
        inputs = [
            (address, port.prim) for address, port in self.twin.authored.items() if port.name.startswith("inputs:")
        ]
        return {path: [address for address, prim in inputs if prim in prims] for path, prims in causes.items()}

    def gap(self, address: str) -> str:
        """Why a port's value rests on a default where its author meant a wire, however far upstream. Or ""."""
        pending, seen = [[address]], set()
        for group in pending:
            for origin in (origin for each in group for origin in self.origins(each)):
                port, authored = self.twin.ports.find(origin), self.twin.authored.get(origin)
                if port is None and origin not in group:
                    return f"{origin} is not run"
                if self.is_cut(origin) and self.is_constant(origin) and authored and not _has_value(authored):
                    return f"the wire into {origin} is cut"
                inputs = self._inputs.get(port.prim, []) if port and port.role is Role.OUTPUT else []
                if inputs and id(inputs) not in seen:
                    seen.add(id(inputs))
                    pending.append(inputs)
        return ""

    def is_held(self, address: str) -> bool:
        """Whether a write has overridden a port's wire."""
        port = self.twin.ports.find(address)
        return bool(port and self.twin.wiring.feeding(port) and self.written.intersection(port.slots))

    def is_cut(self, address: str) -> bool:
        """Whether an unwired input shows that it is meant to have a wire."""
        authored, port = self.twin.authored.get(address), self.twin.ports.find(address)
        if not authored or not port or authored.sources or port.role is Role.OUTPUT:
            return False
        return authored.cut or (not _has_value(authored) and port.role in (Role.SINK, Role.RELAY))

    def is_constant(self, address: str) -> bool:
        """Whether an origin is an authored value that nothing stimulates."""
        authored, port = self.twin.authored.get(address), self.twin.ports.find(address)
        stimulated = (authored and authored.signal) or not port or self.written.intersection(port.slots)
        return bool(port and port.role is not Role.OUTPUT and not stimulated)


def chain(twin: Twin, address: str) -> list[str]:
    """A port and all that its authored wires come through and from."""
    pending, seen = [address], {address}
    for current in pending:
        sources = authored.sources if (authored := twin.authored.get(current)) else ()
        pending += (source for source in sources if source not in seen)
        seen.update(sources)
    return pending


def _has_value(authored: AuthoredPort) -> bool:
    return authored.value is not None or authored.strings is not None
