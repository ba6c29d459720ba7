"""The compiler, pass by pass."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from lunco.errors import Place, refusal
from lunco.modelica.describe import describe
from lunco.modelica.emit import emit_c
from lunco.modelica.expression import BOOLEAN, REAL, ZERO, Num, Ref, op
from lunco.modelica.front import syntax
from lunco.modelica.front.classes import Classes
from lunco.modelica.front.flatten import flatten
from lunco.modelica.front.library import Library
from lunco.modelica.front.values import total
from lunco.modelica.model import Equation, Model
from lunco.modelica.request import Network, Source
from lunco.modelica.system import build_system
from lunco.native import digest

_RECURSION = 5000


def compile_to_text(
    request: Source | Network, library: Library, values: Mapping[str, float]
) -> tuple[Model, str, bytes]:
    """The flat model, its C, and its description."""
    classes = Classes(library)
    with _deep_recursion(request.place if isinstance(request, Network) else Place(str(request.file))):
        if isinstance(request, Network):
            model = _network(request, classes, values)
        else:
            model = flatten(*classes.load(request.file, request.class_name), classes.shared, values)
        system = build_system(model)
        code, description = emit_c(system, "TOKEN"), describe(system, "TOKEN")
        token = digest(code, description)
        head, _, tail = code.rpartition("TOKEN")
        attribute = b'instantiationToken="%s"'  # a model's own text cannot match, since its quotes are escaped
        description = description.replace(attribute % b"TOKEN", attribute % token.encode(), 1)
        return model, head + token + tail, description


def full_names(sources: Sequence[Source], library: Library) -> list[str]:
    """The name of the class that each source stands for."""
    classes = Classes(library)
    with _deep_recursion(Place(str(sources[0].file) if sources else "")):
        return [classes.load(source.file, source.class_name)[0] for source in sources]


@contextmanager
def _deep_recursion(place: Place) -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION))
    try:
        yield
    except RecursionError:
        remedy = "Look for parameters that are defined by each other, or split a very long expression."
        raise refusal("the model is circular, or nested too deeply", remedy, place) from None
    finally:
        sys.setrecursionlimit(limit)


def _network(network: Network, classes: Classes, values: Mapping[str, float]) -> Model:
    written = syntax.Class(network.name, "model", network.place)
    types = {}
    for name, source in network.components:
        _, types[f"class of {name}"] = classes.load(source.file, source.class_name)
        written.elements[name] = syntax.Component(
            name, syntax.name(f"class of {name}"), syntax.Modification(network.place), network.place
        )
    clauses = (
        syntax.Simple("connect", tuple(syntax.name(".".join(end)) for end in (each.first, each.second)), each.place)
        for each in network.connections
    )
    written.sections.append(("equation", tuple(clauses)))
    model = flatten(network.name, classes.define(written, types), classes.shared, values, open_inputs=True)

    variables = {variable.name: variable for variable in model.variables}
    equations = []
    for link in network.links:
        sink = variables[link.sink] = replace(variables[link.sink], kind="local", binding=None)
        summed = total("+", [Ref(name, variables[name].type) for name in link.sources], ZERO)
        value = op("+", op("*", summed, Num(link.factor)), Num(link.offset))
        if sink.type not in (REAL, value.type):  # as a wire would round it
            value = (
                op(">=", value, Num(0.5))
                if sink.type == BOOLEAN
                else op("integer", op("+", value, Num(0.5)), kind=sink.type)
            )
        equations.append(Equation(Ref(sink.name, sink.type), value, link.place))
    return replace(model, variables=tuple(variables.values()), equations=(*model.equations, *equations))
