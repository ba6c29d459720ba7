"""Which shadow maps the distant lights need for a picture, and what is drawn into each."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lunco.render.cascades import MOST_CASCADES, Cascade, fit, visible_slices
from lunco.render.draws import Draws
from lunco.render.framing import View
from lunco.render.passes import storage, upload
from lunco.render.scene import Array, Indices, Mask, Scene

CASCADE_BYTES = 256  # of LuncoCascade, which is padded so that an offset can select one
_LAYERS = 24  # that several lights share, unless there are more lights still
_TEXELS = 512, 3072  # the least and the greatest side of a map


class Maps(NamedTuple):
    #: Along a side of each.
    texels: int
    casters: Draws
    #: For each layer, the numbers of its casters.
    layers: list[Indices]
    #: By the number of a light.
    of_lights: dict[int, range]


class Shadows:
    def __init__(self, scene: Scene) -> None:
        #: `lunco_cascades` of the prelude.
        self.buffer = storage(CASCADE_BYTES // 4 * max(_LAYERS, sum(light.shadows for light in scene.lights)))
        # A point that stays with the scene, wherever the origin is.
        self._anchor, self._up = np.median(scene.places, axis=0) if scene.gprims else np.zeros(3), scene.up
        self._casts = np.array([gprim.blend == "opaque" and gprim.casts_shadow for gprim in scene.gprims], bool)

    def fit(self, draws: Draws, receivers: Draws, suns: Mapping[int, Array], view: View, size: tuple[int, int]) -> Maps:
        """Uploads the cascades. `suns` has the direction of each light that casts shadows, by number."""
        texels = min(max(-(-3 * max(size) // 1024) * 512, _TEXELS[0]), _TEXELS[1])
        casters = draws.take(self._casts[draws.gprims] & _finite(draws) & bool(suns))
        most = min(MOST_CASCADES, max(1, _LAYERS // max(1, len(suns))))
        slices = (
            visible_slices(view, size[0] / size[1], receivers.bounds[_finite(receivers)], most) if casters else None
        )
        if not slices:
            return Maps(texels, casters, [], {})
        cascades: list[Cascade] = []
        of_lights = {}
        for number, towards in suns.items():
            own = fit(slices, casters.bounds, towards, self._up, self._anchor - view.pose[:3, 3], texels)
            of_lights[number] = range(len(cascades), len(cascades) + len(own))
            cascades += own
        upload(self.buffer, _rows(cascades))
        return Maps(texels, casters, [cascade.casters for cascade in cascades], of_lights)


def _finite(draws: Draws) -> Mask:
    return np.asarray(np.isfinite(draws.bounds).all(axis=(1, 2)))


def _rows(cascades: list[Cascade]) -> Array:
    rows = np.zeros((len(cascades), CASCADE_BYTES // 16, 4))
    for row, cascade in zip(rows, cascades, strict=True):
        row[:3, :3], row[:3, 3], row[3, :3], row[3, 3] = cascade.axes, -cascade.low, cascade.size, cascade.slack
    rows[:, :3] /= rows[:, 3, :3, np.newaxis]
    return rows
