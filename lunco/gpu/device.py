"""Opens the device, and reports WGSL errors at the user's own file and line."""

from __future__ import annotations

import functools
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import wgpu

from lunco.errors import NOWHERE, Diagnostic, InputError, Place, refusal
from lunco.shader import Shader, Source

#: The device has these features where it can: atomics of 64 bits, and all that the compute rasteriser needs.
WIDE_ATOMICS = frozenset({"shader-int64", "shader-int64-atomic-all-ops"})
FOR_COMPUTE_RASTER = WIDE_ATOMICS | {"shader-f64", "subgroup"}


class NoAdapterError(InputError):
    """This machine cannot draw."""


@functools.cache
def get_device() -> Any:
    """The fastest Vulkan, Metal or DirectX 12 adapter's device, with all of its limits."""
    from wgpu.backends.wgpu_native.extras import set_instance_extras

    if sys.platform == "linux" and not os.environ.get("XDG_RUNTIME_DIR"):
        os.environ["XDG_RUNTIME_DIR"] = tempfile.gettempdir()  # or Mesa prints errors that mean nothing
    with suppress(RuntimeError):  # the caller's program has already started wgpu
        set_instance_extras(backends=["Primary"])  # Mesa's OpenGL adapter has too few features
    try:
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        wanted = {"timestamp-query", *FOR_COMPUTE_RASTER}
        return adapter.request_device_sync(required_features=sorted(wanted & adapter.features))
    except (RuntimeError, wgpu.GPUError):
        remedy = (
            "Install your GPU's Vulkan driver, or the software one, lavapipe: "
            "the package mesa-vulkan-drivers on Debian, Ubuntu and Fedora, vulkan-swrast on Arch."
        )
        raise NoAdapterError(Diagnostic("error", NOWHERE, "no GPU adapter was found", remedy)) from None


def is_software() -> bool:
    return bool(get_device().adapter.info["adapter_type"] == "CPU")


def timestamp_period() -> float:
    """The seconds in one count of a timestamp query. wgpu-py has no call for it."""
    from wgpu.backends.wgpu_native._ffi import lib

    return 1e-9 * float(lib.wgpuQueueGetTimestampPeriod(get_device().queue._internal))


def shader_errors(shader: Shader) -> AbstractContextManager[None]:
    return source_errors(shader.source, shader.file)


@contextmanager
def source_errors(source: Source, file: Path) -> Iterator[None]:
    """Turn what the device says of a module, or of a pipeline made from it, into an `InputError`."""
    try:
        yield
    except wgpu.GPUValidationError as error:
        text = str(error).partition("Caused by:")[2] or str(error)
        # The lines that it quotes, and last of all those that it underlines.
        quoted = re.findall(r"^\s*(\d+) │", text, re.MULTILINE) + re.findall(r"(\d+) │.*\n\s*│[ │]*\^", text)
        places = [source.origins[int(number) - 1] for number in quoted]
        own = [place for place in places if place.file == str(file)]
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        said = [
            re.sub(r"^Shader '.*?' parsing error: |^= ", "", x)
            for x in lines
            if not re.match(r"In wgpu|[\d ]*[│┌·]", x)
        ]
        pointed = [found.strip() for found in re.findall(r"│[ │╰─]*\^+ (?!naga)(.*)", text)]
        message = "; ".join(dict.fromkeys([*said, *pointed])).removeprefix("Shader validation error: ")
        place = (own or places or [Place(str(file))])[-1]
        raise refusal(f"WGSL error: {message}", "Correct the shader there.", place) from None


def compile_shader(shader: Shader) -> Any:
    with shader_errors(shader):
        return get_device().create_shader_module(label=shader.file.name, code=shader.source.text)
