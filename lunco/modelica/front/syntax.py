"""Modelica as it is written. Annotations are dropped."""

from __future__ import annotations

from dataclasses import dataclass, field

from lunco.errors import Place


@dataclass(frozen=True)
class Literal:
    value: bool | int | float | str


@dataclass(frozen=True)
class Name:
    """`a.b[1].c`: identifiers with their subscripts. One that starts with a dot has an empty first identifier."""

    parts: tuple[tuple[str, tuple[Term, ...]], ...]

    def __str__(self) -> str:
        return ".".join(identifier for identifier, _ in self.parts)


@dataclass(frozen=True)
class Call:
    name: Name
    arguments: tuple[Term, ...]
    named: tuple[tuple[str, Term], ...] = ()


@dataclass(frozen=True)
class Operation:
    """An operator with its operands. Besides the unary and binary ones there are:

    `if` (condition, value, value), `range` (first, step, last), `{}` (items), `[;]` and `[,]` (items to join),
    `()` (the targets of a call's outputs), `index` (value, subscripts), and `:`, `end` and `skip`, with none.
    """

    operator: str
    operands: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Comprehension:
    item: Term
    iterators: tuple[tuple[str, Term], ...]


Term = Literal | Name | Call | Operation | Comprehension

COLON = Operation(":")


def name(text: str) -> Name:
    return Name(tuple((identifier, ()) for identifier in text.split(".")))


@dataclass(frozen=True)
class Simple:
    """An equation or statement of one line: `=`, `:=`, `connect`, `call`, `break` or `return`."""

    kind: str
    terms: tuple[Term, ...]
    place: Place


@dataclass(frozen=True)
class Branching:
    """`if`, `when` or `while`. An `else` is a branch whose condition is true."""

    kind: str
    branches: tuple[tuple[Term, tuple[Clause, ...]], ...]
    place: Place


@dataclass(frozen=True)
class For:
    variable: str
    values: Term
    body: tuple[Clause, ...]
    place: Place


Clause = Simple | Branching | For


@dataclass
class Modification:
    place: Place = field(compare=False)
    value: Term | None = None
    arguments: dict[str, Modification] = field(default_factory=dict)
    #: Of `each` and `final`.
    prefixes: frozenset[str] = frozenset()
    redeclared: Component | Class | None = None


@dataclass(frozen=True, eq=False)
class Component:
    name: str
    type: Name
    modification: Modification
    place: Place
    dimensions: tuple[Term, ...] = ()
    #: Keywords such as `parameter`, `flow` and `outer`, and `evaluate` for that annotation.
    prefixes: frozenset[str] = frozenset()
    condition: Term | None = None
    description: str = ""
    constraint: Modification | None = None

    def is_like(self, other: Component) -> bool:
        """Whether the two declarations say the same, so that a class may inherit both."""
        first, second = (
            (c.type.parts[-1], c.modification, c.dimensions, c.prefixes - {"public"}) for c in (self, other)
        )
        return first == second


@dataclass(frozen=True)
class Extends:
    base: Name
    modification: Modification


@dataclass(eq=False)
class Class:
    name: str
    #: model, block, class, record, connector, type, package or function.
    kind: str
    place: Place
    prefixes: frozenset[str] = frozenset()
    elements: dict[str, Component | Class] = field(default_factory=dict)
    extends: list[Extends] = field(default_factory=list)
    #: By the name that each brings in. Those with `.*` are under "".
    imports: list[tuple[str, Name]] = field(default_factory=list)
    #: "equation", "algorithm", "initial equation" or "initial algorithm", with its clauses.
    sections: list[tuple[str, tuple[Clause, ...]]] = field(default_factory=list)
    #: Whether it is written `A = B(...)`. It then has one `extends`, and may add dimensions.
    short: bool = False
    dimensions: tuple[Term, ...] = ()
    literals: tuple[str, ...] | None = None
    #: The call that an `external` function makes.
    external: Call | None = None
    #: A feature of it that lunco lacks. That matters only if the class is used.
    unsupported: str = ""
    constraint: Modification | None = None
