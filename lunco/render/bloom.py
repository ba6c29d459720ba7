"""Spreads the light that is brighter than white, through a chain of ever smaller pictures."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import wgpu

from lunco.gpu import get_device
from lunco.render.materials import HDR_FORMAT
from lunco.render.passes import bind_group, module

_SMALLEST = 12  # pixels along the longer side, so that a glow is as wide in a picture of any size
_WIDER = 0.6  # each level's share for all the wider ones


@functools.cache
def _pipeline(entry: str) -> Any:
    code = module("post.wgsl")
    mix = {"src_factor": "constant", "dst_factor": "one-minus-constant", "operation": "add"}
    target = {"format": HDR_FORMAT, "blend": {"color": mix, "alpha": mix} if entry == "grow" else None}
    return get_device().create_render_pipeline(
        layout="auto", vertex={"module": code}, fragment={"module": code, "entry_point": entry, "targets": [target]}
    )


class Bloom:
    def __init__(self, source: Any, size: tuple[int, int]) -> None:
        device, levels = get_device(), list[Any]()
        usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.TEXTURE_BINDING
        while not levels or max(size) >= 2 * _SMALLEST:
            size = (size[0] + 1) // 2, (size[1] + 1) // 2
            levels.append(device.create_texture(size=(*size, 1), format=HDR_FORMAT, usage=usage).create_view())
        self.sampler = device.create_sampler(mag_filter="linear", min_filter="linear")
        #: The spread light, at half the size.
        self.glow = levels[0]
        steps = [("excess", source, levels[0])]
        steps += [("shrink", *pair) for pair in itertools.pairwise(levels)]
        steps += [("grow", *pair) for pair in itertools.pairwise(reversed(levels))]
        self._steps = [
            (entry, bind_group(_pipeline(entry).get_bind_group_layout(0), read, self.sampler), written)
            for entry, read, written in steps
        ]

    def encode(self, encoder: Any) -> None:
        for entry, group, written in self._steps:
            attachment = {"view": written, "load_op": "load" if entry == "grow" else "clear", "store_op": "store"}
            step = encoder.begin_render_pass(color_attachments=[attachment])
            step.set_pipeline(_pipeline(entry))
            step.set_bind_group(0, group)
            step.set_blend_constant((_WIDER,) * 4)
            step.draw(3)
            step.end()
