"""A picture's draws as the table of triangles.wgsl, and the ranges of triangles that each look shades."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lunco.render.buffers import Buffers
from lunco.render.raster.work import Work

DRAW = np.dtype(
    [
        (name, "u4")
        for name in ("first", "triangles", "indices", "vertices", "instance", "flags", "layer_or_look", "row")
    ]
)
IN_MAP, OUTLINE, MIRRORED, TWO_SIDED, WEIGHED, HIDING = (1 << bit for bit in range(6))


class Run(NamedTuple):
    """As in LuncoJob."""

    first: int
    end: int
    look: int


class Table:
    """The draws of the shadow maps come first, then the opaque ones, then the blended."""

    def __init__(self, work: Work, of_gprims: NDArray[np.void]) -> None:
        """`of_gprims` has a `DRAW` for each gprim, with what is the same in all its draws."""
        casters, layers = work.maps.casters, work.maps.layers
        draws = casters + work.opaque + work.blended
        outlined = np.flatnonzero([outline is not None for outline in casters.outlines])
        draws.meshes[outlined] = draws.outlines[outlined]
        self._meshes: list[Buffers] = draws.meshes.tolist()
        #: Each once.
        self.meshes = dict.fromkeys(self._meshes).keys()
        rows = of_gprims[draws.gprims]
        rows["instance"], rows["triangles"] = draws.firsts, [mesh.n_vertices // 3 for mesh in self._meshes]
        rows["flags"][draws.mirrored] |= MIRRORED
        rows["flags"][: len(casters)] |= IN_MAP
        rows["flags"][outlined] |= OUTLINE

        self._order = np.concatenate([*layers, np.arange(len(casters), len(draws))])
        self._rows: NDArray[np.void] = rows[self._order]
        in_maps = sum(map(len, layers))
        self._rows["layer_or_look"][:in_maps] = np.repeat(np.arange(len(layers)), [len(each) for each in layers])
        firsts = np.concatenate([[0], (rows["triangles"] * draws.counts)[self._order].cumsum()]).astype(np.int64)
        self._rows["first"] = firsts[:-1]
        solid = in_maps + len(work.opaque)
        #: The number of the first blended triangle, and of all triangles.
        self.first_blended, self.count = int(firsts[solid]), int(firsts[-1])

        looks = self._rows["layer_or_look"].astype(np.int64)
        #: One for each look. Other looks' triangles may lie between its own.
        self.opaque = []
        for look in np.unique(looks[in_maps:solid]).tolist():
            own = in_maps + np.flatnonzero(looks[in_maps:solid] == look)
            self.opaque.append(Run(int(firsts[own[0]]), int(firsts[own[-1] + 1]), look))
        changes = solid + np.flatnonzero(np.diff(looks[solid:], prepend=-1, append=-1))
        #: In order.
        self.blended = list(
            map(Run, firsts[changes].tolist(), firsts[changes[1:]].tolist(), looks[changes[:-1]].tolist())
        )

    def rows(self, places: Mapping[Buffers, tuple[int, int]]) -> NDArray[np.void]:
        """`places` are the `Pool`'s."""
        found = np.array([places[mesh] for mesh in self._meshes], np.uint32).reshape(-1, 2)
        self._rows["indices"], self._rows["vertices"] = found[self._order].T
        return self._rows
