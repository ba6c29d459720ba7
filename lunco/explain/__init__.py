"""Explains a twin: why a port has its value, and what the port graph looks like."""

from lunco.explain.diagram import make_diagram
from lunco.explain.dot import as_dot
from lunco.explain.layout import lay_out
from lunco.explain.report import as_json, as_text
from lunco.explain.svg import as_svg
from lunco.explain.tracing import trace_after, trace_at

__all__ = ["as_dot", "as_json", "as_svg", "as_text", "lay_out", "make_diagram", "trace_after", "trace_at"]
