"""The draw calls of a picture, as a table, and how a pass repeats them without a Python call for each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.gpu import get_device
from lunco.render.buffers import Buffers, Draw
from lunco.render.scene import Array, Indices, Mask

_BUNDLE = 256  # calls; a change costs the bundle that it is in
_FEW = 16  # calls that are not worth a bundle

#: For a gprim's number, its mirroring and its outline: the pipeline, the arguments of group 1 or None, and the mesh
#: that stands in for its own or None.
Setup = Callable[[int, bool, Buffers | None], tuple[Any, tuple[Any, list[int]] | None, Buffers | None]]


def _objects(items: Iterable[object]) -> NDArray[np.object_]:
    """Unlike `np.array`, this leaves tuples whole."""
    return np.fromiter(items, object)


@dataclass(frozen=True)
class Draws:
    """A column for each field of `Draw`."""

    gprims: Indices
    meshes: NDArray[np.object_]
    firsts: Indices
    counts: Indices
    mirrored: Mask
    bounds: Array
    seen: Mask
    outlines: NDArray[np.object_]

    @classmethod
    def of(cls, draws: Sequence[Draw]) -> Draws:
        gprims, meshes, firsts, counts, mirrored, bounds, seen, outlines = list(zip(*draws, strict=True)) or [()] * 8
        spans = np.array(firsts, np.int64), np.array(counts, np.int64), np.array(mirrored, bool)
        boxes = np.array(bounds, float).reshape(-1, 2, 3)
        return cls(
            np.array(gprims, np.int64), _objects(meshes), *spans, boxes, np.array(seen, bool), _objects(outlines)
        )

    def __len__(self) -> int:
        return len(self.gprims)

    def __iter__(self) -> Iterator[Draw]:
        return map(Draw, *vars(self).values())

    def __add__(self, other: Draws) -> Draws:
        return Draws(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def take(self, chosen: Indices | Mask | slice) -> Draws:
        return Draws(*(column[chosen] for column in vars(self).values()))


class Replay:
    """One list of calls in one pass. A run of them that comes twice alike is kept as a render bundle."""

    def __init__(self, setup: Setup, **attachments: Any) -> None:
        """`setup` must always give the same for the same. `attachments` describe the pass to a bundle's encoder."""
        self._setup, self._attachments = setup, attachments
        self._runs: dict[int, tuple[object, Any]] = {}  # by its start: what a run was, and its bundle if it has one

    def encode(self, drawing: Any, draws: Draws, group: Any, offsets: Sequence[int] = ()) -> None:
        """`group` is number 0. Afterwards nothing is bound for certain."""
        numbers = np.column_stack([draws.gprims, draws.firsts, draws.counts, draws.mirrored])
        before, self._runs = self._runs, {}
        for start in range(0, len(draws), _BUNDLE):
            run = slice(start, start + _BUNDLE)
            calls = numbers[run], draws.meshes[run].tolist(), draws.outlines[run].tolist()
            key = group, offsets, calls[0].tobytes(), *calls[1:]
            last, bundle = before.get(start, (None, None))
            if key != last or len(calls[0]) < _FEW:
                self._runs[start] = key, None
                self._record(drawing, group, offsets, *calls)
                continue
            if bundle is None:
                recorder = get_device().create_render_bundle_encoder(**self._attachments)
                self._record(recorder, group, offsets, *calls)
                bundle = recorder.finish()
            self._runs[start] = key, bundle
            drawing.execute_bundles([bundle])

    def _record(
        self, drawing: Any, group: Any, offsets: Sequence[int], numbers: Indices, meshes: list[Any], outlines: list[Any]
    ) -> None:
        drawing.set_bind_group(0, group, offsets)
        last_pipeline = last_mesh = None
        for (gprim, first, count, mirrored), own, outline in zip(numbers.tolist(), meshes, outlines, strict=True):
            pipeline, values, stand_in = self._setup(gprim, bool(mirrored), outline)
            if pipeline is not last_pipeline:
                drawing.set_pipeline(last_pipeline := pipeline)
            if values:
                drawing.set_bind_group(1, *values)
            if (mesh := stand_in or own) is not last_mesh:
                drawing.set_vertex_buffer(0, mesh.vertices)
                drawing.set_index_buffer(mesh.indices, "uint32")
                last_mesh = mesh
            drawing.draw_indexed(mesh.n_vertices, count, 0, 0, first)
