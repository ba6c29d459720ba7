"""Assembles a stage's participants and wires into the object that users hold."""

from lunco.simulation.participants.requirements import Requirement
from lunco.simulation.recordings.recording import Recording, read_recording, select
from lunco.simulation.simulation import Simulation, open
from lunco.simulation.twin import Twin, assemble

__all__ = ["Recording", "Requirement", "Simulation", "Twin", "assemble", "open", "read_recording", "select"]
