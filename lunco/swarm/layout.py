"""Lays all groups out as one run of bodies, in the tables that `wgsl/state.wgsl` declares."""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Place, refusal
from lunco.rigid.poses import Array
from lunco.stage.arrays import Indices, box_around
from lunco.swarm.bodies import SHAPES, SOLVERS, Group, Kind
from lunco.swarm.colliders import material_row
from lunco.swarm.places import Lattice, choose_lattice
from lunco.swarm.settings import Settings

#: Bits of a body's flags and of its note.
KIND, ASLEEP, COLLIDES, ALIVE = 0xFFFFF, 1 << 29, 1 << 30, 1 << 31
CLEARANCE, PAIRS, TOUCHING, PARKED = 0xFF000, 0xF00000, 1 << 30, 1 << 31
PAIRS_SHIFT = 20
#: A row of each buffer of state, by its name.
STATE = {"places": "4u4", "motions": "4f4", "spins": "4u4", "quats": "4f4", "notes": "u4", "customs": "4f4"}
MOST_BODIES = (1 << 26) - 1

_KIND = np.dtype(
    [*((name, "f4", 4) for name in ("size", "mobility", "material", "forces")), ("ids", "u4", 4), ("links", "u4", 4)]
)
_MOST_OVERSIZED = 64
_SKIN = 0.4  # of the typical body's thickness
_FLIGHT = 1000.0  # s for which the fastest body can fly on within reach

Rows = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Filter:
    """The bit of a kind's class, and those of the classes that it meets."""

    bit: int = 1
    meets: int = 1


