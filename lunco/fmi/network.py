"""Acausal networks: the programs in a prim's `components` collection become one model."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from pxr import Usd

from lunco.errors import Diagnostic
from lunco.fmi.description import Description
from lunco.fmi.hosting import read_hosting
from lunco.fmi.loader import Loader
from lunco.fmi.placement import place
from lunco.fmi.program import Program
from lunco.fmi.variables import Variable
from lunco.graph.conversion import measure_of, reconcile
from lunco.modelica import Connection, Link, Network
from lunco.stage import AuthoredPort, Stage, applied_schemas, connections_of
from lunco.stage.foreign import DRIVETRAINS
from lunco.text import suggest

_CONNECTOR = "connectors:"


def find_networks(stage: Stage, programs: Sequence[Usd.Prim]) -> dict[Usd.Prim, list[Usd.Prim]]:
    """The members of each root, in path order."""
    networks: dict[Usd.Prim, list[Usd.Prim]] = {}
    by_path = {prim.GetPath(): prim for prim in programs}
    roots: dict[object, Usd.Prim] = {}
    for root in stage.prims:
        if "CollectionAPI:components" not in applied_schemas(root):
            continue
        with stage.reading(root):
            collection = Usd.CollectionAPI(root, "components")
            query, includes = collection.ComputeMembershipQuery(), collection.GetIncludesRel()
            paths, allocates = set(), False
            for target in includes.GetTargets():
                if not (prim := stage.usd.GetPrimAtPath(target)):
                    advice = suggest(str(target), map(str, by_path))
                    raise stage.refusal(includes, f"names {target}, which is not on the stage", advice)
                below = list(Usd.PrimRange(prim, Usd.TraverseInstanceProxies()))
                allocates |= any(stage.value(each, "lunco:forceActuator:commandOutput") for each in below)
                paths |= {path for each in below if (path := each.GetPath()) in by_path and query.IsPathIncluded(path)}
            for path in sorted(paths):
                if roots.setdefault(path, root) != root:
                    raise stage.refusal(
                        includes, f"{path} is also in {roots[path].GetPath()}", "Keep it in one network."
                    )
            networks[root] = [by_path[path] for path in sorted(paths)]
            if not (paths or allocates):
                stage.warn(includes, "has no programs, so there is no network", "List the members here.")
    return networks


def _connectors(prim: Usd.Prim) -> list[Usd.Attribute]:
    return [each for each in prim.GetAuthoredAttributes() if each.GetName().startswith(_CONNECTOR)]


def unjoined(stage: Stage, programs: Sequence[Usd.Prim], members: Collection[Usd.Prim]) -> list[Usd.Prim]:
    """The programs with connectors that cannot run: those in no network, and those joined to nothing."""
    wired = [(prim, each.GetConnections()) for prim in members for each in _connectors(prim)]
    joined = {prim.GetPath() for prim, targets in wired if targets}
    joined |= {target.GetPrimPath() for _, targets in wired for target in targets}
    idle = [prim for prim in programs if _connectors(prim) and not (prim in members and prim.GetPath() in joined)]
    for prim in idle:
        if prim in members:
            stage.warn(prim, "is not run: none of its connectors is joined", "Connect one, or remove the prim.")
        else:
            remedy = "List it in the collection:components:includes of a prim with CollectionAPI:components."
            message = "is not run: it has connectors, but is in no network"
            if "LunCoMotorAPI" in applied_schemas(prim):
                where = stage.place(str(prim.GetPath()))
                stage.diagnostics.not_run(DRIVETRAINS, prim.GetName(), where, message, remedy)
            else:
                stage.warn(prim, message, remedy)
    return idle


def read_network(loader: Loader, root: Usd.Prim, members: Sequence[Usd.Prim]) -> Program:
    stage, path = loader.stage, str(root.GetPath())
    repeated = {name for name, count in Counter(member.GetName() for member in members).items() if count > 1}
    components = {
        str(member.GetPath()): member.GetName() + (f"'{number}'" if member.GetName() in repeated else "")
        for number, member in enumerate(members, 1)
    }
    sources = tuple(zip(components.values(), map(loader.source, members), strict=True))
    network = Network("Network", sources, tuple(_connections(stage, members, components)), stage.place(path))
    description, folder = loader.build(network, components)
    _require_connectors(stage, members, description, components)
    absorbed = dict(_links(loader, description, components))
    if links := tuple(link for group in absorbed.values() for link in group):
        description, folder = loader.build(replace(network, links=links), components)
    linked = frozenset(link.sink for link in links)
    placements = {prim: place(description, component, linked) for prim, component in components.items()}
    hostings = {read_hosting(stage, each, description, trusted=loader.trusts(description)) for each in members}
    if len(hostings) > 1:
        message = "its members have different communication periods, or other lunco:program: settings"
        raise stage.refusal(root, message, "Give them all the same.")
    return Program(path, description, folder, placements, hostings.pop(), absorbed=absorbed)


def _require_connectors(
    stage: Stage, members: Sequence[Usd.Prim], description: Description, components: Mapping[str, str]
) -> None:
    """The compiler has checked those that are joined, but not those that are only declared."""
    for member in members:
        ports = [
            name.partition(":")[2] for name in place(description, components[str(member.GetPath())]).layout.entries
        ]
        for attribute in _connectors(member):
            name = attribute.GetName().removeprefix(_CONNECTOR)
            if not attribute.GetConnections() and not any(
                re.match(rf"{re.escape(name)}($|[:\[])", port) for port in ports
            ):
                advice = suggest(name, (port.partition(":")[0] for port in ports if ":" in port))
                raise stage.refusal(attribute, "the model has no such connector", advice)


def _connections(stage: Stage, members: Sequence[Usd.Prim], components: Mapping[str, str]) -> Iterator[Connection]:
    def end(address: str) -> tuple[str, str]:
        prim, _, name = address.partition(".")
        return components[prim], name.removeprefix(_CONNECTOR).replace(":", ".")

    for member in members:
        for attribute in _connectors(member):
            own = str(attribute.GetPath())
            for target in connections_of(stage, attribute):
                prim, _, name = target.partition(".")
                if prim not in components or not name.startswith(_CONNECTOR):
                    remedy = f"Connect it to a connectors: attribute of a member. {suggest(prim, components)}"
                    raise stage.refusal(
                        attribute, f"is joined to {target}, which is no connector of this network", remedy
                    )
                yield Connection(end(own), end(target), stage.place(own, wire=True))


def _links(loader: Loader, description: Description, components: Mapping[str, str]) -> Iterator[tuple[str, list[Link]]]:
    """A wire from members to a member is an equation, so that it neither holds its value nor forbids a loop."""

    def variables(address: str) -> list[Variable]:
        prim, _, name = address.partition(".")
        placement = place(description, components[prim]) if prim in components else None
        if not placement or name not in placement.layout.entries:
            return []
        spec, offset = placement.layout.entries[name]
        return [description.variables[number] for number in placement.variables[offset:][: len(spec.default)]]

    for prim in components:
        for name in loader.stage.usd.GetPrimAtPath(prim).GetAuthoredPropertyNames():
            wire = loader.authored.get(f"{prim}.{name}")
            if wire and wire.sources and name.startswith("inputs:") and not wire.delayed:
                links = _equations(loader, wire, variables(wire.address), list(map(variables, wire.sources)))
                if links:  # else an ordinary wire
                    yield wire.address, links


def _equations(
    loader: Loader, wire: AuthoredPort, sinks: Sequence[Variable], sources: Sequence[Sequence[Variable]]
) -> list[Link]:
    """A link for each number of a wire, or none if the wire cannot be an equation."""
    factors, offsets = wire.factor or (1.0,), wire.offset or (0.0,)
    fits = all(len(each) == len(sinks) for each in sources) and {len(factors), len(offsets)} <= {1, len(sinks)}
    if not (sinks and sinks[0].causality == "input" and fits):
        return []
    where, links = loader.stage.place(wire.address, wire=True), []
    forwarded = [bool((other := loader.authored.get(address)) and other.sources) for address in wire.sources]
    for n, (sink, *terms) in enumerate(zip(sinks, *sources, strict=True)):
        factor, offset = factors[n % len(factors)], offsets[n % len(offsets)]
        if not wire.scaled:
            sent, taken = [measure_of(term.spec) for term in terms], measure_of(sink.spec)
            conversions = reconcile(sent, taken).conversions
            factor, *others = {each.factor if each else 1.0 for each in conversions}
            offset = sum((each.offset for each in conversions if each), 0.0)
            borrowed = any(wired and not measure for wired, measure in zip(forwarded, sent, strict=True))
            if others or (borrowed and (taken or len(terms) > 1)):
                why = "its sources are in different units" if others else "a source has its unit from another wire"
                message = f"is held between ticks, and is no equation of its network, because {why}"
                loader.stage.diagnostics.extend([Diagnostic("note", where, message)])
                return []
        links.append(Link(sink.name, tuple(term.name for term in terms), factor, offset, where))
    return links
