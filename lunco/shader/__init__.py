"""WGSL as text: imports, and the layout and annotations of `struct Material`. No device is needed."""

from lunco.shader.load import Shader, load_shader
from lunco.shader.modules import join
from lunco.shader.reflect import Field
from lunco.shader.source import Source

__all__ = ["Field", "Shader", "Source", "join", "load_shader"]
