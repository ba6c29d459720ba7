"""Compiles a `UsdShade.NodeGraph` to the WGSL of an update. No device is needed."""

from lunco.fields.graph.compiler import Compiled, compile_graph

__all__ = ["Compiled", "compile_graph"]
