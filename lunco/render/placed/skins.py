"""A placed Mesh, whose vertices and normals are made on the device."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from lunco.gpu import get_device, make_buffer, own_program, write
from lunco.render.buffers import Buffers, make_buffers
from lunco.render.placed.members import WGSL, Members
from lunco.render.placed.sources import Source
from lunco.render.scene import Array, Geometry, Indices, Stencil, Surface

_TERM = np.dtype([("source", "u4"), ("weight", "f4")])


class PlacedMesh:
    def __init__(self, geometry: Geometry, source: Source, first_row: int) -> None:
        assert geometry.points is not None
        self._geometry, self._source, self._rows = geometry, source, first_row + np.arange(len(geometry.points))
        self._members = Members(source, self._rows)

    def box(self, eye: Array | None = None) -> Array:
        """From the eye, or in the world. NaN if no point is shown."""
        return self._members.box(None) if eye is None else self._members.survey(self._source.rows(eye), eye, None)[0]

    def surface(self, eye: Array, world: Array) -> Surface:
        """Read back, in the frame with this world matrix. It is for a click and not for a frame."""
        rows, origin = self._source.read(self._rows, eye)
        local = (rows["position"] + (origin - world[:3, 3])) @ np.linalg.pinv(world[:3, :3]).T
        return self._geometry.tessellate(local, None)

    @functools.cached_property
    def _buffers(self) -> Buffers:
        return make_buffers(self._geometry.surface, np.zeros(3))._replace(changing=True)

    @functools.cached_property
    def _chain(self) -> list[tuple[str, int, dict[str, Any]]]:
        """Each kernel, its threads and its buffers. The first lacks its points, which are the rows."""
        assert self._geometry.skin
        skin, chain = self._geometry.skin(), []
        idle = {name: make_buffer(48) for name in ("to_local", "starts", "normals", "sums", "vertices")}

        def add(entry: str, stencil: Stencil, points: Any, **more: Any) -> Any:
            order, terms = np.argsort(stencil.targets, kind="stable"), np.zeros(len(stencil.targets), _TERM)
            terms["source"], terms["weight"] = stencil.sources[order], stencil.weights[order]
            starts = np.searchsorted(stencil.targets[order], np.arange(stencil.size + 1)).astype(np.uint32)
            own = {"terms": make_buffer(terms), "starts": make_buffer(starts), "sums": make_buffer(16 * stencil.size)}
            chain.append((entry, stencil.size, idle | own | {"points": points} | more))
            return own["sums"]

        points = add("weigh", _listed(3 * self._rows[:, np.newaxis]), None)  # a row is three vectors long
        for stencil in skin.points:
            points = add("weigh", stencil, points)
        normals = add("areas", _listed(skin.triangles), points)
        for stencil in skin.normals:
            normals = add("weigh", stencil, normals)
        add("assemble", _listed(skin.vertices), points, normals=normals, vertices=self._buffers.vertices)
        return chain

    @functools.cached_property
    def _groups(self) -> list[Any]:
        return [own_program(WGSL / "skin.wgsl").bind(buffers) for _, _, buffers in self._chain[1:]]

    def upload(self, eye: Array, inverse: Array, place: Array) -> Buffers:
        """Its vertices now, in a frame that lies at `place` from the eye. `inverse` undoes that frame's matrix."""
        if not self._buffers.n_vertices:
            return self._buffers
        program, rows, first = own_program(WGSL / "skin.wgsl"), self._source.rows(eye), self._chain[0][2]
        write(first["to_local"], np.column_stack([inverse, inverse @ (rows.origin - eye - place)]).astype(np.float32))
        encoder = get_device().create_command_encoder()
        computing = encoder.begin_compute_pass()
        groups = [program.bind(first | {"points": rows.buffer}), *self._groups]
        for (entry, threads, _), group in zip(self._chain, groups, strict=True):
            computing.set_bind_group(0, group)
            program.dispatch(computing, entry, -(-threads // 64))
        computing.end()
        get_device().queue.submit([encoder.finish()])
        return self._buffers


def _listed(sources: Indices) -> Stencil:
    """Each output has a row of `sources` for its terms."""
    count, each = sources.shape
    return Stencil(np.repeat(np.arange(count), each), sources.ravel(), np.ones(sources.size), count)
