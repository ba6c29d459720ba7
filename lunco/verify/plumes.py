"""Whether a plume is dark at idle, burns with its engines, lights the ground and counts its engines right."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from pxr import Usd, UsdPhysics

from lunco.fmi import Program
from lunco.graph import Port
from lunco.simulation import Twin
from lunco.stage import applied_schemas
from lunco.text import counted, is_within
from lunco.verify.evidence import Evidence
from lunco.verify.history import BETWEEN_KEYFRAMES, History
from lunco.verify.studio import Studio, changed_pixels
from lunco.verify.verdicts import Finding, Status, Verdict, judged

_OUTPUTS = ("render_throttle", "visual_length_fraction", "intensity")
_PORTS = ("inputs:engine_count", "inputs:thrust", *(f"outputs:{name}" for name in _OUTPUTS))
_MOMENTS = 8  # of the burn, at which the ground is looked at


def photometry_ports(twin: Twin) -> dict[str, list[Port]]:
    """For each program that has the ports of PlumePhotometry, those ports."""
    found = {
        prim: [port for name in _PORTS if (port := twin.ports.find(f"{prim}.{name}"))]
        for program in twin.participants
        if isinstance(program, Program)
        for prim in program.placements
    }
    return {path: ports for path, ports in found.items() if len(ports) == len(_PORTS)}


def judge_plumes(evidence: Evidence) -> Iterator[Verdict]:
    for path, ports in photometry_ports(evidence.twin).items():
        for check, finding in _Plume(evidence, path, ports).findings():
            yield Verdict("plume", path, check, *finding)


class _Plume:
    def __init__(self, evidence: Evidence, path: str, ports: list[Port]) -> None:
        self._evidence, self._path = evidence, path
        self._count, self._thrust, *self._outputs = ports
        twin = evidence.twin
        self._vehicle = _vehicle(twin.stage.usd.GetPrimAtPath(path))
        self._engines = [
            str(prim.GetPath())
            for prim in twin.stage.prims
            if "LunCoEngineAPI" in applied_schemas(prim) and self._serves(prim)
        ]
        #: For each output, the prims whose ports it is wired to.
        self._driven = [
            {
                port.prim
                for port in twin.authored.values()
                if port.sources and output.address in evidence.origins(port.address)
            }
            for output in self._outputs
        ]
        scene = twin.sinks.scene
        self._flames = [n for n, gprim in enumerate(scene.gprims) if gprim.path in self._driven[0] | self._driven[1]]
        # Whatever else glows in an engine must be dark at idle too.
        parts = [
            (n, each)
            for n, each in enumerate(scene.gprims)
            if each.path.startswith(tuple(f"{e}/" for e in self._engines))
        ]
        self._glowing = sorted({*self._flames, *(n for n, each in parts if each.blend == "additive")})
        self._period = next(p.period for p in twin.participants if isinstance(p, Program) and path in p.placements)
        self._lights = [n for n, light in enumerate(scene.lights) if light.path in self._driven[2]]

    def _serves(self, engine: Usd.Prim) -> bool:
        named = self._evidence.twin.stage.target(engine, "lunco:engine:plume")
        return bool(
            str(named.GetPath()) == self._path if named else engine.GetPath().HasPrefix(self._vehicle.GetPath())
        )

    def findings(self) -> Iterator[tuple[str, Finding]]:
        history, studio = self._evidence.history, self._evidence.studio
        yield "engine_count", self._judge_count(history)
        yield "wired", self._judge_wires()
        if history is None:
            yield ("outputs", (Status.UNVERIFIED, f"wiring present, result UNVERIFIED: {self._evidence.lacking}"))
            return
        thrust = history.series(self._thrust)[:, 0]
        due = np.arange(len(thrust)) % self._period == 0  # in between, its outputs are held
        idle, burn = np.flatnonzero(due & (thrust == 0)), np.flatnonzero(due & (thrust > 0))
        no_idle: Finding = Status.UNVERIFIED, "the thrust is never exactly zero in this run"
        no_burn: Finding = Status.UNVERIFIED, "the thrust is never positive in this run"
        yield "zero at idle", self._judge_outputs(history, idle, burning=False) if idle.size else no_idle
        yield ("positive in the burn", self._judge_outputs(history, burn, burning=True) if burn.size else no_burn)
        if studio is None:
            yield "pictures", (Status.UNVERIFIED, self._evidence.lacking)
            return
        if idle.size and not (idle := np.intersect1d(idle, history.pictured)).size:
            no_idle = Status.UNVERIFIED, f"the thrust is zero {BETWEEN_KEYFRAMES}"
        if burn.size and not (burn := np.intersect1d(burn, history.pictured)).size:
            no_burn = Status.UNVERIFIED, f"the thrust is positive {BETWEEN_KEYFRAMES}"
        peak = int(burn[thrust[burn].argmax()]) if burn.size else 0
        yield "dark at idle", self._judge_dark(history, studio, idle) if idle.size else no_idle
        yield "cone responds", self._judge_cones(history, studio, peak) if burn.size else no_burn
        yield "ground brightens", self._judge_ground(history, studio, burn) if burn.size else no_burn

    def _judge_count(self, history: History | None) -> Finding:
        twin = self._evidence.twin
        given = {port.slot: value for port, value in twin.held}.get(self._count.slot, twin.ports.initial(self._count))
        count = history.series(self._count)[0, 0] if history else given[0]
        declared = f"{self._vehicle.GetPath()} declares {counted(len(self._engines), 'engine')}"
        if not self._engines:
            return Status.UNVERIFIED, f"{declared}: apply LunCoEngineAPI to each nozzle"
        return judged(count == len(self._engines), declared, f"engine_count is {count:g}, but {declared}")

    def _judge_wires(self) -> Finding:
        evidence, scene = self._evidence, self._evidence.twin.sinks.scene
        origins = evidence.origins(self._thrust.address)
        if all(map(evidence.is_constant, origins)):
            return Status.FAIL, f"the wire is cut: nothing drives {origins[0]}"
        if held := [each for each in evidence.chain(self._thrust.address) if evidence.is_held(each)]:
            return Status.UNVERIFIED, f"{held[0]} is held, so the plume did not follow the engine"
        gprims, lights = {gprim.path for gprim in scene.gprims}, {light.path for light in scene.lights}
        for engine in self._engines or [str(self._vehicle.GetPath()).rstrip("/")]:
            for output, driven, shown in zip(self._outputs, self._driven, (gprims, gprims, lights), strict=True):
                if not any(is_within(path, engine) for path in driven & shown):
                    what = "light" if shown is lights else "flame"
                    return (Status.FAIL, f"the wire is cut: {output.spec.name} reaches no {what} of {engine or '/'}")
        return (Status.PASS, f"to {counted(len(self._flames), 'flame')} and {counted(len(self._lights), 'light')}")

    def _judge_outputs(self, history: History, ticks: np.ndarray, *, burning: bool) -> Finding:
        for output in self._outputs:
            values = history.series(output)[ticks, 0]
            if (wrong := np.flatnonzero(values <= 0 if burning else values != 0)).size:
                state = "in the burn" if burning else "at zero thrust, so the plume glows at idle"
                when = history.when(int(ticks[wrong[0]]))
                return Status.FAIL, f"{output.spec.name} is {values[wrong[0]]:.6g} at {when}, {state}"
        return Status.PASS, f"{', '.join(_OUTPUTS)} on all {len(ticks)} ticks"

    def _judge_dark(self, history: History, studio: Studio, idle: np.ndarray) -> Finding:
        twin = self._evidence.twin
        for tick in (int(idle[0]), int(idle[-1])):
            state = history.state(tick)
            for number in self._lights:
                if lumens := state[twin.sinks.lights.slots[number]]:
                    return Status.FAIL, f"{studio.scene.lights[number].path} glows at idle: {lumens:.6g} lm"
            others = [n for n in range(len(studio.scene.gprims)) if n not in self._glowing]
            for view in list(studio.views([state], tick, self._glowing))[:2]:
                without, shown = studio.shoot(state, tick, view, others), studio.shoot(state, tick, view)
                if count := changed_pixels(without, shown):
                    studio.save("glows-at-idle", self._path, tick, {"Idle, flames hidden": without, "Idle": shown})
                    return (Status.FAIL, f"a flame glows at idle: it changes {count} pixels at {history.when(tick)}")
        return Status.PASS, "the lights are off, and the flames change no pixel"

    def _judge_cones(self, history: History, studio: Studio, tick: int) -> Finding:
        twin, live = self._evidence.twin, history.state(tick)
        if not self._flames:
            return Status.UNVERIFIED, "no flame is wired to it"
        for number in self._flames:
            idle, path = live.copy(), studio.scene.gprims[number].path
            for port in twin.ports.of(path):
                idle[port.slots] = twin.ports.initial(port)
            views = studio.views([live], tick, [number])
            if not any(
                changed_pixels(*(studio.shoot(s, tick, view, [number]) for s in (idle, live))) for view in views
            ):
                return Status.FAIL, f"{path} looks the same in the burn as at idle"
        return Status.PASS, f"{counted(len(self._flames), 'flame')} at {history.when(tick)}"

    def _judge_ground(self, history: History, studio: Studio, burn: np.ndarray) -> Finding:
        """The ground is whatever is drawn and is no part of the vehicle."""
        aboard = {*self._flames, *studio.below(str(self._vehicle.GetPath()))}
        ground = [n for n, gprim in enumerate(studio.scene.gprims) if gprim.visible and n not in aboard]
        if not ground or not self._lights:
            return (Status.UNVERIFIED, "there is no ground to light" if self._lights else "no light is wired to it")
        intensity = history.series(self._outputs[2])[burn, 0]
        burn, trials = burn[intensity >= intensity.max() / 4], []
        for tick in sorted({int(burn[index * (len(burn) - 1) // _MOMENTS]) for index in range(_MOMENTS + 1)}):
            live = history.state(tick)
            dark = live.copy()
            dark[[self._evidence.twin.sinks.lights.slots[number] for number in self._lights]] = 0
            view = list(studio.views([live], tick, (), studio.scene.lights[self._lights[0]].node))[2]
            pair = [studio.shoot(state, tick, view, ground) for state in (dark, live)]
            trials.append((float(pair[1][..., :3].mean() - pair[0][..., :3].mean()), tick, pair))
        gain, tick, pair = max(trials, key=lambda trial: trial[0])
        studio.save("ground-dark-lit", self._path, tick, {"Ground, lights off": pair[0], "Lights on": pair[1]})
        studio.save_moment("burn", tick, "The burn", self._path)
        evidence = f"by {gain:.3g} levels of 255 on average at {history.when(tick)}"
        return judged(gain > 0, evidence, "the plume's lights brighten no pixel of the ground")


def _vehicle(prim: Usd.Prim) -> Usd.Prim:
    """The nearest ancestor that is a body or has engines below it; failing that, the parent."""
    ancestor = prim
    while ancestor and not ancestor.IsPseudoRoot():
        below = Usd.PrimRange(ancestor, Usd.TraverseInstanceProxies())
        if ancestor.HasAPI(UsdPhysics.RigidBodyAPI) or any("LunCoEngineAPI" in applied_schemas(p) for p in below):
            return ancestor
        ancestor = ancestor.GetParent()
    return prim.GetParent()
