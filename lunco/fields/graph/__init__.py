"""Compiles a `UsdShade.NodeGraph` to the WGSL of an update. No device is needed."""

from lunco.fields.graph.compiler import compile_graph

__all__ = ["compile_graph"]
