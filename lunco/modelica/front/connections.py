"""Connection sets: equal potentials, flows that sum to zero, and the mixing of streams."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from lunco.errors import Place
from lunco.modelica.expression import ZERO, Expr, Num, Op, Ref, op, rewrite
from lunco.modelica.front.elaborate import Elaborator
from lunco.modelica.front.scopes import Absent, Node
from lunco.modelica.front.space import Var
from lunco.modelica.front.syntax import Name
from lunco.modelica.front.values import Problem, at, flat, integer, shape_of, size_text, total
from lunco.modelica.model import Equation

#: A variable, and whether its connector is seen from outside: that is, from within its own model.
End = tuple[Var, bool]

_TRICKLE = Num(1e-12)  # stands for no flow, so that a mixture is defined when nothing flows
_KINDS = frozenset(("flow", "stream", "parameter", "constant"))


class Connections:
    def __init__(self) -> None:
        self._sets: dict[End, list[End]] = {}
        self._places: dict[End, Place] = {}
        self._counts: Counter[str] = Counter()
        self._variables: dict[str, Var] = {}

    def connect(self, first: Name, second: Name, where: Elaborator) -> None:
        found = [where.resolve(name) for name in (first, second)]
        if any(part is Absent for each in found for part in flat(each)):
            return
        outside = []
        for name, each in zip((first, second), found, strict=True):
            if not all("connector" in getattr(part, "prefixes", ()) for part in flat(each)):
                raise Problem(f"{name} is not a connector")
            head = flat(where.scope.find(name.parts[0][0]))
            outside.append(all("connector" in part.prefixes for part in head))
        for a, b in _matched(*found):
            if a.prefixes & _KINDS != b.prefixes & _KINDS or a.type != b.type:
                raise Problem(f"{a.name} and {b.name} are not of one kind, so they cannot be connected")
            self._counts.update((a.name, b.name))
            if not a.prefixes & {"parameter", "constant"}:
                self._unite((a, outside[0]), (b, outside[1]), where.place)

    def _unite(self, a: End, b: End, place: Place) -> None:
        small, large = sorted((self._sets.setdefault(end, [end]) for end in (b, a)), key=len)
        self._places |= {end: place for end in (a, b) if end not in self._places}
        if small is not large:
            large += small
            self._sets |= dict.fromkeys(small, large)

    def is_connected(self, variable: Var) -> bool:
        """Whether the model around its own has connected it."""
        return (variable, False) in self._sets

    def place_of(self, variable: Var) -> Place | None:
        """Where the model around its own has connected it."""
        return self._places.get((variable, False))

    def equations(self, variables: Iterable[Var]) -> Iterator[Equation]:
        self._variables = {variable.name: variable for variable in variables}
        for ends in {id(ends): ends for ends in self._sets.values()}.values():
            first, place = ends[0][0], self._places[ends[0]]
            if "flow" in first.prefixes:
                yield Equation(total("+", [_inflow(*end) for end in ends], ZERO), ZERO, place)
            elif "stream" in first.prefixes:
                yield from (Equation(_ref(end[0]), self._mixture(end), place) for end in ends if end[1])
            else:
                yield from (Equation(_ref(end[0]), _ref(first), self._places[end]) for end in ends[1:])
        for variable in self._variables.values():
            if "flow" in variable.prefixes and not self.is_connected(variable):
                yield Equation(_ref(variable), ZERO, variable.written.place)

    def resolve(self, expr: Expr) -> Expr:
        """The expression with `inStream`, `actualStream` and `cardinality` worked out."""

        def change(node: Expr) -> Expr:
            if not (isinstance(node, Op) and node.name in ("inStream", "actualStream", "cardinality")):
                return node
            assert isinstance(node.args[0], Ref)
            if node.name == "cardinality":
                return integer(self._counts[node.args[0].name])
            stream = self._variables[node.args[0].name]
            arriving = self._mixture((stream, False))
            if node.name == "inStream":
                return arriving
            return op("if", op("noEvent", op(">", _ref(self._flow(stream)), ZERO)), arriving, _ref(stream))

        return rewrite(expr, change)

    def _flow(self, stream: Var) -> Var:
        flows = [part for _, part in stream.owner.components() if isinstance(part, Var) and "flow" in part.prefixes]
        if "stream" not in stream.prefixes or len(flows) != 1:
            with at(stream.written.place):
                raise Problem(f"{stream.name} is not a stream variable in a connector with one flow")
        return flows[0]

    def _mixture(self, end: End) -> Expr:
        """What reaches a connector from the others of its set, each weighted by the flow that it delivers."""
        others = [other for other in self._sets.get(end, ()) if other != end]
        self._flow(end[0])
        values = [self._mixture((each, False)) if outside else _ref(each) for each, outside in others]
        if len(values) < 2:
            return values[0] if values else _ref(end[0])
        weights = [op("max", op("neg", _inflow(self._flow(each), outside)), _TRICKLE) for each, outside in others]
        carried = [op("*", weight, value) for weight, value in zip(weights, values, strict=True)]
        return op("/", total("+", carried, ZERO), total("+", weights, ZERO))


def _ref(variable: Var) -> Ref:
    return Ref(variable.name, variable.type)


def _inflow(flow: Var, outside: bool) -> Expr:
    """What leaves the connection through this connector."""
    return op("neg", _ref(flow)) if outside else _ref(flow)


def _matched(a: Any, b: Any) -> Iterator[tuple[Var, Var]]:
    if shape_of(a) != shape_of(b):
        raise Problem(f"{size_text(shape_of(a))} cannot be connected to {size_text(shape_of(b))}")
    for first, second in zip(flat(a), flat(b), strict=True):
        if isinstance(first, Var) and isinstance(second, Var):
            yield first, second
            continue
        parts = [dict(each.components()) if isinstance(each, Node) else {} for each in (first, second)]
        if parts[0].keys() != parts[1].keys():
            raise Problem(
                f"these connectors differ: one has {', '.join(parts[0])}, and the other {', '.join(parts[1])}"
            )
        for key in parts[0]:
            yield from _matched(parts[0][key], parts[1][key])
