"""The rows of a PointInstancer that takes an instance from each texel of a simulated texture."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from pxr import Gf

from lunco.gpu import make_buffer, own_program
from lunco.placements import PLACEMENT
from lunco.render.live import LiveTextures
from lunco.render.passes import storage, tiles, upload
from lunco.render.placed.members import WGSL
from lunco.render.placed.sources import Rows, Source
from lunco.render.scene import Array, Texels

_JOB = 24  # floats in Job of texels.wgsl


class TexelSource(Source):
    def __init__(self, texels: Texels, textures: LiveTextures, world: Callable[[Array], Array]) -> None:
        """`world` gives the world matrices of the nodes from the slots."""
        self._texels, self._textures, self._world = texels, textures, world
        self._job, self._rows = storage(_JOB), make_buffer(PLACEMENT.itemsize * texels.count, texels.positions.path)

    def settle(self, slots: Array) -> None:
        self._frame = self._world(slots)[self._texels.node]
        self.anchor, linear = self._frame[:3, 3], np.nan_to_num(self._frame[:3, :3])
        left, _, right = np.linalg.svd(linear)
        turn = left @ right
        quat = Gf.Matrix3d((turn * np.linalg.det(turn)).T).ExtractRotation().GetQuat()
        self._pose = *quat.GetImaginary(), quat.GetReal(), np.cbrt(np.linalg.det(linear))

    def rows(self, origin: Array) -> Rows:
        texels, frame = self._texels, self._frame.copy()
        frame[:3, 3] -= origin
        turned_by = 1 if texels.orientations else 2 if texels.directions else 0
        upload(self._job, [*frame.T.flat, *self._pose, texels.stretch, turned_by])
        specs = texels.positions, texels.orientations or texels.directions or texels.positions
        positions, turns = (self._textures.texture(spec).create_view() for spec in specs)
        bound = {"job": self._job, "rows": self._rows, "positions": positions, "turns": turns}
        own_program(WGSL / "texels.wgsl").run("place", tiles(texels.positions.size), bound)
        return Rows(self._rows, origin)
