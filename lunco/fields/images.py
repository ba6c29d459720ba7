"""The content that a texture takes from an image file."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from lunco.fields.textures import limits
from lunco.live_textures import TextureSpec
from lunco.stage import Stage

_IMAGE = "lunco:texture:image"


def read_image(stage: Stage, prim: Usd.Prim) -> NDArray[Any] | None:
    """As the file stores it: (height, width, 4)."""
    if not (file := stage.file_at(prim, _IMAGE)):
        return None
    from lunco.image_files import read_data

    return read_data(file)


def fit_image(stage: Stage, prim: Usd.Prim, stored: NDArray[Any], spec: TextureSpec) -> NDArray[np.float32]:
    """Its values, with whole numbers counted from 0 to 1. At another size, each is the mean over a texel's area."""
    attribute, (least, most) = prim.GetAttribute(_IMAGE), limits(spec)
    values = stored[..., : spec.channels] / np.float32(1 if stored.dtype.kind == "f" else np.iinfo(stored.dtype).max)
    if not np.isfinite(values).all():
        raise stage.refusal(attribute, "has pixels that are not finite", "Fill them in.")
    if values.min() < least or values.max() > most:
        message = f"has values from {values.min():g} to {values.max():g}, which {spec.format} cannot hold"
        raise stage.refusal(attribute, message, "Choose a 32-bit format.")
    if stored.itemsize > 1 and spec.dtype != np.float32:
        message = f"has {8 * stored.itemsize}-bit values, which {spec.format} rounds"
        stage.warn(attribute, message, "Choose a 32-bit format to keep them.")
    for axis, side in enumerate(spec.size[::-1]):
        if values.shape[axis] != side:
            values = np.moveaxis(_resample(np.moveaxis(values, axis, 0), side), 0, axis)
    return np.asarray(values, np.float32)


def _resample(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """Keeps the mean, which Pillow's box filter does only for whole ratios."""
    edges = np.linspace(0, len(rows), count + 1)
    within = np.minimum(edges.astype(int), len(rows) - 1)
    beyond = (within + 1 - edges)[:, np.newaxis, np.newaxis] * rows[within]
    below = np.cumsum(rows, axis=0, dtype=np.float64)[within] - beyond
    return np.asarray(np.diff(below, axis=0) * (count / len(rows)))
