"""The colours and strokes that the SVG and DOT pictures share."""

from __future__ import annotations

from typing import NamedTuple

from lunco.explain.diagram import Arrow, Kind

INK, FAINT, LABEL = "#1c2430", "#4d5866", "#8a4b00"

FILLS = {
    Kind.RIGID: "#b9d7f5",
    Kind.PROGRAM: "#bfe5c0",
    Kind.NETWORK: "#a9e3dd",
    Kind.OTHER: "#f5c6d6",
    Kind.REQUIREMENT: "#dccdf2",
    Kind.VISUAL: "#fbdca3",
    Kind.RELAY: "#e2e5e9",
}


class Pen(NamedTuple):
    meaning: str
    colour: str
    width: float
    #: As SVG and DOT give it.
    dashes: str
    style: str


WIRE = Pen("wire", "#566273", 1.2, "none", "solid")
DELAYED = Pen("delayed by a tick", "#1d5fd1", 1.6, "7 4", "dashed")
LOOPED = Pen("algebraic loop", "#d1242f", 2.4, "none", "solid")
JOIN = Pen("joined connectors", "#0b8a7d", 1.8, "2 3", "dotted")
PENS = (WIRE, JOIN, DELAYED, LOOPED)


def pen_for(arrow: Arrow) -> Pen:
    return JOIN if arrow.physical else DELAYED if arrow.delayed else LOOPED if arrow.looped else WIRE


def printable(text: str) -> str:
    """With a stand-in for each control character, which neither XML nor DOT can carry."""
    return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in text)