class Layout:
    """Crowds come first, and then the bodies that are prims."""

    def __init__(self, groups: Sequence[Group], settings: Settings, centres: Sequence[Array] = ()) -> None:
        """`centres` are points of the world that bodies may orbit or be let out at."""
        self.groups = sorted(groups, key=lambda group: (not group.crowd, group.path))
        self.settings = settings
        #: The first body of each group, and then their count.
        self.firsts = list(itertools.accumulate(map(len, self.groups), initial=0))
        self.count = self.firsts[-1]
        self.numbers = {group.path: number for number, group in enumerate(self.groups)}
        self.crowds = [group for group in self.groups if group.crowd]
        if self.count > MOST_BODIES:
            raise refusal(f"the stage has {self.count:,} GPU bodies", f"Keep to {MOST_BODIES:,}.")
        #: Each with the number of its group. An oversized body has one of its own.
        self.kinds = [(kind, number) for number, group in enumerate(self.groups) for kind in group.kinds]
        offsets = itertools.accumulate((len(group.kinds) for group in self.groups), initial=0)
        self.kind = np.concatenate([group.kind + at for group, at in zip(self.groups, offsets, strict=False)])
        self.scale = self._column("scale")
        self.collides = np.array([self.groups[number].collides for _, number in self.kinds], bool)[self.kind]
        radius, thickness = (self.each(name) * self.scale for name in ("radius", "thickness"))
        self.oversized = _oversized(radius, self.collides)
        for body in self.oversized.tolist():
            self.kinds.append(self.kinds[self.kind[body]])
            self.kind[body] = len(self.kinds) - 1
        if len(self.kinds) > KIND + 1:
            remedy = "Scale instances evenly, or let more of them have the same proportions."
            raise refusal(
                f"GPU bodies have {len(self.kinds):,} different shapes, and {KIND + 1:,} are possible", remedy
            )

        gridded = self.collides.copy()
        gridded[self.oversized] = False
        #: m: the gap under which two bodies are kept as a pair, and a side of the grid's cells.
        self.skin = _SKIN * float(np.median(thickness[gridded])) if gridded.any() else 1.0
        self.cell = 2 * float(radius[gridded].max(initial=0)) + self.skin
        self.uneven = bool(gridded.any() and radius[gridded].max() > 2 * radius[gridded].min())
        self.round = all(kind.shape == "sphere" for kind, _ in self.kinds)
        self.lightest = float((self.each("mass") * self.scale**3).min()) if self.count else 1.0
        self.thinnest = float(thickness.min()) if self.count else 1.0
        self.lattice = self._choose_lattice(centres, float(radius.max(initial=0)))

    def _column(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(group, name) for group in self.groups])

    def each(self, name: str) -> Array:
        """An attribute of each body's kind."""
        return np.array([getattr(kind, name) for kind, _ in self.kinds], float).take(self.kind, axis=0)

    def _choose_lattice(self, centres: Sequence[Array], largest: float) -> Lattice:
        boxes = [box_around(group.position) for group in self.groups if len(group) and not group.carrier]
        attracted = [np.zeros(3) for group in self.groups if group.solver == "space"]
        box = box_around(np.vstack([*boxes, *centres, *attracted] or [np.zeros(3)]))
        return choose_lattice(
            box, self.thinnest, largest, _FLIGHT * float(np.abs(self._column("velocity")).max(initial=0))
        )

    def span(self, path: str) -> range:
        """The bodies of a group."""
        return range(*self.firsts[self.numbers[path] :][:2])

    def group_of(self, body: int) -> Group:
        return self.groups[bisect.bisect_right(self.firsts, body) - 1]

    def name_of(self, body: int) -> str:
        group = self.group_of(body)
        return f"body {body - self.span(group.path).start} of {group.path}" if group.crowd else group.path

    @functools.cached_property
    def framings(self) -> NDArray[np.float32]:
        """For `wgsl/place.wgsl`."""
        rows = [(*kind.offset, 0, *kind.turn[1:], kind.turn[0], *kind.stretch, 0) for kind, _ in self.kinds]
        return np.array(rows, np.float32)

    def kind_table(self, filters: Sequence[Filter]) -> NDArray[np.void]:
        """`filters` has one for each of `kinds`."""
        h, first_oversized = self.settings.dt / self.settings.substeps, len(self.kinds) - len(self.oversized)

        def row(number: int, kind: Kind, group: int) -> tuple[Any, ...]:
            solver, own = SOLVERS.index(self.groups[group].solver), filters[number]
            mobility = 1 / np.array([*kind.inertia, kind.mass])
            forces = kind.gravity_scale, kind.attraction, *np.exp(-h * np.array(kind.damping))
            if not (np.abs(np.log2(mobility)) < 100).all():
                message = f"has a mass of {kind.mass:.3g} kg and moments from {min(kind.inertia):.3g} kg·m²"
                remedy = "GPU bodies are float32: keep both between 1e-30 and 1e30."
                raise refusal(message, remedy, Place(subject=self.groups[group].path))
            ids = SHAPES.index(kind.shape), solver, own.bit, own.meets
            links = min(group, len(self.crowds)), max(0, number - first_oversized + 1), group, 0
            return (*kind.size, kind.radius), mobility, material_row(kind.material), forces, ids, links

        return np.array([row(number, *each) for number, each in enumerate(self.kinds)], _KIND)

    def initial_rows(self) -> Rows:
        asleep = np.array([self.groups[number].asleep for _, number in self.kinds], bool)[self.kind]
        flags = self.kind | asleep * ASLEEP | self.collides * COLLIDES | self._column("alive").astype(np.int64) * ALIVE
        spin = self._column("spin").astype(np.float32).view(np.uint32)
        return {
            "places": self.lattice.encode(self._column("position")),
            "motions": np.column_stack([self._column("velocity"), self.scale]).astype(np.float32),
            "spins": np.column_stack([spin, flags.astype(np.uint32)]),
            "quats": np.roll(self._column("quat"), -1, axis=1).astype(np.float32),
            "notes": (asleep * PARKED).astype(np.uint32),
            "customs": np.zeros((self.count, 4), np.float32),
        }


def _oversized(radius: Array, collides: NDArray[np.bool_]) -> Indices:
    """The few bodies that would make the grid's cells over twice as large as all the others need."""
    radii = np.where(collides, radius, 0)
    many = min(_MOST_OVERSIZED, int(collides.sum()) // 2)
    return np.flatnonzero(radii > 2 * np.partition(radii, -many - 1)[-many - 1]) if many else np.zeros(0, np.int64)
