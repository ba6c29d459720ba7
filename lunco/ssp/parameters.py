"""A system's parameters. A wire cannot drive a parameter, so one between `uniform` inputs is followed at load."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pxr import Sdf

from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role
from lunco.ssp.expand import is_system
from lunco.stage import AuthoredPort, Stage, applied_schemas

Numbers = tuple[float, ...]


class SystemParameters(Participant):
    """Shows the values that were passed on. They cannot change once the stage is open."""

    name = "system parameters"

    def __init__(self, values: Mapping[str, Numbers]) -> None:
        self._values = values

    def declare(self, ports: PortRegistry) -> None:
        for address, value in self._values.items():
            prim, _, name = address.partition(".inputs:")
            if not ports.find(address):
                ports.declare(prim, PortLayout([PortSpec(name, Role.PARAMETER, default=value, computed=True)]))


def pass_parameters(
    stage: Stage, authored: dict[str, AuthoredPort], settings: Mapping[str, Numbers]
) -> list[Participant]:
    """Replace those wires in `authored` by values. Where no value arrives, a parameter keeps its own."""

    def uniform(address: str) -> bool:
        port = authored.get(address)
        constant = port and port.type_name and port.width != 0 and not port.signal and port.name.startswith("inputs:")
        return bool(constant) and stage.usd.GetAttributeAtPath(address).GetVariability() == Sdf.VariabilityUniform

    def passed(address: str, seen: frozenset[str] = frozenset()) -> bool:
        sources = authored[address].sources if address not in seen and uniform(address) else None
        return sources is not None and len(sources) < 2 and all(passed(each, seen | {address}) for each in sources)

    def value(address: str) -> Numbers | None:
        port = authored[address]
        if address in settings:
            return settings[address]
        if not port.sources or (sent := value(port.sources[0])) is None:
            return port.value
        try:
            return tuple((np.array(sent) * (port.factor or 1.0) + (port.offset or 0.0)).tolist())
        except ValueError:
            remedy = "Author one number, or one for each component."
            stage.diagnostics.error(stage.place(address, wire=True), "has a factor or offset of another width", remedy)
            return None

    sinks = {address for address, port in authored.items() if port.sources and passed(address)}
    relays = {source for address in sinks for source in authored[address].sources}
    read = {source for address, port in authored.items() if address not in sinks for source in port.sources}
    values = {address: value(address) for address in sorted({*sinks, *relays})}
    shown = {}
    for address, found in values.items():
        port = authored[address]
        authored[address] = replace(port, value=found, sources=(), factor=None, offset=None)
        if address in relays or not _is_model(stage, port):
            if found is not None:
                shown[address] = found
            elif address not in read:
                del authored[address]
    return [SystemParameters(shown)] if shown else []


def _is_model(stage: Stage, port: AuthoredPort) -> bool:
    prim = stage.usd.GetPrimAtPath(port.prim)
    return "LunCoProgramAPI" in applied_schemas(prim) and not is_system(stage, prim)
