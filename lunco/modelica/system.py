"""Turns a model into two runnable sequences, one for time 0 and one for afterwards."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from lunco.errors import Place, refusal
from lunco.modelica.evaluate import Undefined, evaluate
from lunco.modelica.events import Sample, after_start, at_start, mark_events
from lunco.modelica.expression import REAL, TRUE, ZERO, Expr, Op, Ref, names_in, op
from lunco.modelica.matching import match, mismatch, solvable
from lunco.modelica.model import (
    FIXED,
    Assertion,
    Equation,
    Model,
    Variable,
    derivative,
    expressions_in,
    previous,
    unsupported,
)
from lunco.modelica.sort import Loop, Step, sort


@dataclass(frozen=True)
class System:
    """A sorted model."""

    #: As it is after time 0.
    model: Model
    variables: Mapping[str, Variable]
    states: tuple[str, ...]
    #: The variables whose `pre` is used.
    remembered: tuple[str, ...]
    #: The starting values of what a host may set: free parameters and inputs.
    settable: Mapping[str, float]
    #: Start values, also those of a variable's aliases.
    starts: Mapping[str, Expr]
    initial: tuple[Step, ...]
    initial_assertions: tuple[Assertion, ...]
    running: tuple[Step, ...]
    holds: int
    samples: tuple[Sample, ...]

    @property
    def public(self) -> list[str]:
        """What a host can read. A name's position is its value reference."""
        names = ["time", *self.variables, *map(derivative, self.states)]
        states = {name for state in self.states for name in (state, derivative(state))}
        return [*(name for name in names if "#" not in name or name in states), *self.indicators]

    @property
    def indicators(self) -> list[str]:
        return [f"indicator#{number + 1}" for number in range(self.holds)]

    def constant(self, expr: Expr | None, *, default: bool = False) -> float | None:
        """The value of an attribute if no host can change it or, with `default`, if no host does."""
        return expr and _value(expr, self.variables, self.model, () if default else self.settable)  # type: ignore[return-value]


def build_system(model: Model) -> System:
    model, holds, samples = mark_events(model)
    variables = {variable.name: variable for variable in model.variables}
    varying = [v.name for v in model.variables if v.kind in ("local", "output", "hidden")]
    starting, running = at_start(model), after_start(model)
    used, used_at_start = _used(running), _used(starting, starting.initial_equations)
    states = [name for name in varying if derivative(name) in used]
    remembered = [name for name in variables if previous(name) in used or previous(name) in used_at_start]
    _check_uses(running, variables, set(states))
    discrete = {
        n for name, v in variables.items() if not v.continuous and v.kind not in FIXED for n in (name, previous(name))
    }
    discrete |= {name for name, v in variables.items() if v.type != REAL}
    starts = _share_starts(model)

    # A variable of an initial algorithm has no equation afterwards.
    later = [name for name in varying if "#" not in name or name in used or derivative(name) in used]
    unknowns = [derivative(name) if derivative(name) in used else name for name in later]
    givers = _givers(running.equations, (), unknowns, discrete, states, model.place, initial=False)

    settable = _settable(model, variables)
    computed = [name for name, v in variables.items() if v.kind in FIXED and name not in settable]
    memories = [name for name in remembered if name in discrete and variables[name].kind != "input"]
    present = set(remembered).difference(memories)

    def equal(name: str, value: Expr, source: str) -> Equation:
        return Equation(Ref(name, variables[source].type), value, variables[source].place)

    def starting_value(name: str) -> Equation:
        """The start value of a discrete variable is that of its `pre`."""
        return equal(
            previous(name) if name in memories else name,
            starts.get(name) or replace(ZERO, type=variables[name].type),
            name,
        )

    given = [equal(n, _bound(variables[n]), n) for n in computed if variables[n].fixed or variables[n].binding]
    given += (starting_value(n) for n in varying if variables[n].fixed and (n in memories or n not in discrete))
    given += (equal(previous(name), Ref(name, variables[name].type), name) for name in remembered if name in present)
    # Where the model says nothing, states and memories begin at their start values. A state that stands for
    # `der(expression)` has none, so the variables in that expression come before it.
    within = [
        n
        for e in model.equations
        if isinstance(e.left, Ref) and "#" in e.left.name and e.left.name in states
        for n in sorted(e.names)
    ]
    optional = [*(name for name in (*states, *within) if "#" not in name and name in varying), *states, *memories]
    fallbacks = [starting_value(name) for name in dict.fromkeys(optional) if not variables[name].fixed]
    first_givers = _givers(
        [replace(e, gives="") for e in (*starting.equations, *starting.initial_equations, *given)],
        fallbacks,
        [*computed, *varying, *map(derivative, states), *map(previous, remembered)],
        discrete,
        states,
        model.place,
        initial=True,
    )
    initial = tuple(sort(first_givers, discrete, starts, set(computed)))
    for step in initial:
        if isinstance(step, Loop) and all(name in computed and variables[name].fixed for name in step.names):
            raise refusal(
                f"the parameters {', '.join(step.names)} are defined by each other", "Give one a value.", step.place
            )
    return System(
        running,
        variables,
        tuple(states),
        tuple(remembered),
        settable,
        starts,
        initial,
        tuple(each for each in starting.assertions if each.at_event and each.condition != TRUE),
        tuple(sort(givers, discrete, starts, ())),
        holds,
        tuple(samples),
    )


