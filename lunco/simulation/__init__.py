"""Assembles a stage's participants and wires into the object that users hold."""

from lunco.simulation.requirements import Requirement
from lunco.simulation.simulation import Simulation, open
from lunco.simulation.twin import Twin, assemble

__all__ = ["Requirement", "Simulation", "Twin", "assemble", "open"]
