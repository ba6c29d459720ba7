from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lunco.graph import PortLayout, PortRegistry, PortSpec, Role
from lunco.native import Struct, indices
from lunco.rigid.names import prim_of
from lunco.rigid.part import Part, table, vector_port
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene
from lunco.solvers.volumes import SHAPES, Volume

#: In the order of `enum Pattern` in fields.c.
PATTERNS = ("uniform", "radial", "vortex")
_GRAVITY = PortLayout([PortSpec("gravity_scale", Role.INPUT, "1", "multiplies this gravity", (1.0,))])
_FIELDS = [PortLayout([PortSpec("strength", Role.INPUT, unit, "on each body in it")]) for unit in ("N", "m/s2")]
_FELT = [PortSpec("gravity_accel", Role.OUTPUT, "m/s2"), vector_port("gravity", Role.OUTPUT, "m/s2", "world")]
_SUN, _EARTH = (vector_port(f"{name}_mount", Role.OUTPUT, "1", "towards it, probe axes") for name in ("sun", "earth"))
_VOLUME = [("shape", int), ("body", int), ("origin", float, 3), ("axes", float, 9), ("size", float, 3)]


@dataclass(frozen=True)
class Gravity:
    volume: Volume
    #: m/s², in the frame of the volume's body.
    acceleration: Array
    #: GM in m³/s², of an even ball of `radius` at the volume's origin.
    parameter: float
    radius: float
    priority: float


@dataclass(frozen=True)
class Field:
    volume: Volume
    pattern: str
    direction: Array
    per_mass: bool
    #: m at which it has faded to nothing; 0 if it does not fade.
    reach: float


@dataclass(frozen=True)
class Probe:
    path: str
    body: str | None
    origin: Array
    axes: Array
    earth: Array | None


class Fields(Part):
    code = Path(__file__).with_suffix(".c")

    def __init__(
        self, scene: Scene, wells: Sequence[Gravity], fields: Sequence[Field], probes: Sequence[Probe], sun: str | None
    ) -> None:
        super().__init__("fields")
        self._scene, self.wells, self.fields, self._probes, self._sun = scene, wells, fields, probes, sun

    def declare(self, ports: PortRegistry) -> None:
        self._ports = ports
        layouts: dict[str, list[PortSpec]] = {}
        for path, layout in (
            *((each.volume.path, _GRAVITY) for each in self.wells),
            *((each.volume.path, _FIELDS[each.per_mass]) for each in self.fields),
        ):
            layouts.setdefault(path, []).extend(spec for spec, _ in layout.entries.values())
        for probe in self._probes:
            layouts.setdefault(probe.path, []).extend(_FELT)
            for spec, known, reason, remedy in (
                (_SUN, self._sun, "needs a sun", "Add a DistantLight."),
                (_EARTH, probe.earth, "needs to know where the Earth is", "Name a prim in `rel lunco:probe:earth`."),
            ):
                if known is None:
                    ports.withhold(probe.path, PortLayout([spec]).entries, reason, remedy)
                else:
                    layouts[probe.path].append(spec)
        for path, specs in layouts.items():
            self.give(ports, path, PortLayout(specs))

    def _port(self, path: str, name: str) -> int:
        """Its slot, or -1."""
        first, layout = self.blocks[path]
        return first + layout.offset(name) if name in layout.entries else -1

    def bind(self, model: Any, data: Any) -> Struct:
        def region(volume: Volume, port: str) -> tuple[Any, ...]:
            pose, body = volume.pose, model.body(volume.body or 0).id
            return (SHAPES.index(volume.shape), body, pose[:3, 3], pose[:3, :3].ravel(), volume.size), self._port(
                volume.path, port
            )

        wells = table(
            (
                (*region(w.volume, "inputs:gravity_scale"), w.acceleration, w.parameter, w.radius, w.priority)
                for w in self.wells
            ),
            volume=_VOLUME,
            slot=int,
            acceleration=(float, 3),
            parameter=float,
            radius=float,
            priority=float,
        )
        fields = table(
            (
                (*region(f.volume, "inputs:strength"), PATTERNS.index(f.pattern), f.per_mass, f.direction, f.reach)
                for f in self.fields
            ),
            volume=_VOLUME,
            slot=int,
            pattern=int,
            per_mass=int,
            direction=(float, 3),
            reach=float,
        )
        names = "outputs:gravity_accel", "outputs:sun_mount", "outputs:earth_mount"
        probes = table(
            (
                (
                    [self._port(p.path, name) for name in names],
                    model.body(p.body or 0).id,
                    p.origin,
                    p.axes.ravel(),
                    0 if p.earth is None else p.earth,
                )
                for p in self._probes
            ),
            slots=(int, 3),
            body=int,
            origin=(float, 3),
            axes=(float, 9),
            earth=(float, 3),
        )
        bodies = indices(model.body(body.path).id for body in self._scene.bodies if not body.kinematic)
        sun = self._ports.find(f"{self._sun}.inputs:sun_azimuth")
        tables = (wells, fields, probes, bodies)
        return Struct(
            *(each for rows in tables for each in (len(rows), rows)),
            np.zeros((model.nbody, 4)),
            sun.slot if sun else -1,
            self._scene.z_up,
        )

    def explain(self, status: int, model: Any, data: Any) -> str:
        name = prim_of(model.body(status).name)
        return (
            f"{name} has come nearer to a point of gravity than a substep can follow; give that a lunco:gravity:radius"
        )
