"""Brings textures back into the port graph: the value at a prim, and totals."""

from lunco.fields.probes.gauge import Courier, Gauge
from lunco.fields.probes.probe import Probe
from lunco.fields.probes.read import read_gauges

__all__ = ["Courier", "Gauge", "Probe", "read_gauges"]
