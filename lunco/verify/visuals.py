"""Four separate facts about each driven uniform, light and transform."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lunco.graph import Port, Role
from lunco.render import View
from lunco.verify.evidence import Evidence
from lunco.verify.history import BETWEEN_KEYFRAMES, Array, History
from lunco.verify.studio import Studio, changed_pixels
from lunco.verify.verdicts import Finding, Status, Verdict, judged

_FACTS = ("wired", "sampled", "reached", "pixels")
_TRIES = 7  # ticks at which a response is looked for
_FAINT = 1 / 255  # a smaller change in a value need not show in 8 bits


def driven_visuals(evidence: Evidence) -> list[Port]:
    """The sinks that have a wire from more than constants, or that show that they should have one."""
    found = []
    for address in sorted(evidence.twin.authored):
        port = evidence.twin.ports.find(address)
        if port and port.role is Role.SINK:
            origins = evidence.origins(address)
            wired = origins != [address] and not all(map(evidence.is_constant, origins))
            if wired or any(map(evidence.is_cut, origins)):
                found.append(port)
    return found


def busiest_tick(evidence: Evidence, history: History, ports: Sequence[Port]) -> int:
    """When the sinks are furthest from their idle values, those that they have with no wire.

    Each port name counts once, and a tick at which all have left idle beats one at which some have gone far.
    """
    away: dict[str, Array] = {}
    for port in ports:
        distance = np.abs(history.series(port) - evidence.twin.ports.initial(port)).max(axis=1)
        away[port.spec.name] = np.maximum(away.get(port.spec.name, 0), distance / (distance.max() or 1))
    return int(history.pictured[np.log(np.array(list(away.values())) + 1e-6).sum(axis=0)[history.pictured].argmax()])


def judge_visuals(evidence: Evidence, ports: Sequence[Port]) -> Iterator[Verdict]:
    lights = {light.path for light in evidence.twin.sinks.scene.lights}
    for port in ports:
        # A light's radius or colour shows only while it shines, so a light's ports are idled together.
        together = [other for other in ports if other.prim == port.prim] if port.prim in lights else [port]
        findings = list(_facts(evidence, port, together))
        findings += [(Status.UNVERIFIED, findings[-1][1])] * (len(_FACTS) - len(findings))
        for fact, finding in zip(_FACTS, findings, strict=True):
            yield Verdict("visual", port.address, fact, *finding)


def _facts(evidence: Evidence, port: Port, together: Sequence[Port]) -> Iterator[Finding]:
    """Stops at the first fact that leaves nothing to build the next on."""
    twin, history, studio = evidence.twin, evidence.history, evidence.studio
    origins = evidence.origins(port.address)
    if cut := [origin for origin in origins if evidence.is_cut(origin)]:
        yield Status.FAIL, f"the wire is cut: {cut[0]} has no connection"
        return
    yield Status.PASS, f"from {', '.join(origins)}"

    if history is None:
        yield Status.UNVERIFIED, f"wiring present, result UNVERIFIED: {evidence.lacking}"
        return
    if gap := evidence.gap(port.address):
        yield Status.UNVERIFIED, f"wiring present, result UNVERIFIED: {gap}"
        return
    yield Status.PASS, f"{history.ticks} finite samples"

    if (wire := twin.wiring.into.get(port.slot)) is None:
        yield Status.UNVERIFIED, "its wire passes through something that lunco does not run"
        return
    strands = list(wire.strands())
    scales = np.transpose([strand.scales for strand in strands])
    sent = sum(history.series(source) * scale for source, scale in zip(wire.sources, scales, strict=True))
    sent = sent * np.array(wire.factor) + [strand.offset for strand in strands]
    arrived = history.series(port)[:, : np.shape(sent)[1]]
    if wire.delayed and history.ticks == 1:
        yield Status.UNVERIFIED, "its wire is delayed by a tick, and the run ended before it sent anything"
        return
    if wire.delayed:
        sent = np.vstack([arrived[:1], np.asarray(sent)[:-1]])
    if (wrong := np.flatnonzero((sent != arrived).any(axis=1))).size:
        yield Status.FAIL, f"at {history.when(int(wrong[0]))} the sink does not hold what its wire sends"
        return
    if lacking := _lacking_imports(evidence, port):
        yield Status.UNVERIFIED, f"its shader is not drawn, because lunco lacks {', '.join(lacking)}"
        return
    if studio is None:
        yield Status.UNVERIFIED, evidence.lacking
        return
    tick = busiest_tick(evidence, history, together)
    live = history.state(tick)
    studio.shoot(live, tick, None, only=())
    value = ", ".join(f"{number:.6g}" for number in live[port.slots])
    tolerance = 0.5 if port.spec.integer else 1e-37
    held = [(live[slot], studio.read_back(slot)) for slot in port.slots]
    agrees = all(got is None or math.isclose(got, want, rel_tol=1e-6, abs_tol=tolerance) for want, got in held)
    yield judged(agrees, f"{value} at {history.when(tick)}", f"the device holds {held[0][1]}, not {value}")

    # Another uniform may gate this one, or its look may be periodic, so one tick cannot convict a shader.
    away = np.flatnonzero((history.series(port) != twin.ports.initial(port)).any(axis=1))
    if away.size and not (away := np.intersect1d(away, history.pictured)).size:
        yield Status.UNVERIFIED, f"the value leaves its idle value {BETWEEN_KEYFRAMES}"
        return
    ticks = dict.fromkeys([tick, *(int(away[n * len(away) // _TRIES]) for n in range(1, _TRIES) if away.size)])
    findings: list[Finding] = []
    for tick in ticks:
        idle, live = history.state(tick), history.state(tick)
        for each in together:
            idle[each.slots] = twin.ports.initial(each)
        findings.append(_pixels(studio, history, port, tick, idle, live, first=not findings))
        if findings[-1][0] is Status.PASS:
            break
    yield findings[-1] if findings[-1][0] is Status.PASS else findings[0]


def _lacking_imports(evidence: Evidence, port: Port) -> tuple[str, ...]:
    """Of a shader that has this port as a uniform."""
    sinks = evidence.twin.sinks
    for gprim, slots in zip(sinks.scene.gprims, sinks.look_slots, strict=True):
        if gprim.look.shader.lacking and port.slot in slots:
            return gprim.look.shader.lacking
    return ()


def _pixels(
    studio: Studio, history: History, port: Port, tick: int, idle: Array, live: Array, *, first: bool
) -> Finding:
    """One state drawn twice, so that motion and flicker cannot pass for a response."""
    if (idle == live).all():
        return Status.UNVERIFIED, "the value never leaves its idle value, so there is nothing to compare"
    scene = studio.scene
    own = [n for n, gprim in enumerate(scene.gprims) if gprim.path == port.prim and port.spec.name in gprim.look.values]
    subject = own or studio.below(port.prim)
    node = next(n for n, node in enumerate(scene.nodes) if node.path == port.prim)
    views = list(studio.views((idle, live), tick, subject, node))

    def shows_alone(state: Array, view: View) -> bool:
        return changed_pixels(*(studio.shoot(each, tick, view, subject) for each in (idle, state))) > 0

    # On a further try, a solid's own look is first drawn alone, which is far quicker.
    solid = bool(own) and all(scene.gprims[n].blend == "opaque" for n in own)
    for view in (*views, None) if first else (each for each in views[:2] if not solid or shows_alone(live, each)):
        before, after = studio.pair((idle, live), tick, view)
        if count := changed_pixels(before, after):
            studio.save("idle-live", port.address, tick, {"Idle": before, "Powered": after})
            return Status.PASS, f"{count} pixels differ from idle at {history.when(tick)}"
    if not first:
        return Status.FAIL, ""
    panels = {"Idle": studio.shoot(idle, tick, views[0]), "Powered": studio.shoot(live, tick, views[0])}
    studio.save("idle-live", port.address, tick, panels)
    alone = any(shows_alone(live, view) for view in views)
    if alone or (subject and not any(scene.gprims[n].visible for n in subject)):
        return Status.UNVERIFIED, "the prim is invisible, or hidden from every side"
    lit = not own or "fn light_at(" in scene.gprims[own[0]].look.shader.source.text
    if lit and not scene.lights and not before[..., :3].any():
        return Status.UNVERIFIED, "the pictures are black: the stage has no light"
    if np.abs(live - idle).max() < _FAINT:
        return Status.UNVERIFIED, "the value stays too near its idle value to show"
    field = next(
        (each for n in own for each in scene.gprims[n].look.shader.fields if each.name == port.spec.name), None
    )
    for end in field.range if field and field.range else ():
        extreme = live.copy()
        extreme[port.slots] = end
        if any(shows_alone(extreme, view) for view in views[:2]):
            return Status.UNVERIFIED, f"the shader responds at {end:g}, but to no value of this run"
    blame = f"{scene.gprims[own[0]].look.shader.file.name} ignores {port.spec.name}" if own else "nothing shows it"
    return Status.FAIL, f"no pixel responds at {history.when(tick)} or other times: {blame}"
