"""The functions and operators that Modelica has built in."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lunco.modelica.expression import INTEGER, REAL, TIME, ZERO, Expr, Num, Op, Ref, names_in, op
from lunco.modelica.front.operators import apply, join
from lunco.modelica.front.syntax import Call, Name
from lunco.modelica.front.values import (
    Array,
    Lacking,
    Problem,
    Text,
    Value,
    boolean,
    each,
    integer,
    leaves,
    map_leaves,
    number,
    scalar,
    shape_of,
    size_text,
    stack,
    tabulate,
    total,
)
from lunco.modelica.model import derivative, previous

if TYPE_CHECKING:
    from lunco.modelica.front.elaborate import Elaborator

#: By the number of their arguments.
ELEMENTARY = {
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "log", "log10"), 1),
    **dict.fromkeys(("abs", "sign", "sqrt", "floor", "ceil", "integer"), 1),
    **dict.fromkeys(("atan2", "div", "mod", "rem"), 2),
}
_LACKING = (
    *("delay", "spatialDistribution", "terminal", "previous", "hold", "interval", "firstTick", "noClock"),
    *("subSample", "superSample", "shiftSample", "backSample", "Clock", "transition", "initialState", "activeState"),
)


def is_builtin(name: str) -> bool:
    return name in (*ELEMENTARY, *_LACKING, "cardinality") or (name[:1] != "_" and hasattr(_Builtins, name))


def elementary(name: str, *arguments: Value) -> Value:
    if len(arguments) != ELEMENTARY[name]:
        raise Problem(f"{name} has the wrong number of arguments")
    result: Value = each(lambda *parts: op(name, *map(number, parts)), *arguments)
    return result


def call(name: str, written: Call, where: Elaborator) -> Value:
    if name in _LACKING:
        raise Lacking(f"`{name}`")
    if name == "cardinality":
        (connector,) = written.arguments
        variables = sorted(names_in(*leaves(where.value(connector)))) if isinstance(connector, Name) else []
        return Op("cardinality", (Ref(variables[0]),), INTEGER)
    arguments = [where.value(argument) for argument in written.arguments]
    named = {key: where.value(term) for key, term in written.named}
    if name in ELEMENTARY and not named:
        return elementary(name, *arguments)
    function: Callable[..., Value] = getattr(_Builtins(where), name, lambda: ZERO)
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        raise Problem(f"{name} does not take these arguments") from None
    return function(*arguments, **named)


def _array(value: Value, *ranks: int) -> Array:
    if not isinstance(value, np.ndarray) or (ranks and value.ndim not in ranks):
        raise Problem(f"this function cannot take {size_text(shape_of(value))}")
    return value


def _variable(value: Expr, function: str) -> Ref:
    if not isinstance(value, Ref) or value == TIME:
        raise Problem(f"{function} needs a variable")
    return value


class _Builtins:
    """One method for each, under its Modelica name."""

    def __init__(self, where: Elaborator) -> None:
        self._where, self._space = where, where.space

    def _is_fixed(self, name: str) -> bool:
        return name in self._space.variables and "parameter" in self._space.variables[name].prefixes

    def der(self, value: Value) -> Value:
        def one(expr: Expr) -> Expr:
            names = {name for name in names_in(number(expr)) if not self._is_fixed(name)}
            if not names or expr == TIME:
                return Num(float(bool(names)))
            if not isinstance(expr, Ref) or expr.name.startswith("der("):  # it becomes a state of its own
                expr = self._space.define("differentiated", expr, self._where.place)
            return Ref(derivative(expr.name))

        return map_leaves(one, value)

    def pre(self, value: Value) -> Value:
        def one(expr: Expr) -> Expr:
            if isinstance(expr, Num) or self._is_fixed((variable := _variable(expr, "pre")).name):
                return expr
            return Ref(previous(variable.name), expr.type)

        return map_leaves(one, value)

    def edge(self, value: Value) -> Value:
        return map_leaves(lambda now, was: op("and", boolean(now), op("not", was)), value, self.pre(value))

    def change(self, value: Value) -> Value:
        return map_leaves(lambda now, was: op("!=", now, was), value, self.pre(value))

    def initial(self) -> Value:
        return op("initial")

    def sample(self, start: Value, interval: Value | None = None) -> Value:
        if interval is None:
            raise Lacking("clocks")
        if not all(map(self._is_fixed, names_in(number(start), number(interval)))):
            raise Problem("sample needs parameters as its start and interval")
        return op("sample", number(start), number(interval))

    def noEvent(self, value: Value) -> Value:
        return map_leaves(lambda expr: op("noEvent", expr), value)

    def smooth(self, order: Value, value: Value) -> Value:
        return value

    def pure(self, value: Value) -> Value:
        return value

    def homotopy(self, actual: Value, simplified: Value) -> Value:
        return actual

    def semiLinear(self, x: Value, positive: Value, negative: Value) -> Any:
        def one(x: Expr, a: Expr, b: Expr) -> Expr:
            return op("*", x, op("if", op("noEvent", op(">=", number(x), ZERO)), number(a), number(b)))

        return each(one, x, positive, negative)

    def inStream(self, value: Value) -> Value:
        return map_leaves(lambda expr: Op("inStream", (_variable(expr, "inStream"),)), value)

    def actualStream(self, value: Value) -> Value:
        return map_leaves(lambda expr: Op("actualStream", (_variable(expr, "actualStream"),)), value)

    def Integer(self, value: Value) -> Value:
        return map_leaves(
            lambda expr: Num(expr.value, INTEGER) if isinstance(expr, Num) else Op("same", (expr,), INTEGER), value
        )

    def String(self, value: Value, *formats: Value, **options: Value) -> Value:
        return value if isinstance(value, Text) else Text((scalar(value),))

    def getInstanceName(self) -> Value:
        return Text((self._where.scope.node.prefix.rstrip("."),))

    def _extreme(self, name: str, values: Sequence[Value], empty: float) -> Value:
        items = list(_array(values[0]).flat) if len(values) == 1 else values
        return total(name, [scalar(item) for item in items], Num(empty))

    def min(self, first: Value, *others: Value) -> Value:
        return self._extreme("min", (first, *others), 1e60)

    def max(self, first: Value, *others: Value) -> Value:
        return self._extreme("max", (first, *others), -1e60)

    def sum(self, array: Value) -> Value:
        return total("+", [number(item) for item in _array(array).flat], integer(0))

    def product(self, array: Value) -> Value:
        return total("*", [number(item) for item in _array(array).flat], integer(1))

    def ndims(self, array: Value) -> Value:
        return integer(len(shape_of(array)))

    def size(self, array: Value, axis: Value | None = None) -> Value:
        sizes = [integer(size) for size in shape_of(array)]
        if axis is None:
            return stack(sizes)
        if not 1 <= (which := self._space.whole(axis)) <= len(sizes):
            raise Problem(f"{size_text(shape_of(array))} has no dimension {which}")
        return sizes[which - 1]

    def fill(self, value: Value, *sizes: Value) -> Any:
        shape = [self._space.whole(size) for size in sizes]
        if min(shape, default=-1) < 0:
            raise Problem("an array's size is missing or negative")
        return tabulate(shape, lambda _: value)

    def zeros(self, *sizes: Value) -> Any:
        return self.fill(integer(0), *sizes)

    def ones(self, *sizes: Value) -> Any:
        return self.fill(integer(1), *sizes)

    def identity(self, size: Value) -> Any:
        return self.diagonal(self.ones(size))

    def diagonal(self, vector: Value) -> Any:
        items = _array(vector, 1)
        return tabulate(items.shape * 2, lambda index: items[index[0]] if index[0] == index[1] else integer(0))

    def linspace(self, first: Value, last: Value, count: Value) -> Any:
        if (steps := self._space.whole(count) - 1) < 1:
            raise Problem("linspace needs two points or more")
        span = op("-", number(last), number(first))
        return tabulate([steps + 1], lambda index: op("+", number(first), op("*", span, Num(index[0] / steps, REAL))))

    def scalar(self, array: Value) -> Any:
        if _array(array).size != 1:
            raise Problem("scalar needs an array of one element")
        return _array(array).flat[0]

    def vector(self, array: Value) -> Value:
        if sum(size > 1 for size in shape_of(array)) > 1:
            raise Problem("vector needs an array with one long dimension at most")
        return np.asarray(array, object).ravel()

    def matrix(self, array: Value) -> Value:
        if any(size != 1 for size in shape_of(array)[2:]):
            raise Problem("matrix needs an array with two long dimensions at most")
        return np.asarray(array, object).reshape((*shape_of(array), 1, 1)[:2])

    def transpose(self, array: Value) -> Value:
        return _array(array, 2, 3, 4).swapaxes(0, 1)

    def symmetric(self, array: Value) -> Any:
        square = _array(array, 2)
        return tabulate((len(square),) * 2, lambda index: square[tuple(sorted(index))])

    def outerProduct(self, left: Value, right: Value) -> Value:
        return apply("*", [_array(left, 1)[:, np.newaxis], _array(right, 1)[np.newaxis]])

    def skew(self, vector: Value) -> Value:
        if shape_of(vector) != (3,):
            raise Problem("a vector of three is needed here")
        (x, y, z), zero = map(number, _array(vector)), integer(0)
        rows = [(zero, op("neg", z), y), (z, zero, op("neg", x)), (op("neg", y), x, zero)]
        return stack([stack(row) for row in rows])

    def cross(self, left: Value, right: Value) -> Value:
        return apply("*", [self.skew(left), _array(right, 1)])

    def cat(self, axis: Value, *arrays: Value) -> Value:
        return join([_array(array) for array in arrays], self._space.whole(axis) - 1)

    def array(self, *items: Value) -> Value:
        return stack(items)
