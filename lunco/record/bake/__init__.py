"""Bakes a run into a USD layer of time samples, which plays without lunco."""

from lunco.record.bake.run import bake, unbaked

__all__ = ["bake", "unbaked"]
