"""A system's parameters. A wire cannot drive a parameter, so one between `uniform` inputs is followed at load."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pxr import Sdf, Usd

from lunco.graph import Participant, PortLayout, PortRegistry, PortSpec, Role, SimConnection
from lunco.graph.conversion import measure_of, reconcile
from lunco.ssp.expand import is_system
from lunco.stage import AuthoredPort, Stage, applied_schemas

Numbers = tuple[float, ...]


class SystemParameters(Participant):
    """Shows the values that were passed on. They cannot change once the stage is open."""

    name = "system parameters"

    def __init__(self, stage: Stage, values: Mapping[str, Numbers], followed: Mapping[str, AuthoredPort]) -> None:
        self._stage, self._values = stage, values
        #: The wires that brought a value, as they were authored, by their sinks' addresses.
        self.followed = followed

    def declare(self, ports: PortRegistry) -> None:
        for address, value in self._values.items():
            prim, _, name = address.partition(".inputs:")
            if not ports.find(address):
                ports.declare(prim, PortLayout([PortSpec(name, Role.PARAMETER, default=value, computed=True)]))
        for address in self.followed:
            self._check_units(ports, address)

    def wires(self, ports: PortRegistry) -> list[SimConnection]:
        """What was followed, to explain it. The graph does not move these."""
        return [
            SimConnection(sink, (source,), item.factor or (1.0,), item.offset or (0.0,))
            for item in self.followed.values()
            if (sink := ports.find(item.address)) and (source := ports.find(item.sources[0]))
            if sink.width == source.width
        ]

    def _check_units(self, ports: PortRegistry, address: str) -> None:
        """A value is passed on before the models are read, so it is too late to convert it."""
        sink, source, item = ports.find(address), None, self.followed.get(address)
        while item and not item.scaled and not (source and source.spec.unit):
            source, item = ports.find(item.sources[0]), self.followed.get(item.sources[0])
        if not (sink and source):
            return
        agreement = reconcile([measure_of(source.spec)], measure_of(sink.spec))
        place, name = self._stage.place(address, wire=True), address.partition(":")[2]
        if each := agreement.conversions[0]:
            message = f"is in {each.taken} but receives {each.sent}, and a wire between parameters is not converted"
            offset = f" and lunco:offset:{name} = {each.offset!r}" if each.offset else ""
            self._stage.diagnostics.error(place, message, f"Author lunco:factor:{name} = {each.factor!r}{offset}.")
        for doubt in agreement.doubts:
            self._stage.diagnostics.warning(
                place, doubt, f"Author the conversion as lunco:factor:{name}, even if it is 1."
            )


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
    for address in [each for each in sinks if _is_overridden(stage, each)]:
        sinks.remove(address)
        authored[address] = replace(authored[address], sources=(), factor=None, offset=None)
    read = {source for address, port in authored.items() if address not in sinks for source in port.sources}
    values = {address: value(address) for address in sorted({*sinks, *relays})}
    followed = {each: authored[each] for each in sorted(sinks) if values[authored[each].sources[0]] is not None}
    for address in sorted(sinks):
        if authored[address].delayed:
            message = "a wire between uniform inputs is followed once, so it cannot be delayed"
            stage.diagnostics.error(stage.place(address, wire=True), message, "Remove its delay, or `uniform`.")
    shown = {}
    for address, found in values.items():
        port = authored[address]
        authored[address] = replace(port, value=found, sources=(), factor=None, offset=None)
        if address in relays or not _is_model(stage, port):
            if found is not None:
                shown[address] = found
            elif address not in read:
                del authored[address]
    return [SystemParameters(stage, shown, followed)] if shown else []


def _is_overridden(stage: Stage, address: str) -> bool:
    """Whether a parameter beneath a system's prim has a value that is stronger than its wire."""
    attribute = stage.usd.GetAttributeAtPath(address)
    stack = attribute.GetPropertyStack(Usd.TimeCode.Default())
    strongest = next(spec for spec in stack if spec.HasInfo("default") or spec.HasInfo("connectionPaths"))
    above = map(stage.usd.GetPrimAtPath, attribute.GetPrimPath().GetPrefixes()[:-1])
    return not strongest.HasInfo("connectionPaths") and any(is_system(stage, prim) for prim in above)


def _is_model(stage: Stage, port: AuthoredPort) -> bool:
    prim = stage.usd.GetPrimAtPath(port.prim)
    return "LunCoProgramAPI" in applied_schemas(prim) and not is_system(stage, prim)
