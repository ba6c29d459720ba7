"""A dome's lat-long picture: reading it, and blurring it as rough surfaces reflect it."""

from __future__ import annotations

import functools
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lunco import limits
from lunco.errors import Place, refusal

#: Linear colour, as (rows, columns, 3), from the top.
Panorama = NDArray[np.float32]

SUFFIXES = (".hdr", ".png", ".jpg", ".jpeg")
#: Of the blurred pictures. At 1 the lobe is the cosine, so the last also serves for diffuse light.
ROUGHNESSES = (0.2, 0.4, 0.6, 0.8, 1.0)
BLURRED_ROWS = 64


def read_panorama(file: Path) -> Panorama:
    try:
        return _decoded(file, file.stat().st_mtime_ns)
    except (OSError, ValueError, IndexError) as error:
        reason = "it ends early" if isinstance(error, IndexError) else error
        remedy = "Give a whole Radiance HDR, PNG or JPEG file."
        raise refusal(f"cannot be read as a dome's picture: {reason}", remedy, Place(str(file))) from None


def mean_level(file: Path) -> float:
    """The picture's mean over all directions and the three colours."""
    return _mean_level(file, file.stat().st_mtime_ns if file.exists() else 0)


@functools.lru_cache(maxsize=16)
def _mean_level(file: Path, _version: int) -> float:
    picture = read_panorama(file)
    return float(np.average(picture.mean(axis=(1, 2)), weights=np.cos(_latitudes(len(picture)))))


@functools.lru_cache(maxsize=2)
def _decoded(file: Path, _version: int) -> Panorama:
    if file.suffix.lower() == ".hdr":
        return _radiance(file.read_bytes())
    from PIL import Image

    try:
        with Image.open(file) as image:
            limits.PIXELS.require(image.width * image.height, Place(str(file)))
            deep = image.mode.startswith("I")
            srgb = np.asarray(image if deep else image.convert("RGB"), np.float32) / (65535 if deep else 255)
    except Image.DecompressionBombError:
        raise limits.PIXELS.error(Place(str(file))) from None
    srgb = np.dstack([srgb] * 3) if deep else srgb
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4).astype(np.float32)


def _radiance(data: bytes) -> Panorama:
    header = re.match(rb"#\?(?:.+\n)+\n-Y (\d+) \+X (\d+)\n", data)
    if not header or b"rle_xyze" in header[0]:
        raise ValueError("it has no header for RGB rows from the top left")
    rows, columns, at = int(header[1]), int(header[2]), header.end()
    if not 0 < rows * columns <= limits.PIXELS.most:
        raise ValueError(f"it claims {columns}x{rows} pixels")
    pixels = np.empty((rows, columns, 4), np.uint8)
    for row in pixels:
        if data[at : at + 4] != bytes([2, 2, columns >> 8 & 255, columns & 255]):
            row[:] = np.frombuffer(data, np.uint8, 4 * columns, at).reshape(columns, 4)
            at += 4 * columns
            continue
        planes, at = bytearray(), at + 4
        while len(planes) < 4 * columns:  # runs of one byte, and stretches of different ones
            count = data[at]
            planes += bytes([data[at + 1]]) * (count - 128) if count > 128 else data[at + 1 : at + 1 + count]
            at += 2 if count > 128 else 1 + count
        row[:] = np.frombuffer(planes, np.uint8).reshape(4, columns).T
    return np.asarray(np.ldexp(pixels[..., :3].astype(np.float32), pixels[..., 3:].astype(np.int32) - 136))


def resized(picture: Panorama, rows: int) -> Panorama:
    """To twice as many columns as rows, with its light kept."""
    from PIL import Image

    how = Image.Resampling.BOX if rows <= len(picture) else Image.Resampling.BILINEAR
    planes = (Image.fromarray(picture[..., n]).resize((2 * rows, rows), how) for n in range(3))
    return np.dstack([np.asarray(plane, np.float32) for plane in planes])


def blurred(picture: Panorama) -> list[Panorama]:
    """For each of `ROUGHNESSES`, the mean over the GGX lobe round each direction."""
    spectrum = np.fft.rfft(resized(picture, BLURRED_ROWS), axis=1)
    latitude = _latitudes(BLURRED_ROWS)
    up, out = np.sin(latitude), np.cos(latitude)
    turn = np.cos(np.arange(2 * BLURRED_ROWS) * np.pi / BLURRED_ROWS)
    # By the row that gathers, the row that gives, and the columns between them: along a row it is a convolution.
    cosine = np.outer(up, up)[..., np.newaxis] + np.outer(out, out)[..., np.newaxis] * turn
    pictures = []
    for roughness in ROUGHNESSES:
        lobe = np.maximum(cosine, 0) * out[:, np.newaxis] / ((1 + cosine) / 2 * (roughness**4 - 1) + 1) ** 2
        lobe /= lobe.sum(axis=(1, 2), keepdims=True)
        gathered = np.einsum("ijk,jkc->ikc", np.fft.rfft(lobe), spectrum)
        pictures.append(np.maximum(np.fft.irfft(gathered, axis=1), 0).astype(np.float32))
    return pictures


def _latitudes(rows: int) -> NDArray[np.float64]:
    return np.asarray(np.pi * (0.5 - (np.arange(rows) + 0.5) / rows), np.float64)