def _used(model: Model, more: Iterable[Equation] = ()) -> set[str]:
    sides = (side for equation in (*model.equations, *more) for side in (equation.left, equation.right))
    resets = (expr for reinit in model.reinits for expr in (reinit.condition, reinit.value))
    return names_in(*sides, *resets, *expressions_in(model.assertions))


def _check_uses(model: Model, variables: Mapping[str, Variable], states: Collection[str]) -> None:
    for reinit in model.reinits:
        if reinit.state not in states:
            raise refusal(
                f"reinit needs a state, and {reinit.state} is none", "Reset a variable under der().", reinit.place
            )
    for variable in variables.values():
        if variable.kind in FIXED or variable.kind == "input":
            for name in sorted(names_in(_bound(variable))):
                if name not in variables or variables[name].kind not in FIXED:
                    if variable.kind == "input":
                        raise unsupported(variable.place, f"an input default that varies ({variable.name})")
                    raise refusal(
                        f"the {variable.kind} {variable.name} depends on {name}, which varies",
                        "Make it a variable.",
                        variable.place,
                    )
    for equation in (*model.equations, *model.initial_equations):
        for name in sorted(equation.names):
            inner = variables.get(name[4:-1])
            if inner and name.startswith("der(") and not (inner.name in states and inner.continuous):
                raise unsupported(equation.place, f"{name}, the derivative of an input or of what is not a state")
            if (
                inner
                and name.startswith("pre(")
                and inner.continuous
                and not equation.gives
                and "#" not in str(equation.left)
            ):
                raise unsupported(equation.place, f"{name} of a continuous variable outside a `when`")


def _givers(
    equations: Sequence[Equation],
    fallbacks: Sequence[Equation],
    unknowns: Sequence[str],
    discrete: Collection[str],
    states: Collection[str],
    place: Place,
    *,
    initial: bool,
) -> dict[str, Equation]:
    """The equation of each unknown. `fallbacks` serve only unknowns that would be left without one."""
    everything, wanted = [*equations, *fallbacks], set(unknowns)
    candidates = [
        # The variable on the left is tried first, which keeps most equations as they were written.
        sorted(({e.gives} if e.gives else solvable(e, discrete)) & wanted, key=lambda name: (Ref(name) != e.left, name))
        for e in everything
    ]
    giver = match(candidates)
    if error := mismatch(equations, candidates, unknowns, giver, states, place, initial=initial):
        raise error
    return {name: everything[giver[name]] for name in unknowns}


def _share_starts(model: Model) -> dict[str, Expr]:
    """A variable with no start value takes that of one which it equals, as `port.T = T`."""
    starts = {v.name: v.start for v in model.variables if v.start and v.kind not in FIXED}
    aliases: dict[str, list[tuple[str, bool]]] = {}
    for equation in model.equations:
        sides = [
            (side.args[0], True) if isinstance(side, Op) and side.name == "neg" else (side, False)
            for side in (equation.left, equation.right)
        ]
        (a, a_negated), (b, b_negated) = sides
        if isinstance(a, Ref) and isinstance(b, Ref):
            aliases.setdefault(a.name, []).append((b.name, a_negated != b_negated))
            aliases.setdefault(b.name, []).append((a.name, a_negated != b_negated))
    pending = list(starts)
    for name in pending:
        for other, negated in aliases.get(name, ()):
            if other not in starts:
                starts[other] = op("neg", starts[name]) if negated else starts[name]
                pending.append(other)
    return starts


def _bound(variable: Variable) -> Expr:
    return variable.binding or variable.start or replace(ZERO, type=variable.type)


def _settable(model: Model, variables: Mapping[str, Variable]) -> dict[str, float]:
    """Inputs, and the parameters that no other parameter gives and no input's default has used up."""
    found: dict[str, float] = {}
    used: set[str] = set()
    for variable in model.variables:
        if variable.kind == "input":
            if (default := _value(_bound(variable), variables, model, (), used)) is None:
                raise unsupported(variable.place, f"an input default with no value before the run ({variable.name})")
            found[variable.name] = default
    parameters = {v.name for v in model.variables if v.kind == "parameter"}
    for name, variable in variables.items():
        free = name in parameters and variable.fixed and not variable.structural and name not in used
        if free and (value := _value(_bound(variable), variables, model, parameters)) is not None:
            found[name] = value
    return found


def _value(
    expr: Expr, variables: Mapping[str, Variable], model: Model, barred: Collection[str], used: set[str] | None = None
) -> float | None:
    """The value of an expression of constants and parameters, none of them `barred`."""

    def lookup(name: str) -> float:
        variable = variables.get(name)
        if not variable or name in barred or variable.kind not in FIXED or not variable.fixed:
            raise Undefined(name)
        if used is not None:
            used.add(name)
        return evaluate(_bound(variable), lookup, model.functions)

    try:
        return evaluate(expr, lookup, model.functions)
    except Undefined:
        return None
