"""The one wgpu device, compute programs, and delayed readback."""

from lunco.gpu.compute import Program, duplicate, make_buffer, overwrite, own_program, read, write
from lunco.gpu.device import NoAdapterError, compile_shader, get_device, is_software, shader_errors
from lunco.gpu.dispatches import Dispatches, QuickPass
from lunco.gpu.readback import Readback

__all__ = [
    "Dispatches",
    "NoAdapterError",
    "Program",
    "QuickPass",
    "Readback",
    "compile_shader",
    "duplicate",
    "get_device",
    "is_software",
    "make_buffer",
    "overwrite",
    "own_program",
    "read",
    "shader_errors",
    "write",
]
