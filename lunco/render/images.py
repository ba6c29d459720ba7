"""Reads image files into mipmaps. No device is needed."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lunco.image_files import LONGEST_SIDE, deep_mode, open_image, read_texels


@dataclass(frozen=True)
class Texture:
    """Equal textures share one upload."""

    file: Path | None = None
    srgb: bool = False
    #: Its one texel, if it has no file.
    stand_in: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)


def inspect_image(file: Path) -> tuple[tuple[int, int], bool]:
    """A whole image's size, and whether UsdUVTexture's `auto` takes it as sRGB. Raises if it is damaged."""
    with open_image(file) as image:
        size, srgb = image.size, not deep_mode(image) and image.mode not in ("1", "L", "LA")
        if "srgb" in image.info or "gamma" in image.info:
            srgb = "srgb" in image.info or abs(image.info["gamma"] - 1 / 2.2) < 0.1
        if image.format == "PNG":
            image.verify()
        else:
            image.draft(None, (1, 1))
            image.load()
    return size, srgb


def mipmaps(texture: Texture) -> list[NDArray[Any]]:
    """Levels of (height, width, 4), bottom row first, averaged in linear light.

    An 8-bit image gives uint8 in its own colour space. Others give linear float16.
    """
    from PIL import Image

    if not texture.file:
        return [np.clip([[texture.stand_in]], -6e4, 6e4).astype(np.float16)]
    texels = read_texels(texture.file)[::-1]
    height, width = texels.shape[:2]
    sizes = [(max(width >> n, 1), max(height >> n, 1)) for n in range(max(width, height).bit_length())]
    sizes = [size for size in sizes if max(size) <= LONGEST_SIDE]
    deep = texels.dtype == np.uint16
    levels = [np.empty((size[1], size[0], 4), np.float16 if deep else np.uint8) for size in sizes]
    ramp = np.linspace(0, 1, 1 << (16 if deep else 8), dtype=np.float32)
    for channel in range(4):
        srgb = texture.srgb and channel < 3
        plane = Image.fromarray((_decoded(ramp) if srgb else ramp)[texels[..., channel]])
        for size, level in zip(sizes, levels, strict=True):
            if size == (width, height) and not deep:
                level[..., channel] = texels[..., channel]
                continue
            plane = plane.resize(size, Image.Resampling.BOX)
            linear = np.asarray(plane)
            level[..., channel] = linear if deep else np.rint(255 * (_encoded(linear) if srgb else linear))
    return levels


def _decoded(srgb: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4))


def _encoded(linear: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055))
