"""Ports, wires, the schedule and the tick. This package knows neither USD nor the GPU."""

from lunco.graph.connection import SimConnection
from lunco.graph.conversion import Conversion
from lunco.graph.engine import Engine, Snapshot
from lunco.graph.events import Event
from lunco.graph.participant import Alarm, Participant
from lunco.graph.ports import Port, PortLayout, PortRegistry, PortSpec, Role
from lunco.graph.routines import Stimulus
from lunco.graph.schedule import Loop, Schedule, make_schedule
from lunco.graph.tape import INCLUDE, Errand, Frame, Routine

__all__ = [
    "INCLUDE",
    "Alarm",
    "Conversion",
    "Engine",
    "Errand",
    "Event",
    "Frame",
    "Loop",
    "Participant",
    "Port",
    "PortLayout",
    "PortRegistry",
    "PortSpec",
    "Role",
    "Routine",
    "Schedule",
    "SimConnection",
    "Snapshot",
    "Stimulus",
    "make_schedule",
]
