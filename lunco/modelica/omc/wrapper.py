"""Writes the model that `omc` translates: the user's, with the stage's values and its inputs' defaults.

OpenModelica drops the default of an input, but keeps its `start`. So each default is evaluated and given as that.
"""

from __future__ import annotations

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lunco.errors import Diagnostic, Place, refusal
from lunco.modelica.omc.flat import NAME, Variable, flatten
from lunco.modelica.omc.tool import WRAPPER, Omc
from lunco.modelica.request import Link, Network

_SUBSCRIPT = re.compile(r"\[([^\]]*)\]")
_HIDDEN_INPUT = "will not be accessible as an input"


@dataclass(frozen=True)
class Wrapper:
    text: str
    warnings: Sequence[Diagnostic]
    #: In a network: the name of each component for its name in `text`, and the variable that each input gives.
    components: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)


class _Survey:
    """One class, flattened with the values that are to be compiled into it."""

    def __init__(self, omc: Omc, name: str, values: Mapping[str, float]) -> None:
        self._omc, self.name = omc, name
        #: The expression of each parameter that is compiled in.
        self.fixed: dict[str, str] = {}
        while True:  # scalars come first, since they may size arrays, and either may bring in components
            self.variables, entry = flatten(omc, self.extended())
            waiting = [each for each in values if each in self.variables and each not in self.fixed]
            if not waiting:
                break
            self._fix({each: values[each] for each in [each for each in waiting if "[" not in each] or waiting})
        said = omc.messages((entry / "messages").read_text("utf-8"))
        remedy = "To wire or set it, give it a `start` in place of its default."
        self.warnings = [Diagnostic("warning", m.place, m.message, remedy) for m in said if _HIDDEN_INPUT in m.message]
        inputs = {n: each for n, each in self.variables.items() if "input" in each.prefixes and each.type != "String"}
        self.defaults = {name: self._value(name) for name in inputs}
        # A default is evaluated once, so a parameter that it is computed from can no longer change.
        self._fix({name: self._value(name) for name in self._roots([each.binding for each in inputs.values()])})

    def extended(self, *more: str) -> str:
        return f"model {WRAPPER}\n  extends .{self.name}{self.modification(*more)};\nend {WRAPPER};\n"

    def modification(self, *more: str) -> str:
        modifiers = [*(f"final {name} = {value}" for name, value in _whole(self.fixed)), *more]
        return f"({', '.join(modifiers)})"

    def _fix(self, values: Mapping[str, float]) -> None:
        """Modelica modifies an array as a whole, so its other elements are given the values that they have."""
        arrays = {_SUBSCRIPT.sub("", name) for name in values}
        names = [name for name in self.variables if _SUBSCRIPT.sub("", name) in arrays]
        numbers = {name: values[name] if name in values else self._value(name) for name in names}
        if infinite := [name for name, value in numbers.items() if not math.isfinite(value)]:
            raise refusal(f"{infinite[0]} is compiled in, so it must be finite", "Give it a number.", self._omc.place)
        self.fixed |= {name: self.variables[name].literal(value) for name, value in numbers.items()}

    def _value(self, name: str) -> float:
        variable = self.variables[name]
        value = variable.number(variable.binding or variable.start or ("0" if "(" not in variable.type else "1"))
        if value is None:
            variable = _evaluated(self._omc, self.extended()).get(name, variable)
            value = variable.number(variable.binding or variable.start)
        if value is None:
            message = f"OpenModelica needs the default of {name} before the run, and cannot evaluate it"
            raise refusal(message, "Make it a number, or an expression of parameters.", self._omc.place)
        return value

    def _roots(self, expressions: list[str]) -> Iterator[str]:
        """The parameters with values of their own that the expressions are computed from."""
        seen = set(self.fixed)
        for expression in expressions:
            for name in re.findall(NAME, expression):
                if name not in seen and (found := self.variables.get(name)) and "parameter" in found.prefixes:
                    seen.add(name)
                    if found.binding and found.number(found.binding) is None:
                        expressions.append(found.binding)
                    elif found.type != "String" and not {"final", "protected"} & set(found.prefixes):
                        yield name


@functools.lru_cache(maxsize=1)
def _evaluated(omc: Omc, wrapper: str) -> dict[str, Variable]:
    return flatten(omc, wrapper, evaluated=True)[0]


