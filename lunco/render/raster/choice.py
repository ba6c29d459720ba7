"""Which rasteriser draws a picture."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Mapping
from typing import Any

from lunco.errors import refusal
from lunco.gpu import get_device, is_software
from lunco.gpu.device import FOR_COMPUTE_RASTER
from lunco.render.materials import Materials
from lunco.render.raster.compute import Compute
from lunco.render.raster.hardware import Attachments, Hardware
from lunco.render.raster.work import Canvas, Frame, Work
from lunco.render.scene import Scene
from lunco.render.textures import Textures
from lunco.shader import Shader
from lunco.shader.fragment import NeedsHardwareError

_LOG = logging.getLogger("lunco")
#: NVIDIA's Hopper cards, which run a render pass on only a few of their multiprocessors.
_LITTLE_RASTER = re.compile(r"\bNVIDIA G?H(?:100|200|800|20)\b")


def wants_compute() -> bool:
    device, chosen = get_device(), os.environ.get("LUNCO_RASTER", "")
    lacking = ", ".join(sorted(FOR_COMPUTE_RASTER - device.features))
    if chosen not in ("", "compute", "hardware"):
        raise refusal(f"LUNCO_RASTER is {chosen!r}", "Set it to compute or hardware, or unset it.")
    if chosen == "compute" and lacking:
        raise refusal(f"the compute rasteriser needs {lacking}, which this GPU lacks", "Unset LUNCO_RASTER.")
    if chosen == "compute" and is_software():
        _LOG.warning("warning: a software adapter cuts long kernels short, so triangles may be missing")
    suits = not lacking and bool(_LITTLE_RASTER.search(device.adapter.info["device"]))
    return chosen == "compute" if chosen else suits


class Rasteriser:
    """What the kernels cannot draw goes to the hardware, and so do all later pictures."""

    def __init__(self, scene: Scene, materials: Mapping[Shader, Materials], textures: Textures, frame: Frame) -> None:
        self.hardware = Hardware(scene, materials, frame)
        self.compute: Compute | None = None
        self._canvas: Attachments | None = None
        try:
            self.compute = Compute(scene, materials, textures, frame) if wants_compute() else None
        except NeedsHardwareError as error:
            _note(error)

    def draw(self, encoder: Any, work: Work) -> Canvas:
        if self.compute:
            try:
                return self.compute.draw(encoder, work)
            except NeedsHardwareError as error:
                self.compute = None
                _note(error)
        if not self._canvas or self._canvas.size != work.size:
            self._canvas = Attachments(work.size)
        self.hardware.draw(encoder, work, self._canvas)
        return self._canvas


def _note(reason: NeedsHardwareError) -> None:
    """Only the speed differs, so it is a warning only to those who have asked for the kernels."""
    level = logging.WARNING if os.environ.get("LUNCO_RASTER") else logging.INFO
    _LOG.log(level, "warning: the raster hardware draws in place of kernels, since %s", reason)
