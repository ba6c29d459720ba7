"""The rows of a PointInstancer that takes an instance from each texel of a simulated texture."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import wgpu
from pxr import Gf

from lunco.gpu import get_device, make_buffer
from lunco.placements import PLACEMENT
from lunco.render.live import LiveTextures
from lunco.render.passes import UNFILTERED, bind_group, group_layout, storage, upload
from lunco.render.placed.members import WGSL
from lunco.render.placed.sources import Rows, Source
from lunco.render.scene import Array, Texels
from lunco.shader import join

_JOB, _TILE = 24, 8  # of texels.wgsl: the floats in Job, and the side of a workgroup


@functools.cache
def _pipeline() -> Any:
    device, buffers = get_device(), ({"buffer": {"type": kind}} for kind in ("read-only-storage", "storage"))
    code = device.create_shader_module(code=join(WGSL / "texels.wgsl", {}).text)
    group = group_layout(wgpu.ShaderStage.COMPUTE, *buffers, UNFILTERED, UNFILTERED)
    layout = device.create_pipeline_layout(bind_group_layouts=[group])
    return device.create_compute_pipeline(layout=layout, compute={"module": code})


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
        texels, frame, pipeline = self._texels, self._frame.copy(), _pipeline()
        frame[:3, 3] -= origin
        turned_by = 1 if texels.orientations else 2 if texels.directions else 0
        upload(self._job, [*frame.T.flat, *self._pose, texels.stretch, turned_by])
        specs = texels.positions, texels.orientations or texels.directions or texels.positions
        views = (self._textures.texture(spec).create_view() for spec in specs)
        encoder = get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()
        computing.set_pipeline(pipeline)
        computing.set_bind_group(0, bind_group(pipeline.get_bind_group_layout(0), self._job, self._rows, *views))
        computing.dispatch_workgroups(*(-(-side // _TILE) for side in texels.positions.size))
        computing.end()
        get_device().queue.submit([encoder.finish()])
        return Rows(self._rows, origin)
