"""One course that a run has taken: what was changed on the way, and snapshots from which to take it again."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from lunco.graph import Engine, Snapshot
from lunco.simulation import Twin
from lunco.simulation.values import Reading
from lunco.viewer.history import Array, History, most_crowded

#: For the snapshots of the present branch, on the CPU and the GPU together. An abandoned one keeps an eighth.
_MOST_BYTES, _MOST_SNAPSHOTS = 256 << 20, 128
_TEXEL = {"8": 1, "16": 2, "32": 4}


@dataclass(frozen=True)
class Change:
    """Something that the user did between two ticks."""

    tick: int
    work: Callable[[Twin, Engine], None]
    #: The edits that are in force after it.
    edits: Mapping[str, Reading]


@dataclass(frozen=True)
class Checkpoint:
    snapshot: Snapshot
    #: How many of the branch's changes it includes.
    done: int
    n_bytes: int

    @staticmethod
    def of(snapshot: Snapshot, done: int) -> Checkpoint:
        events = 8 * len(snapshot.events[0])  # which are shared
        return Checkpoint(snapshot, done, events + _size((snapshot.slots, snapshot.states, snapshot.texts)))

    @property
    def tick(self) -> int:
        return self.snapshot.tick


def _size(state: object) -> int:
    """Roughly the bytes of its arrays, buffers and textures. What snapshots share is in objects of other kinds."""
    if isinstance(state, np.ndarray):
        return state.nbytes
    if isinstance(state, bytes | str):
        return len(state)
    if isinstance(state, tuple | list | set | dict):
        return sum(map(_size, state.values() if isinstance(state, dict) else state))
    if dataclasses.is_dataclass(state):
        return sum(_size(getattr(state, each.name)) for each in dataclasses.fields(state))
    if type(state).__name__ in ("GPUBuffer", "GPUTexture"):
        kind = getattr(state, "format", "r8")  # such as rgba16float
        channels = len(kind) - len(rest := kind.lstrip("rgba"))
        texel = channels * next((size for bits, size in _TEXEL.items() if rest.startswith(bits)), 4)
        return texel * int(np.prod(getattr(state, "size", 0)))
    return 8


@dataclass(eq=False)
class Branch:
    number: int
    history: History
    #: The tick at which it left another, and the last that it has reached.
    parted: int = 0
    head: int = 0
    changes: list[Change] = field(default_factory=list)
    #: In order. The first is as far back as it can go.
    checkpoints: list[Checkpoint] = field(default_factory=list)
    #: The slots at `head`, and what ended it there, as of when it was last there. A fault leaves no slots.
    tip: Array | None = None
    ending: str = ""

    def fork(self, number: int, tick: int, done: int) -> Branch:
        """One that is the same up to here."""
        shared = [each for each in self.checkpoints if (each.tick, each.done) <= (tick, done)]
        return Branch(number, self.history.before(tick), tick, tick, self.changes[:done], shared)

    def keep(self, checkpoint: Checkpoint) -> None:
        self.checkpoints = sorted([*self.checkpoints, checkpoint], key=lambda each: (each.tick, each.done))
        self.thin(checkpoint.tick)

    def thin(self, now: int, *, abandoned: bool = False) -> None:
        """They stay densest around now. The first stays whatever its size."""
        kept, share = self.checkpoints, 8 if abandoned else 1
        while len(kept) > 1 and (
            len(kept) * share > _MOST_SNAPSHOTS or sum(each.n_bytes for each in kept) * share > _MOST_BYTES
        ):
            del kept[most_crowded([each.tick for each in kept], now) if len(kept) > 2 else 1]

    def latest(self, tick: int) -> Checkpoint | None:
        """The last that is not after this tick."""
        return next((each for each in reversed(self.checkpoints) if each.tick <= tick), None)