def _whole(elements: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """`a[1].k` and `a[2].k`, in order, become `a.k` with an array."""

    def nested(items: list[tuple[list[str], str]]) -> str:
        if not items[0][0]:
            return items[0][1]
        rows = defaultdict(list)
        for (first, *rest), text in items:
            rows[first].append((rest, text))
        return "{" + ", ".join(map(nested, rows.values())) + "}"

    arrays = defaultdict(list)
    for name, text in elements.items():
        subscripts = [each for group in _SUBSCRIPT.findall(name) for each in group.split(",")]
        arrays[_SUBSCRIPT.sub("", name)].append((subscripts, text))
    return ((name, nested(items)) for name, items in arrays.items())


def wrap_model(omc: Omc, name: str, values: Mapping[str, float]) -> Wrapper:
    survey = _Survey(omc, name, values)
    inputs = {name: survey.variables[name] for name in survey.defaults}
    arrays = {_SUBSCRIPT.sub("", name) for name, each in inputs.items() if each.binding}
    starts = {n: each.literal(survey.defaults[n]) for n, each in inputs.items() if _SUBSCRIPT.sub("", n) in arrays}
    return Wrapper(survey.extended(*(f"{name}(start = {value})" for name, value in _whole(starts))), survey.warnings)


def wrap_network(omc: Omc, network: Network, classes: Sequence[str], values: Mapping[str, float]) -> Wrapper:
    """A component's input is given by a modifier: a link, or else an input of the wrapper."""
    own, surveys = {}, {}
    for number, ((component, _), name) in enumerate(zip(network.components, classes, strict=True), 1):
        own[component] = f"{re.sub(r'[^A-Za-z0-9]', '_', component)}_{number}"
        given = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{component}.")}
        surveys[component] = _Survey(omc, name, given)

    def as_number(source: str) -> str:
        rate, component, name = re.split(r"^(der\(|)(.*?)\.", source)[1:]
        text, found = f"{rate}{own[component]}.{name}", surveys[component].variables.get(name)
        if found and found.type == "Boolean":
            return f"(if {text} then 1 else 0)"
        return f"Integer({text})" if found and "(" in found.type else text

    def linked(link: Link, kind: str) -> str:
        value = f"({' + '.join(map(as_number, link.sources))}) * ({link.factor!r}) + ({link.offset!r})"
        return {"Boolean": f"{value} >= 0.5", "Integer": f"integer({value} + 0.5)"}.get(kind, value)

    def connector(component: str, name: str, place: Place) -> str:
        if not re.fullmatch(r"[\w.]+", name, re.ASCII):
            raise refusal(f"{name} is not a Modelica name", "Name a connector of the model.", place)
        return f"{own[component]}.{name}"

    joined = [(connector(*each.first, each.place), connector(*each.second, each.place)) for each in network.connections]
    ends = tuple(f"{end}." for pair in joined for end in pair)
    links, inputs, lines = {link.sink: link for link in network.links}, dict[str, str](), []
    for component, survey in surveys.items():
        given_by = {}
        for name, default in survey.defaults.items():
            variable = survey.variables[name]
            if f"{own[component]}.{_SUBSCRIPT.sub('', name)}.".startswith(ends):
                continue
            if "(" in variable.type:
                message = f"not supported with OpenModelica: an enumeration input in a network ({component}.{name})"
                raise refusal(message, "Make it an Integer.", network.place)
            if link := links.get(f"{component}.{name}"):
                given_by[name] = linked(link, variable.type)
            else:
                given_by[name] = f"input{len(inputs)}"
                inputs[given_by[name]] = f"{own[component]}.{name}"
                lines.append(f"input {variable.type} {given_by[name]}(start = {variable.literal(default)})")
        modifiers = (f"{name} = {value}" for name, value in _whole(given_by))
        lines.append(f".{survey.name} {own[component]}{survey.modification(*modifiers)}")
    declared = "".join(f"  {line};\n" for line in lines)
    equations = "".join(f"  connect({first}, {second});\n" for first, second in joined)
    text = f"model {WRAPPER}\n{declared}equation\n{equations}end {WRAPPER};\n"
    warnings = [each for survey in surveys.values() for each in survey.warnings]
    return Wrapper(text, warnings, {inner: component for component, inner in own.items()}, inputs)
