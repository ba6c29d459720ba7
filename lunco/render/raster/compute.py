"""Draws in compute kernels, for GPUs that give those many more cores than they give a render pass."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import wgpu

from lunco.gpu import QuickPass, get_device, is_software, make_buffer, write
from lunco.render.materials import SAMPLES, Materials
from lunco.render.passes import KeptGroup, bind_group, tiles
from lunco.render.raster.kernels import Looks, layouts, own_kernel
from lunco.render.raster.pool import Pool, bytes_of
from lunco.render.raster.table import Run, Table
from lunco.render.raster.work import Canvas, Frame, Work
from lunco.render.scene import Scene
from lunco.render.textures import Textures
from lunco.shader import Shader
from lunco.shader.fragment import NeedsHardwareError

_JOB = 64  # words from one LuncoJob to the next, so that an offset can select one
_SAMPLE_BYTES = 16
#: The workgroups of a kernel that strides, on a GPU and on a software adapter.
_STRIDING = 8192, 256
#: Large triangles that can be listed. One thread draws each of the rest, slowly.
_MOST_LARGE = 1 << 22
#: Every tile of the picture tries the box of every blended triangle.
_MOST_BLENDED = 1 << 18
_MOST_TRIANGLES = 1 << 31


class SampleBuffers(Canvas):
    reader = "sample_buffer.wgsl"

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__(size, wgpu.TextureUsage.STORAGE_BINDING)
        self.samples, self.nearest = (
            make_buffer(each * SAMPLES * size[0] * size[1], "a picture") for each in (_SAMPLE_BYTES, 8)
        )


class Compute:
    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], textures: Textures, frame: Frame) -> None:
        self._looks = Looks(scene, materials, textures)
        self._limit = get_device().limits["max-storage-buffer-binding-size"]
        self._frame, self._no_look = bind_group(layouts()[0], *frame), bind_group(layouts()[1])
        self._pool, self._striding = Pool(self._limit), _STRIDING[is_software()]
        self._canvas: SampleBuffers | None = None
        self._buffers: dict[str, Any] = {}
        self._kept = KeptGroup(layouts()[2])

    def draw(self, encoder: Any, work: Work) -> Canvas:
        """Raises `NeedsHardwareError`, and has then encoded nothing, if the picture is too much for it."""
        table, (texels, _, layers, _) = Table(work, self._looks.of_gprims), work.maps
        blended, map_bytes = table.count - table.first_blended, 4 * len(layers) * texels**2
        for what, amount, most in (
            ("triangles", table.count, _MOST_TRIANGLES),
            ("blended triangles", blended, _MOST_BLENDED),
            ("bytes of samples", _SAMPLE_BYTES * SAMPLES * work.size[0] * work.size[1], self._limit),
            ("bytes of shadow maps", map_bytes, self._limit),
            ("bytes of meshes", sum(map(bytes_of, table.meshes)), self._limit // 16 * 16),
        ):
            if amount > most:
                raise NeedsHardwareError(f"the picture has over {most:,} {what}")

        if not self._canvas or self._canvas.size != work.size:
            self._canvas = SampleBuffers(work.size)
        self._pool.hold(table.meshes)
        rows, runs = table.rows(self._pool.places), [Run(0, table.count, 0), *table.opaque, *table.blended]
        jobs = np.zeros((len(runs), _JOB), np.uint32)
        jobs[:, :4], jobs[:, 4:7] = (len(rows), table.first_blended, texels, len(layers)), runs
        large = 8 + 8 * min(max(table.first_blended, 1), _MOST_LARGE)
        self._make_room(jobs=jobs.nbytes, draws=rows.nbytes, boxes=8 * blended, maps=map_bytes, large=large)
        write(self._buffers["jobs"], jobs)
        write(self._buffers["draws"], rows)
        self._encode(encoder, self._group(self._canvas), runs[1:], tiles(work.size))
        return self._canvas

    def _make_room(self, **sizes: int) -> None:
        for name, size in sizes.items():
            if name not in self._buffers or self._buffers[name].size < size:
                self._buffers[name] = make_buffer(min(max(size + size // 4, 32), self._limit // 16 * 16), "drawing")

    def _group(self, canvas: SampleBuffers) -> Any:
        own, pool = self._buffers, self._pool.buffer
        buffers = own["draws"], pool, pool, own["boxes"], canvas.nearest, own["maps"], canvas.samples, own["large"]
        return self._kept.of({"buffer": own["jobs"], "size": 4 * _JOB}, *buffers, canvas.resolved_view)

    def _encode(self, encoder: Any, group: Any, runs: list[Run], screen: tuple[int, int]) -> None:
        computing = encoder.begin_compute_pass()
        quick = QuickPass(computing)
        quick.bind(0, self._frame)
        quick.bind(1, self._no_look)
        quick.bind(2, group, 0)
        for entry in ("clear", "cover_small", "cover_large"):
            quick.dispatch(own_kernel(entry), self._striding)
        quick.dispatch(own_kernel("fill_background"), *screen)
        for job, run in enumerate(runs, start=1):
            kernel, look = self._looks.kernels[run.look]
            quick.bind(1, look)
            quick.bind(2, group, 4 * _JOB * job)
            quick.dispatch(kernel, *screen)
        quick.bind(1, self._no_look)
        quick.dispatch(own_kernel("resolve"), *screen)
        computing.end()
