"""The lights on the device, and for each tile of the picture the list of those that can reach it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco.gpu import get_device
from lunco.native import indices
from lunco.render.framing import View
from lunco.render.light_ports import LightPorts
from lunco.render.optics import Light
from lunco.render.passes import storage, upload
from lunco.render.scene import Array

_TILES = 24  # along each side of the picture, as in the prelude
_KINDS = {"distant": 1, "sphere": 2, "rect": 3, "disk": 4, "dome": 5}
#: The fields of LuncoLight, as it lies in memory.
_ROW = np.dtype(
    [
        (name, float, (3,) if name in ("place", "right", "up", "back") else ())
        for name in (
            *("intensity", "red", "green", "blue", "width", "height", "cone", "reach"),
            *("place", "kind", "right", "softness", "up", "focus", "back", "background"),
            *("first_layer", "layers", "gain", "spread"),
        )
    ]
)
_FLOATS = _ROW.itemsize // 8


def _wired(light: Light) -> list[int]:
    """The floats of its row that its first slots fill."""
    return [*range(4 + len(light.size)), *([] if light.cone is None else [6])]


class Lights:
    def __init__(self, ports: LightPorts, pictures: Mapping[Path, tuple[int, float]]) -> None:
        """`pictures` has the layer and the gain of each dome's file."""
        self._ports, self._lights = ports, ports.scene.lights
        count = len(self._lights)
        #: `lunco_lights` and `lunco_light_lists` of the prelude.
        self.buffer, self.lists = storage(_FLOATS * max(1, count)), storage((_TILES**2 + 1) * (count + 1) + 1)
        self._rows = rows = np.zeros(count, _ROW)
        for row, light in zip(rows, self._lights, strict=True):
            row["kind"], row["cone"] = _KINDS[light.kind], math.pi
            for name in ("reach", "softness", "focus", "spread", "background"):
                row[name] = getattr(light, name)
            row["first_layer"], row["gain"] = pictures[light.texture] if light.texture else (0, 1)
            row["layers"] = light.texture is not None
        wired = [(n, column, k) for n, light in enumerate(self._lights) for k, column in enumerate(_wired(light))]
        self._floats = indices(n * _FLOATS + column for n, column, _ in wired)
        self._slots = indices(ports.slots[n] + k for n, _, k in wired)
        self._nodes = indices(light.node for light in self._lights)
        self._z_poles = np.array([light.z_pole for light in self._lights], bool)
        self._distant = [n for n, light in enumerate(self._lights) if light.kind == "distant"]
        self._shining = np.zeros(count, bool)

    def place(self, slots: Array, from_eye: Array, visible: NDArray[np.bool_]) -> dict[int, Array]:
        """Takes the nodes' matrices and visibility. Gives the directions of the lights that cast shadows."""
        rows = self._rows
        rows.view(float)[self._floats] = slots[self._slots]
        for column, name in enumerate(("right", "up", "back", "place")):
            rows[name] = from_eye[self._nodes, :3, column]
        turned = self._z_poles
        rows["up"][turned], rows["back"][turned] = rows["back"][turned], -rows["up"][turned]
        for number in self._distant:
            rows["place"][number] = self._ports.towards_sun(number, slots, from_eye)
        self._shining = visible[self._nodes] & (rows["intensity"] > 0) & rows["back"].any(axis=1)
        return {n: rows["place"][n] for n in self._distant if self._shining[n] and self._lights[n].shadows}

    def upload(self, shadow_layers: Mapping[int, range]) -> None:
        rows = self._rows
        for number in self._distant:
            layers = shadow_layers.get(number, range(0))
            rows["first_layer"][number], rows["layers"][number] = layers.start, len(layers)
        upload(self.buffer, rows.view(float))

    def list_by_tile(self, view: View, aspect: float) -> list[float]:
        """Uploads the lists. Gives the fields of LuncoView from `suns` on."""
        rows = self._rows
        suns, domes = (self._shining & (rows["kind"] == _KINDS[kind]) for kind in ("distant", "dome"))
        panoramas = domes & (rows["layers"] > 0)
        everywhere = np.concatenate([np.flatnonzero(suns), np.flatnonzero(panoramas)])
        members = _in_tiles(rows["place"], rows["reach"], view, aspect) & self._shining & ~suns & ~domes
        starts = len(everywhere) + len(members) + 1 + np.concatenate([[0], members.sum(axis=1).cumsum()])
        lists = np.concatenate([everywhere, starts, members.nonzero()[1]])
        get_device().queue.write_buffer(self.lists, 0, lists.astype(np.uint32))
        even = rows[domes & ~panoramas]
        levels = view.exposure * even["intensity"] * [even["red"], even["green"], even["blue"]]
        return [suns.sum(), panoramas.sum(), *levels.sum(axis=1), 0, *(levels @ even["background"])]

    def read_back(self, slot: int) -> float | None:
        """What the device holds for a slot, or None if the slot is no light's."""
        for position in self._floats[self._slots == slot]:
            return float(np.frombuffer(get_device().queue.read_buffer(self.buffer), np.float32)[position])
        return None


def _in_tiles(places: Array, reach: Array, view: View, aspect: float) -> NDArray[np.bool_]:
    """As (tiles, lights), row by row from the top: whether a light's sphere of reach can touch a tile."""
    x, y, z = (places @ view.pose[:3, :3]).T
    reach = np.where(reach > 0, reach, np.inf)
    bands = []
    for along, half in ((-y, view.half_width / aspect), (x, view.half_width)):
        edges = np.linspace(-half, half, _TILES + 1)[:, np.newaxis]
        beyond = along - edges if view.orthographic else (along + edges * z) / np.hypot(1, edges)
        bands.append((beyond[:-1] > -reach) & (beyond[1:] < reach) & (z < reach))
    return np.asarray(bands[0][:, np.newaxis] & bands[1]).reshape(_TILES**2, len(places))
