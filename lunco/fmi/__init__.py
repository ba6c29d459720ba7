"""Hosts the FMUs that program prims name."""

from lunco.fmi.program import Program
from lunco.fmi.read import UnbuiltProgram, read_programs

__all__ = ["Program", "UnbuiltProgram", "read_programs"]
