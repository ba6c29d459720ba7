"""Writes a system as the C that `runtime/model.h` describes."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from string import Template

from lunco.modelica.ccode import Writer, number, string
from lunco.modelica.expression import BOOLEAN, REAL, TRUE, ZERO, Ref
from lunco.modelica.model import Assign, Function, If, Statement, derivative, previous
from lunco.modelica.sort import Loop, Step
from lunco.modelica.system import System

_TEMPLATES = Path(__file__).with_name("templates")


def _fill(template: str, **parts: object) -> str:
    texts = {key: "\n".join(part) if isinstance(part, list | Iterator) else part for key, part in parts.items()}
    return Template((_TEMPLATES / f"{template}.c.in").read_text()).substitute(texts)


def _numbering(first: Iterable[str]) -> dict[str, int]:
    """Numbers the given names, and any others as they are asked for."""
    index: dict[str, int] = defaultdict(itertools.count().__next__)
    for name in first:
        index[name]
    return index


def _guess(name: str) -> str:
    """Where a loop keeps its last solution, from which the next search starts."""
    return f"guess({name})"


def emit_c(system: System, token: str) -> str:
    public, model = system.public, system.model
    index = _numbering(public)
    writer = Writer(
        index.__getitem__, {hold for step in system.running if isinstance(step, Loop) for hold in step.holds}
    )
    loops: list[str] = []

    def nominal(name: str) -> str:
        variable = system.variables.get(name)
        return number(abs((variable and system.constant(variable.nominal, default=True)) or 1.0))

    def steps(sequence: Iterable[Step], *, first: bool) -> Iterator[str]:
        for step in sequence:
            if isinstance(step, Assign):
                yield from writer.statements([step])
                continue
            if first:
                seeds = {_guess(name): name for name in step.torn} | {each.name: each.name for each in step.switches}
                yield from writer.statements(Assign(to, system.starts.get(name, ZERO)) for to, name in seeds.items())
            yield f"    solve(v, e, &loop{len(loops)});"
            loops.append(loop(step))

    def loop(step: Loop) -> str:
        shown = sorted(step.names, key=lambda name: ("#" in name, name not in step.torn))
        return _fill(
            "loop",
            number=len(loops),
            inner=writer.statements(step.inner),
            residuals=[f"    r[{n}] = {writer.expression(each)};" for n, each in enumerate(step.residuals)],
            switches=[
                f"    assign(e, &v[{index[each.name]}], {writer.expression(each.value)});" for each in step.switches
            ],
            torn="".join(f"{{{index[name]}, {index[_guess(name)]}, {nominal(name)}}}, " for name in step.torn),
            size=len(step.torn),
            linear=int(step.linear),
            name=string(f"{Path(step.place.file).name}:{step.place.line}: the equations for {', '.join(shown[:6])}"),
        )

    def row(name: str) -> str:
        variable = system.variables.get(name)
        access = variable.kind.upper() if variable and name in system.settable else "COMPUTED"
        kind = "REAL" if not variable or variable.type == REAL else "BOOLEAN" if variable.type == BOOLEAN else "INTEGER"
        return f"    {{{string(name)}, {kind}, {access}, {number(system.settable.get(name, 0.0))}}},"

    torn = [name for step in system.running if isinstance(step, Loop) for name in step.torn]
    seeds = writer.statements(Assign(_guess(name), Ref(name)) for name in torn)
    asserted = [each for each in model.assertions if each.condition != TRUE]
    # All new values of states are worked out before any is stored.
    resets: list[Statement] = [
        If(r.condition, (Assign(f"reinit#{n}", r.value),), ()) for n, r in enumerate(model.reinits)
    ]
    stores = [
        f"    if ({writer.expression(r.condition)}) assign(e, &v[{index[r.state]}], v[{index[f'reinit#{n}']}]);"
        for n, r in enumerate(model.reinits)
    ]
    parts = {
        "variables": [row(name) for name in public],
        "states": [f"    {{{index[name]}, {index[derivative(name)]}, {nominal(name)}}}," for name in system.states],
        "memories": [
            f"    {{{index[name]}, {index[previous(name)]}, {int(not system.variables[name].continuous)}}},"
            for name in system.remembered
        ],
        "samples": [f"    {{{', '.join(str(index[name]) for name in astuple(each))}}}," for each in system.samples],
        "initial": [*steps(system.initial, first=True), *seeds],
        "initial_checks": list(writer.statements(system.initial_assertions)),
        "running": list(steps(system.running, first=False)),
        "actions": [*writer.statements([*(each for each in asserted if each.at_event), *resets]), *stores],
        "checks": list(writer.statements(each for each in asserted if not each.at_event)),
    }
    functions: dict[str, str] = {}
    for name in writer.called:
        if name not in functions:
            functions[name] = _function(name, model.functions[name], writer.called)
    return _fill(
        "model",
        **parts,
        declarations=[f"static double {name}(Context *e, int output, const double *inputs);" for name in functions],
        functions=list(functions.values()),
        loops=loops,
        token=string(token),
        counts=", ".join(
            map(
                str,
                (
                    len(public),
                    len(index),
                    len(system.states),
                    system.holds,
                    len(system.remembered),
                    len(system.samples),
                ),
            )
        ),
        memoryless=int(not (system.states or system.remembered or system.samples or asserted)),
    )


def _function(name: str, function: Function, called: list[str]) -> str:
    index = _numbering(function.inputs)
    writer = Writer(index.__getitem__)
    body, outputs = (
        list(writer.statements(function.body)),
        "".join(f"{writer.expression(each)}, " for each in function.outputs),
    )
    called += writer.called
    return _fill("function", name=name, size=len(index) + 1, n_inputs=len(function.inputs), body=body, outputs=outputs)
