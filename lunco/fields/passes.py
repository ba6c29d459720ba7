"""An update's pipeline, and the passes that it makes in one step."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu

from lunco import gpu
from lunco.fields.steps import Update
from lunco.fields.textures import STORABLE, begin_drawing
from lunco.fields.updates import blaming
from lunco.gpu.device import source_errors
from lunco.graph import Frame
from lunco.shader import Packer

#: As in pass.wgsl. Lavapipe gains nothing from more rows, and would count their loops towards its limit.
_TILE, _TILE_OF_SOFTWARE = (32, 4, 4), (32, 8, 1)
_RESOURCE = re.compile(
    r"(?:@(?:group|binding)\s*\([^)]*\)\s*)*\bvar(?:<(uniform|storage, read)>)?\s+(\w+)\s*:\s*"
    r"(?(1)|(?=texture_|sampler))(\w+)"
)
#: `Run` of abi.wgsl. Each pass has one, at an offset that any device can bind.
_RUN = np.dtype(
    {
        "names": ["texel_size", "extent", "pass_index", "repeat", "step", "dt", "time"],
        "formats": [("f4", 4), ("f4", 2), "u4", "u4", "u4", "f4", "f4"],
        "itemsize": 256,
    }
)


class Passes:
    def __init__(self, update: Update, slots: Sequence[int]) -> None:
        """Compiles it. `slots` are those of its parameters."""
        self._update, kernel, spec = update, update.kernel, update.target.spec
        self._computes = spec.format in STORABLE
        across, down, rows = tile = _TILE_OF_SOFTWARE if gpu.is_software() else _TILE
        self._workgroups = -(-spec.size[0] // across), -(-spec.size[1] // (down * rows))
        code = kernel.source.text.replace(f"{kernel.name('TILE')} = vec3(1u)", f"{kernel.name('TILE')} = vec3u{tile}")
        self._runs = np.zeros(update.repeat, _RUN)
        self._runs["texel_size"], self._runs["extent"] = (1 / spec.size[0], 1 / spec.size[1], *spec.size), spec.extent
        self._runs["pass_index"], self._runs["repeat"] = np.arange(update.repeat), update.repeat
        self._buffers = {"run": gpu.make_buffer(self._runs.nbytes), "parameters": gpu.make_buffer(kernel.size)}
        self._packer = Packer(kernel.fields, [slots], kernel.size)
        #: By name, in the order of their bindings.
        self._entries: dict[str, dict[str, Any]] = {}
        #: By which half of each texture is the present.
        self._groups: dict[tuple[int, ...], Any] = {}
        with blaming(update.path), source_errors(kernel.source, kernel.file):
            self._compile(_RESOURCE.sub(self._number, code))

    def _number(self, found: re.Match[str]) -> str:
        space, name, kind = found.groups()
        if space:
            # As in gpu.Program, lavapipe is given no uniforms.
            space = "storage, read" if gpu.is_software() and self._computes else space
            access = "uniform" if space == "uniform" else "read-only-storage"
            self._entries[name] = {"buffer": {"type": access, "has_dynamic_offset": name == "run"}}
        elif kind == "sampler":
            self._entries[name] = {"sampler": {"type": "filtering" if "linear" in name else "non-filtering"}}
        elif kind == "texture_2d":
            filterable = not (texture := self._update.textures[name]) or texture.spec.filterable
            self._entries[name] = {"texture": {"sample_type": "float" if filterable else "unfilterable-float"}}
        else:
            self._entries[name] = {"storage_texture": {"format": self._update.target.spec.format}}
        head, lines = f"@group(0) @binding({len(self._entries) - 1})", "\n" * found[0].count("\n")
        return f"{head} var{f'<{space}>' if space else ''} {name}:{lines} {kind}"

    def _compile(self, code: str) -> None:
        device, kernel = gpu.get_device(), self._update.kernel
        module = device.create_shader_module(label=kernel.file.name, code=code)
        stages = wgpu.ShaderStage.COMPUTE if self._computes else wgpu.ShaderStage.FRAGMENT
        self._layout = device.create_bind_group_layout(
            entries=[{"binding": n, "visibility": stages, **entry} for n, entry in enumerate(self._entries.values())]
        )
        layout = device.create_pipeline_layout(bind_group_layouts=[self._layout])
        each = {"module": module, "entry_point": kernel.name("each_texel")}
        if self._computes:
            self._pipeline = device.create_compute_pipeline(layout=layout, compute=each)
        else:
            self._pipeline = device.create_render_pipeline(
                layout=layout,
                vertex={"module": module, "entry_point": kernel.name("cover")},
                fragment={**each, "targets": [{"format": self._update.target.spec.format}]},
            )

    def _resource(self, name: str) -> Any:
        update, entry = self._update, self._entries[name]
        if "buffer" in entry:
            buffer = self._buffers[name]
            return {"buffer": buffer, "offset": 0, "size": _RUN.itemsize if name == "run" else buffer.size}
        if "sampler" in entry:
            return _sampler(name)
        if "storage_texture" in entry:
            return update.target.views[update.target.back]
        return texture.views[texture.front] if (texture := update.textures[name]) else _black()

    def _group(self) -> Any:
        key = tuple(texture.front for texture in self._update.textures.values() if texture)
        if key not in self._groups:
            entries = [{"binding": n, "resource": self._resource(name)} for n, name in enumerate(self._entries)]
            self._groups[key] = gpu.get_device().create_bind_group(layout=self._layout, entries=entries)
        return self._groups[key]

    def encode(self, encoder: Any, frame: Frame, step: int) -> None:
        """At most once for each submission, since its numbers are written ahead of it."""
        target, runs = self._update.target, self._runs
        runs["step"], runs["dt"], runs["time"] = step % (1 << 32), frame.dt, step * frame.dt
        gpu.write(self._buffers["run"], runs)
        gpu.write(self._buffers["parameters"], self._packer.pack(frame.slots))
        if self._computes:
            computing = encoder.begin_compute_pass()
            computing.set_pipeline(self._pipeline)
        for offset in range(0, runs.nbytes, _RUN.itemsize):
            if self._computes:
                computing.set_bind_group(0, self._group(), [offset])
                computing.dispatch_workgroups(*self._workgroups)
            else:
                drawing = begin_drawing(encoder, target.views[target.back])
                drawing.set_pipeline(self._pipeline)
                drawing.set_bind_group(0, self._group(), [offset])
                drawing.draw(3)
                drawing.end()
            target.front = target.back
        if self._computes:
            computing.end()


@functools.cache
def _sampler(name: str) -> Any:
    filter, edge = name.split("_")
    mode = "repeat" if edge == "repeat" else "clamp-to-edge"
    return gpu.get_device().create_sampler(
        address_mode_u=mode, address_mode_v=mode, mag_filter=filter, min_filter=filter
    )


@functools.cache
def _black() -> Any:
    usage = wgpu.TextureUsage.TEXTURE_BINDING
    return gpu.get_device().create_texture(size=(1, 1, 1), format="rgba8unorm", usage=usage).create_view()
