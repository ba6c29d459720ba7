"""Why a port has its value, as a tree of plain data."""

from __future__ import annotations

import enum
from dataclasses import dataclass


class Origin(enum.StrEnum):
    """What gives a port its value."""

    WIRE = "wire"
    #: A wire within a network, which is solved with it.
    EQUATION = "equation"
    #: An output that follows the inputs below it, on the same tick.
    COMPUTED = "computed"
    #: An output that follows the inputs below it, but a step late.
    LATE = "late"
    #: An output that follows no input directly: it comes from a solver's state, the time and parameters.
    STATE = "state"
    CONSTANT = "constant"
    DEFAULT = "default"
    STIMULUS = "stimulus"
    HELD = "held"
    #: A vector whose numbers have different origins, each of which is below it.
    PARTS = "parts"
    #: Not followed: it is explained earlier in the tree.
    REPEAT = "repeat"
    #: Not followed: it is a cause of itself, on this tick or through a delay.
    CYCLE = "cycle"
    #: Not followed: the tree is too deep.
    CUT = "cut"


@dataclass(frozen=True)
class Opinion:
    """Where something that bears on a value is authored."""

    #: Such as `wire`, `factor` or `value`.
    what: str
    layer: str
    #: Known only in a `.usda` file.
    line: int | None
    #: The selections that bring it in, each as `set=choice`.
    variants: tuple[str, ...]


@dataclass(frozen=True)
class Term:
    """What one source gives to a wire: `value × factor + offset`, which converts its unit."""

    value: tuple[float | str, ...]
    factor: tuple[float, ...]
    offset: tuple[float, ...]


@dataclass(frozen=True)
class Arithmetic:
    """`sum(terms) × factor + offset`. There is a term for each cause."""

    terms: tuple[Term, ...]
    factor: tuple[float, ...]
    offset: tuple[float, ...]
    #: The causes are those of the tick before.
    delayed: bool


@dataclass(frozen=True)
class Step:
    """One port at one tick."""

    address: str
    tick: int
    #: A string is in quotes, and a binary in hexadecimal.
    value: tuple[float | str, ...]
    unit: str
    origin: Origin
    #: The origin in words.
    summary: str
    notes: tuple[str, ...] = ()
    opinions: tuple[Opinion, ...] = ()
    arithmetic: Arithmetic | None = None
    #: Whether it is solved for in an algebraic loop.
    looped: bool = False
    causes: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Selection:
    """A variant set on a prim of the trace, or on an ancestor of one."""

    prim: str
    name: str
    #: Empty if none is selected.
    choice: str
    others: tuple[str, ...]


@dataclass(frozen=True)
class Trace:
    time: float
    dt: float
    root: Step
    selections: tuple[Selection, ...]
