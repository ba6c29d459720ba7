"""The uniforms of all gprims that share a shader: one buffer, and one pipeline for each way of blending."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu

from lunco.errors import Diagnostics, InputError, Place, refusal
from lunco.gpu import compile_shader, get_device, read, shader_errors
from lunco.live_textures import TextureSpec
from lunco.render.passes import bind_group, group_layout, storage
from lunco.render.scene import Array, Blend, Gprim
from lunco.render.sinks import Sinks
from lunco.render.textures import Textures, layout_entry
from lunco.shader import Packer, Shader

HDR_FORMAT, DEPTH_FORMAT, SAMPLES = "rgba16float", "depth32float", 4

VERTICES = {
    "array_stride": 48,
    "attributes": [
        {"format": f"float32x{width}", "offset": offset, "shader_location": location}
        for location, (width, offset) in enumerate([(3, 0), (3, 12), (2, 24), (4, 32)])
    ],
}
_KEEP = {"src_factor": "zero", "dst_factor": "one", "operation": "add"}
_OVER = {"src_factor": "one", "dst_factor": "one-minus-src-alpha", "operation": "add"}
_BLENDS: dict[str, Any] = {
    "opaque": None,
    "alpha": {"color": {**_OVER, "src_factor": "src-alpha"}, "alpha": _OVER},
    "additive": {"color": {**_KEEP, "src_factor": "src-alpha"}, "alpha": _KEEP},
}
#: The built-in surface multiplies by alpha itself, since clear glass still reflects.
_PREMULTIPLIED = {
    name: blend and {**blend, "color": {**blend["color"], "src_factor": "one"}} for name, blend in _BLENDS.items()
}


class Materials:
    """Each gprim has a row of the buffer, which a dynamic offset selects."""

    def __init__(
        self, shader: Shader, sinks: Sinks, users: Sequence[int], frame_layout: Any, textures: Textures
    ) -> None:
        """`users` are the numbers of the gprims that have this shader."""
        device = get_device()
        self.shader, self.module = shader, compile_shader(shader)
        space = "uniform" if shader.uniform else "storage"
        alignment, size = device.limits[f"min-{space}-buffer-offset-alignment"], -(-max(shader.size, 4) // 16) * 16
        stride = self.stride = -(-size // alignment) * alignment
        self.offsets = {gprim: row * stride for row, gprim in enumerate(users)}
        self._slots = np.array([sinks.look_slots[user] for user in users], np.intp)
        self._packer, self._uploaded = Packer(shader.fields, self._slots, stride), b""
        self.buffer = storage(self._packer.words.nbytes // 4)
        access = "uniform" if shader.uniform else "read-only-storage"
        entries: list[dict[str, Any]] = [{"buffer": {"type": access, "has_dynamic_offset": True}}]
        entries += map(layout_entry, sinks.scene.gprims[users[0]].look.resources)
        with shader_errors(shader):
            layout = self.layout = group_layout(wgpu.ShaderStage.FRAGMENT, *entries)
            self._layout = device.create_pipeline_layout(bind_group_layouts=[frame_layout, layout])
        looks, self._bind_groups = [sinks.scene.gprims[user].look for user in users], {}
        for resources in {look.resources for look in looks}:
            bound = [{"buffer": self.buffer, "offset": 0, "size": size}, *map(textures.resource, resources)]
            self._bind_groups[resources] = bind_group(layout, *bound)
        #: The device's blend state, for each way of blending.
        self.blends = _BLENDS if looks[0].wirable else _PREMULTIPLIED
        if shader.for_bevy:  # where a glow's alpha is what it hides, and so is often 0
            self.blends = {**_BLENDS, "additive": _PREMULTIPLIED["additive"]}
        self.pipelines: dict[tuple[Blend, bool, bool], Any] = {}

    def upload(self, slots: Array) -> None:
        if (values := slots[self._slots].tobytes()) != self._uploaded:
            get_device().queue.write_buffer(self.buffer, 0, self._packer.pack(slots))
            self._uploaded = values

    def read_back(self, slot: int) -> float | None:
        """What the device holds for a slot, or None if the slot is no uniform here."""
        found = self._packer.find(slot)
        return float(read(self.buffer, found[1], 1, found[0])[0]) if found else None

    def values(self, number: int, gprim: Gprim) -> tuple[Any, list[int]]:
        """Group 1 and its offsets."""
        return self._bind_groups[gprim.look.resources], [self.offsets[number]]

    def pipeline(self, blend: Blend, double_sided: bool, mirrored: bool) -> Any:
        key = blend, double_sided, mirrored
        if key not in self.pipelines:
            with shader_errors(self.shader):
                self.pipelines[key] = get_device().create_render_pipeline(
                    layout=self._layout,
                    vertex={"module": self.module, "entry_point": "lunco_vertex", "buffers": [VERTICES]},
                    primitive={
                        "front_face": "cw" if mirrored else "ccw",
                        "cull_mode": "none" if double_sided else "back",
                    },
                    depth_stencil={
                        "format": DEPTH_FORMAT,
                        "depth_write_enabled": blend == "opaque",
                        "depth_compare": "greater",
                    },
                    multisample={"count": SAMPLES},
                    fragment={
                        "module": self.module,
                        "entry_point": self.shader.entry,
                        "targets": [{"format": HDR_FORMAT, "blend": self.blends[blend]}],
                    },
                )
        return self.pipelines[key]


def make_materials(sinks: Sinks, frame_layout: Any, textures: Textures) -> dict[Shader, Materials]:
    """Compiles every shader, and raises one `InputError` for all that fail."""
    gprims, materials, problems = sinks.scene.gprims, {}, Diagnostics()
    users: dict[Shader, list[int]] = defaultdict(list)
    for number, gprim in enumerate(gprims):
        users[gprim.look.shader].append(number)
    for shader, numbers in users.items():
        try:
            materials[shader] = Materials(shader, sinks, numbers, frame_layout, textures)
            first = gprims[numbers[0]]
            materials[shader].pipeline(first.blend, first.double_sided, False)
        except InputError as error:
            problems.extend(_in_plain_words(error, gprims[numbers[0]]).diagnostics)
    problems.raise_errors()
    return materials


def _in_plain_words(error: InputError, gprim: Gprim) -> InputError:
    """Only the device finds a sampler that reaches a texture by way of a function's arguments."""
    found = re.search(r"Unable to filter the texture \(ResourceBinding \{ group: 1, binding: (\d+)", str(error))
    if found and isinstance(spec := gprim.look.resources[int(found[1]) - 1], TextureSpec):
        message = f"a sampler filters {spec.path}, which is {spec.format} and cannot be filtered"
        remedy = "Give it a sampler of its own, or use load_bilinear of lunco::texels."
        return refusal(message, remedy, Place(str(gprim.look.shader.file)))
    return error
