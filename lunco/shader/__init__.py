"""WGSL as text: imports, and the layout and annotations of `Material` and `Parameters`. No device is needed."""

from lunco.shader.kernel import Kernel, load_kernel
from lunco.shader.load import Shader, load_shader
from lunco.shader.modules import Generated, join
from lunco.shader.reflect import Field
from lunco.shader.source import Source
from lunco.shader.values import Packer, port_spec

__all__ = [
    "Field",
    "Generated",
    "Kernel",
    "Packer",
    "Shader",
    "Source",
    "join",
    "load_kernel",
    "load_shader",
    "port_spec",
]
