"""sRGB pictures as H.264 in MP4, in the form that browsers play."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from lunco.drafts import draft_of
from lunco.errors import refusal

# Code points of ITU-T H.273, and FFmpeg's for levels from 16 to 235.
_BT709, _SRGB, _LIMITED = 1, 13, 1


@contextmanager
def mp4_writer(path: Path, size: tuple[int, int], fps: Fraction) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """Gives a function that adds a (height, width, 4) picture. Both sides are even.

    However the block ends, the pictures so far become a whole file. Until then, or with none, `path` is left alone.
    """
    if "libx264" not in av.codecs_available:
        raise refusal("this build of PyAV has no H.264 encoder", "Install the `av` wheel from PyPI.")
    with draft_of(path) as draft:
        count = 0
        container = av.open(str(draft), "w", format="mp4", options={"movflags": "+faststart"})
        stream = container.add_stream("libx264", rate=fps, options={"crf": "18"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *size, "yuv420p"
        codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range = _BT709, _BT709, _SRGB, _LIMITED

        def add(picture: NDArray[np.uint8]) -> None:
            nonlocal count
            frame = av.VideoFrame.from_ndarray(picture, format="rgba")
            frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
            frame.pts, frame.time_base = count, 1 / fps
            container.mux(stream.encode(frame))
            count += 1

        try:
            yield add
        finally:
            with container:
                container.mux(stream.encode() if count else [])
            if count:
                draft.replace(path.resolve())
