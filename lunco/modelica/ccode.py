"""Expressions and statements as C. Variables appear only as indices, and text only as escaped literals."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Iterator

from lunco.modelica.expression import BOOLEAN, INEQUALITIES, Expr, Num, Op, Ref
from lunco.modelica.model import Assertion, Assign, If, Jump, Statement, While

_CALLS = {"abs": "fabs", "min": "lesser", "max": "greater", "and": "both", "or": "either", "same": "", "noEvent": ""}
_CALLS |= {"integer": "floor", "div": "quotient", "mod": "modulo", "rem": "rest", "edge": "rises"}
_HELD = dict(zip(INEQUALITIES, ("BELOW", "AT_MOST", "ABOVE", "AT_LEAST"), strict=True))
_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _.,:()[]-%")


def number(value: float) -> str:
    text = "NAN" if math.isnan(value) else "INFINITY" if math.isinf(value) else repr(abs(float(value)))
    return f"(-{text})" if value < 0 else text


def string(text: str) -> str:
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in text.encode()) + '"'


class Writer:
    """Writes code in which `v` holds the variables and `e` is the Context."""

    def __init__(self, index: Callable[[str], int], sticky: Collection[Expr] = ()) -> None:
        """`sticky` are the holds on the variables of a loop that they are part of."""
        self._index, self._sticky = index, sticky
        #: The functions that the code so far calls.
        self.called: list[str] = []

    def expression(self, expr: Expr) -> str:
        if isinstance(expr, Num):
            return number(expr.value)
        if isinstance(expr, Ref):
            return f"v[{self._index(expr.name)}]"
        if expr.name == "hold":
            which, live = expr.args
            assert isinstance(which, Num) and isinstance(live, Op)
            call, kind = ("relation", _HELD[live.name]) if live.name in _HELD else ("stair", live.name.upper())
            call = "sticky_relation" if call == "relation" and expr in self._sticky else call
            return f"{call}(e, {int(which.value)}, {kind}, {', '.join(map(self.expression, live.args))})"
        name, args = expr.name, [self.expression(arg) for arg in expr.args]
        if name == "if":
            return "({} ? {} : {})".format(*args)
        if name in ("neg", "not"):
            return f"(0.0 - {args[0]})" if name == "neg" else f"(double)!{args[0]}"
        if name in ("+", "-", "*", "/"):
            return f"({args[0]} {name} {args[1]})"
        if name in (*INEQUALITIES, "==", "!="):
            return f"(double)({args[0]} {name} {args[1]})"
        if name == "select":
            return f"pick(e, {args[0]}, {len(args) - 1}, (const double[]){{{', '.join(args[1:])}}})"
        function, colon, output = name.partition(":")
        if colon:
            self.called.append(function)
            return f"{function}(e, {output}, (const double[]){{{', '.join(args) or 0}}})"
        return f"{_CALLS.get(name, name)}({', '.join(args)})"

    def statements(self, body: Iterable[Statement], depth: int = 1) -> Iterator[str]:
        indent = "    " * depth
        for statement in body:
            match statement:
                case Assign(name, value):
                    yield f"{indent}v[{self._index(name)}] = {self.expression(value)};"
                case If(condition, yes, no):
                    yield f"{indent}if ({self.expression(condition)}) {{"
                    yield from self.statements(yes, depth + 1)
                    yield from (f"{indent}}} else {{", *self.statements(no, depth + 1)) if no else ()
                    yield f"{indent}}}"
                case While(condition, inner):
                    yield f"{indent}while (may_go_on(e) && {self.expression(condition)}) {{"
                    yield from self.statements(inner, depth + 1)
                    yield f"{indent}}}"
                case Jump(kind):
                    yield indent + ("break;" if kind == "break" else "goto done;")
                case Assertion(condition, message, level):
                    arguments = ", ".join([level.upper(), *self._message(message)])
                    yield f"{indent}if (!{self.expression(condition)}) report(e, ON_{arguments});"

    def _message(self, parts: Iterable[str | Expr]) -> list[str]:
        """A printf format and its arguments."""
        pattern, arguments = "", []
        for part in parts:
            if isinstance(part, str):
                pattern += part.replace("%", "%%").replace("\0", " ")
            else:
                pattern += "%s" if part.type == BOOLEAN else "%.6g"
                arguments.append(self.expression(part) + (' ? "true" : "false"' if part.type == BOOLEAN else ""))
        return [string(pattern), *arguments]
