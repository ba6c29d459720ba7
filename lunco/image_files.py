"""Decodes image files, with every bit that they hold."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lunco import limits
from lunco.errors import Place, refusal

if TYPE_CHECKING:
    from PIL import ImageFile

#: The longest side that every WebGPU device takes.
LONGEST_SIDE = 8192
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TGA")


@contextmanager
def open_image(file: Path, formats: tuple[str, ...] = _FORMATS) -> Iterator[ImageFile.ImageFile]:
    from PIL import Image, UnidentifiedImageError

    place = Place(str(file))
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=formats) as image:
            limits.PIXELS.require(image.width * image.height, place)
            yield image
    except UnidentifiedImageError:
        raise refusal(f"{file.name} is no {', '.join(formats)} image", "Save it as a PNG.", place) from None
    except Image.DecompressionBombError:
        raise limits.PIXELS.error(place) from None
    except (OSError, SyntaxError, ValueError, IndexError) as error:
        raise refusal(f"{file.name} is damaged or unreadable ({error})", "Save it again.", place) from None


def deep_mode(image: ImageFile.ImageFile) -> str:
    """The channels of a 16-bit PNG, as Pillow names them. Empty for other images."""
    raw = str(image.tile[0].args) if image.format == "PNG" else ""
    return raw.removesuffix(";16B") if raw.endswith(";16B") else ""


def read_texels(file: Path) -> NDArray[Any]:
    """(height, width, 4) of uint8 or uint16. Grey fills red, green and blue."""

    def unpacked(mode: str) -> NDArray[Any]:
        with open_image(file) as image:
            image.tile = [tile._replace(args=mode) for tile in image.tile]
            return np.asarray(image, np.uint16)

    with open_image(file) as image:
        if not (mode := deep_mode(image)):
            return np.asarray(image.convert("RGBA"))
    # Pillow keeps one byte of a 16-bit colour. Told the wrong byte order, it keeps the other.
    if mode == "I":
        texels = unpacked("I;16B")[..., np.newaxis][..., [0, 0, 0]]
    elif mode == "LA":
        both = unpacked("RGBA")
        texels = both[..., [0, 0, 0, 2]] << 8 | both[..., [1, 1, 1, 3]]
    else:
        texels = unpacked(f"{mode};16B") << 8 | unpacked(f"{mode};16L")
    return np.pad(texels, ((0, 0), (0, 0), (0, 4 - texels.shape[2])), constant_values=0xFFFF)


def read_data(file: Path) -> NDArray[Any]:
    """As `read_texels`, and also of a TIFF, which may give float32."""
    from PIL import TiffImagePlugin

    with open_image(file, (*_FORMATS, "TIFF")) as image:
        if not isinstance(image, TiffImagePlugin.TiffImageFile):
            return read_texels(file)
        bits = max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,)))
        signed = 2 in image.tag_v2.get(TiffImagePlugin.SAMPLEFORMAT, ())
        if bits <= 8 and not signed:
            return np.asarray(image.convert("RGBA"))
        if (image.mode, bits) not in (("F", 32), ("I;16", 16), ("I;16B", 16)):
            message = f"{file.name} is a TIFF of {bits}-bit {'signed ' * signed}samples that cannot be read in full"
            raise refusal(message, "Save it as a 16-bit PNG, or as a grey TIFF of 32-bit floats.", Place(str(file)))
        grey = np.asarray(image, np.float32 if bits == 32 else np.uint16)
        return np.dstack([grey, grey, grey, np.full_like(grey, 1 if bits == 32 else 0xFFFF)])
