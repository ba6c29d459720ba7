"""Writes a system as C. Variables appear only as indices, and text only as escaped string literals."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from string import Template

from lunco.modelica.expression import Expr, Num, Op, Ref
from lunco.modelica.sort import Assignment
from lunco.modelica.system import System

_INFIX = {**{name: name for name in ("+", "-", "*", "/")}}
_LOGIC = {**{name: name for name in ("<", "<=", ">", ">=", "==", "!=")}}
_CALLS = {"abs": "fabs", "min": "lesser", "max": "greater", "and": "both", "or": "either"}


def emit_c(system: System, token: str) -> str:
    index = {name: number for number, name in enumerate(system.names)}
    variables = {variable.name: variable for variable in system.model.variables}

    def c(expr: Expr) -> str:
        match expr:
            case Num(value):
                return _number(value)
            case Ref(name):
                return f"v[{index[name]}]"
            case Op("if", (condition, yes, no)):
                return f"({c(condition)} ? {c(yes)} : {c(no)})"
            case Op("neg", (operand,)):
                return f"(0.0 - {c(operand)})"
            case Op("not", (operand,)):
                return f"(double)!{c(operand)}"
            case Op("hold", (Num(number), live)):
                return f"hold(e, {int(number)}, {c(live)})"
            case Op(name, (left, right)) if name in _INFIX:
                return f"({c(left)} {name} {c(right)})"
            case Op(name, (left, right)) if name in _LOGIC:
                return f"(double)({c(left)} {name} {c(right)})"
        assert isinstance(expr, Op)
        return f"{_CALLS.get(expr.name, expr.name)}({', '.join(map(c, expr.args))})"

    def body(assignments: Iterable[Assignment]) -> str:
        return "\n".join(f"    v[{index[a.name]}] = {c(a.value)};" for a in assignments)

    def row(name: str) -> str:
        variable = variables.get(name)
        access = "COMPUTED"
        if variable and name in system.settable:
            access = variable.kind.upper()
        kind = variable.type.upper() if variable else "REAL"
        return f"    {{{_string(name)}, {kind}, {access}, {_number(system.settable.get(name, 0.0))}}},"

    def state(name: str) -> str:
        nominal = abs(system.constant(variables[name].nominal) or 1.0)
        return f"    {{{index[name]}, {index[f'der({name})']}, {_number(nominal)}}},"

    checks = (
        f"    if (!{c(a.condition)}) return {_string(f'{Path(a.place.file).name}:{a.place.line}: {a.message}')};"
        for a in system.model.assertions
    )
    return Template(Path(__file__).with_name("model.c.in").read_text()).substitute(
        token=_string(token),
        variables="\n".join(map(row, system.names)),
        states="\n".join(map(state, system.states)),
        n_values=len(system.names),
        n_states=len(system.states),
        n_holds=system.holds,
        initial=body(system.initial),
        continuous=body(system.continuous),
        checks="\n".join(checks),
    )


def _number(value: float) -> str:
    if math.isinf(value):
        return "INFINITY" if value > 0 else "(-INFINITY)"
    return repr(float(value)) if value >= 0 else f"({value!r})"


def _string(text: str) -> str:
    plain = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _.,:()[]-"
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'
