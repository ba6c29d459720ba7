"""sRGB pictures as an animated WebP, which a page shows as it does an image."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lunco.drafts import draft_of
from lunco.errors import Place, refusal

_MOST_PIXELS, _MOST_FPS = 500_000_000, 60


@contextmanager
def webp_writer(
    path: Path, count: int, size: tuple[int, int], fps: Fraction
) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """As `mp4_writer`, for up to `count` pictures. They are held in memory until the block ends."""
    if count * size[0] * size[1] > _MOST_PIXELS or fps > _MOST_FPS:
        message = f"a WebP takes {_MOST_PIXELS:,} pixels in all, at up to {_MOST_FPS} frames a second"
        raise refusal(message, "Make it shorter, smaller or slower, or name an .mp4 file.", Place(str(path)))
    frames: list[Image.Image] = []
    with draft_of(path) as draft:
        try:
            yield lambda picture: frames.append(Image.fromarray(picture).convert("RGB"))
        finally:
            if frames:
                milliseconds = np.diff([round(1000 * n / fps) for n in range(len(frames) + 1)]).tolist()
                frames[0].save(
                    draft, "WEBP", save_all=True, append_images=frames[1:], duration=milliseconds, quality=70
                )
                draft.replace(path.resolve())
