"""The meshes of a picture in one buffer, so that one kernel can take all its draws."""

from __future__ import annotations

from collections.abc import Collection

from lunco.gpu import get_device, make_buffer
from lunco.render.buffers import Buffers


def bytes_of(mesh: Buffers) -> int:
    return int(mesh.vertices.size + -(-mesh.indices.size // 16) * 16)


class Pool:
    """Meshes stay until it is full, and then it starts again with those in use."""

    def __init__(self, most_bytes: int) -> None:
        self.buffer, self._most, self._end = make_buffer(0), most_bytes, 0
        #: For each mesh: `indices` and `vertices` of LuncoDraw.
        self.places: dict[Buffers, tuple[int, int]] = {}

    def hold(self, meshes: Collection[Buffers]) -> None:
        """It submits its own copies, so that `places` stays true if the picture is never finished."""
        new = [mesh for mesh in meshes if mesh not in self.places]
        if self._end + sum(map(bytes_of, new)) > self.buffer.size:
            self.places, self._end, new = {}, 0, list(meshes)
            if (room := min(2 * sum(map(bytes_of, new)), self._most // 16 * 16)) > self.buffer.size:
                self.buffer = make_buffer(room, "the meshes of a picture")
        if not (stale := {*new, *(mesh for mesh in meshes if mesh.changing)}):
            return
        encoder, places = get_device().create_command_encoder(), dict(self.places)
        for mesh in new:
            indices = self._end + mesh.vertices.size
            encoder.copy_buffer_to_buffer(mesh.indices, 0, self.buffer, indices, mesh.indices.size)
            places[mesh] = indices // 4, self._end // 16
            self._end += bytes_of(mesh)
        for mesh in stale:
            encoder.copy_buffer_to_buffer(mesh.vertices, 0, self.buffer, 16 * places[mesh][1], mesh.vertices.size)
        get_device().queue.submit([encoder.finish()])
        self.places = places
