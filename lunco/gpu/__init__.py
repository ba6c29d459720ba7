"""The one wgpu device."""

from lunco.gpu.device import NoAdapterError, compile_shader, get_device, shader_errors

__all__ = ["NoAdapterError", "compile_shader", "get_device", "shader_errors"]
