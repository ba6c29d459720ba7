"""The simulated textures that pictures show. The device is opened only when one is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from lunco.live_textures import LiveTexture, TextureSpec
from lunco.render.keyframes import DeviceState, Kept
from lunco.render.scene import Scene


class LiveTextures(DeviceState):
    def __init__(self, scene: Scene, textures: Mapping[str, LiveTexture]) -> None:
        self._own = self._textures = textures
        sampled = {each for gprim in scene.gprims for each in gprim.look.resources if isinstance(each, TextureSpec)}
        placing = {spec for each in scene.texels for spec in (each.positions, each.orientations, each.directions)}
        self._specs = sampled | {spec for spec in placing if spec}

    def texture(self, spec: TextureSpec) -> Any:
        """The wgpu texture to show now, with row 0 at the top."""
        return self.shown.content[spec] if self.shown else self._textures[spec.path].present()

    def keep(self) -> Kept:
        import wgpu

        from lunco.gpu import get_device

        device, usage = get_device(), wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST
        encoder, copies = device.create_command_encoder(), {}
        for spec in self._specs:
            present = self._textures[spec.path].present()
            copies[spec] = device.create_texture(size=present.size, format=spec.format, usage=usage)
            encoder.copy_texture_to_texture({"texture": present}, {"texture": copies[spec]}, present.size)
        device.queue.submit([encoder.finish()])
        return Kept(copies, sum(spec.n_bytes for spec in self._specs))

    def follow(self, running: Self) -> None:
        self._textures = running._own
