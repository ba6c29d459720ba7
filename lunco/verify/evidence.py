"""What the judges of visuals and plumes share."""

from __future__ import annotations

from dataclasses import dataclass

from lunco.graph import Role
from lunco.simulation import Twin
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

    def origins(self, address: str) -> list[str]:
        """Where the authored wires into a port begin. An unwired port is its own origin."""
        found, pending, seen = [], [address], {address}
        for current in pending:
            sources = authored.sources if (authored := self.twin.authored.get(current)) else ()
            found += [] if sources else [current]
            pending += (source for source in sources if source not in seen)
            seen.update(sources)
        return found

    def is_cut(self, address: str) -> bool:
        """Whether an unwired input shows that it is meant to have a wire."""
        authored, port = self.twin.authored.get(address), self.twin.ports.find(address)
        if not authored or not port or authored.sources or port.role is Role.OUTPUT:
            return False
        return authored.cut or (authored.value is None and port.role in (Role.SINK, Role.RELAY))

    def is_constant(self, address: str) -> bool:
        """Whether an origin is an authored value that nothing stimulates."""
        authored, port = self.twin.authored.get(address), self.twin.ports.find(address)
        stimulated = (authored and authored.signal) or not port or self.written.intersection(port.slots)
        return bool(port and port.role is not Role.OUTPUT and not stimulated)
