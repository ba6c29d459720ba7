"""The one adapter to rumoca, which parses and flattens. Its JSON goes no further than this file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import rumoca

from lunco.errors import InputError, Place, refusal
from lunco.modelica.expression import ZERO, Expr, Num, Op, Ref, op
from lunco.modelica.model import Assertion, Equation, Kind, Model, Variable, cannot_run, derivative, unsupported
from lunco.modelica.sources import Source, Sources, content_key
from lunco.native import cached
from lunco.text import line_at

Json = Any

_INSTANCE = "LuncoInstance"
_BINARY = {
    "Add": "+",
    "Sub": "-",
    "Mul": "*",
    "Div": "/",
    "Exp": "pow",
    "And": "and",
    "Or": "or",
    "Lt": "<",
    "Le": "<=",
    "Gt": ">",
    "Ge": ">=",
    "Eq": "==",
    "Neq": "!=",
}
_FUNCTIONS = {
    *("abs", "sign", "sqrt", "min", "max", "floor", "ceil", "integer", "div", "mod", "rem", "noEvent"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "log", "log10"),
}
_SECTIONS = {
    "when_chains": "`when`",
    "algorithms": "algorithm sections",
    "initial_algorithms": "initial algorithm sections",
    "initial_assert_equations": "`assert` in an initial equation",
}


def flatten(sources: Sources, modifiers: Mapping[str, str]) -> Model:
    """The class of `sources`, with some parameters given other values."""
    packages, class_name = dict(sources.packages), sources.class_name
    if class_name == "Clock":  # extending that name would give Modelica's own type, and an empty model
        class_name, renamed = "Clo_k", re.sub(r"\bClock\b", "Clo_k", sources.main.text)
        packages[class_name] = {PurePosixPath("Clo_k.mo"): Source(sources.main.path, renamed)}
        del packages["Clock"]
    staged: dict[str, Source] = {}
    roots = []
    for name, files in packages.items():
        # rumoca reads only UTF-8 files in their package's folders, so it gets a copy laid out that way.
        folder = cached("sources", content_key(files), partial(_write, files))
        staged |= {str(folder / relative): source for relative, source in files.items()}
        roots.append(str(folder / name if (folder / name).is_dir() else folder / f"{name}.mo"))
    changes = ", ".join(f"{name} = {value}" for name, value in modifiers.items())
    # It opens only the roots whose names are in this text.
    instance = f"model {_INSTANCE} extends {class_name}({changes}); end {_INSTANCE}; // {' '.join(packages)}"
    try:
        loaded = rumoca.Session(roots=roots).loads(instance, model=_INSTANCE)
        flat, dae = loaded.to_dict("flat"), loaded.to_dict("dae")
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is not an Exception
        raise _explain(str(error), sources, staged) from None
    by_id = {number: staged[path] for number, path, _ in dae["source_map"]["files"] if path in staged}
    structural = {parameter.name for parameter in loaded.parameters if parameter.kind == "structural"}
    return _Reader(flat, by_id, sources.place).model(structural)


def _write(files: Mapping[PurePosixPath, Source], folder: Path) -> None:
    for relative, source in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_bytes(source.text.encode())


def _explain(text: str, sources: Sources, staged: Mapping[str, Source]) -> InputError:
    """Most of rumoca's errors carry no place, so find one."""
    everything = [sources.main, *(source for files in sources.packages.values() for source in files.values())]
    suspects = [source for source in everything if source is sources.main or source.path.name in text]
    for source in suspects:
        for found in rumoca.validate_source(source.text, filename="f"):
            if found.rule == "syntax-error":
                what, line = re.search(r"× (.*)", found.message), re.search(r"\[f:(\d+):", found.message)
                hint = re.search(r"help: (.*)", found.message, re.DOTALL)
                return refusal(
                    f"Modelica syntax error: {what[1] if what else found.message}",
                    "Correct the text there." + (f" The parser {' '.join(hint[1].split())}" if hint else ""),
                    Place(str(source.path), int(line[1]) if line else found.line),
                )
    if counts := re.search(r"unbalanced model: (\d+) equations, (\d+) unknowns", text):
        message = f"the model is unbalanced: equations {counts[1]}, unknowns {counts[2]}"
        return cannot_run(sources.place, message, "Give each variable exactly one equation, or make it an input.")
    reason = text.split("\nRelated failures")[0].replace(_INSTANCE, sources.class_name)
    reason = re.sub(r"^.*?(could not be compiled|failed in \w+): ", "", reason)
    place = sources.place
    for name in re.findall(r"['`]([\w.]+)['`]", reason):
        if used := re.search(rf"(?<![\w.]){re.escape(name)}\b", sources.main.code):
            place = Place(place.file, line_at(sources.main.text, used.start()), place.subject)
            break
    if located := re.search(r"\s*\[([^\[\]]*\.mo):(\d+):\d+\]", reason):
        reason = reason[: located.start()]
        place = Place(str(staged[located[1]].path), int(located[2])) if located[1] in staged else place
    if "could not be compiled" in text or "typecheck" in text.lower():
        return refusal(reason, "Correct the model. Pass the folder of a missing package with --library.", place)
    return unsupported(place, reason)


class _Reader:
    """Turns rumoca's flat form into a `Model`, and refuses by name what that cannot hold."""

    def __init__(self, flat: Json, sources: Mapping[int, Source], place: Place) -> None:
        self._flat = flat
        self._sources = {number: (str(source.path), source.text.encode()) for number, source in sources.items()}
        self._class = place

    def model(self, structural: set[str]) -> Model:
        flat = self._flat
        for section, what in _SECTIONS.items():
            if flat[section]:
                raise unsupported(self._place(flat[section][0]), what)
        variables = [self._variable(raw, raw["name"] in structural) for raw in flat["variables"].values()]
        bindings = [
            Equation(Ref(variable.name), variable.binding, variable.place)
            for variable in variables
            if variable.binding is not None and variable.kind in ("local", "output")
        ]
        return Model(
            self._class.subject,
            self._class,
            tuple(variables),
            (*bindings, *map(self._equation, flat["equations"])),
            tuple(map(self._equation, flat["initial_equations"])),
            tuple(map(self._assertion, flat["assert_equations"])),
        )

    def _place(self, raw: Json) -> Place:
        span = raw.get("span") or raw.get("source_span")
        if not span or span["source"] not in self._sources:
            return self._class
        file, data = self._sources[span["source"]]
        return Place(file, data.count(b"\n", 0, span["start"]) + 1)

    def _variable(self, raw: Json, structural: bool) -> Variable:
        name, place, flat = raw["name"], self._place(raw), self._flat
        canonical = flat["effective_types"][str(raw["type_id"])]["canonical_type"]
        base = next((key.title() for key, value in flat["predefined_types"].items() if value == canonical), "")
        if raw["dims"]:
            raise unsupported(place, f"arrays ({name})")
        if base not in ("Real", "Integer", "Boolean"):
            raise unsupported(place, f"{base or 'enumeration'} variables ({name})")
        kind: Kind = "local"
        if "Constant" in raw["variability"]:
            kind = "constant"
        elif "Parameter" in raw["variability"]:
            kind = "parameter"
        elif "Input" in raw["causality"] and name.partition(".")[0] in flat["top_level_input_components"]:
            kind = "input"
        elif "Output" in raw["causality"] and "." not in name:
            kind = "output"
        binding, start, minimum, maximum, nominal = (
            self._expression(raw[key], place) if raw[key] else None
            for key in ("binding", "start", "min", "max", "nominal")
        )
        fixed = all(raw["fixed"]) if raw["fixed"] else kind in ("constant", "parameter")
        return Variable(
            name, base, kind, place, binding, start or ZERO, fixed, structural,  # type: ignore[arg-type]
            raw["unit"] or "", raw["description"] or "", minimum, maximum, nominal,
        )  # fmt: skip

    def _equation(self, raw: Json) -> Equation:
        place = self._place(raw)
        sides = raw["residual"].get("Binary")
        if sides and sides["op"] == "Sub":
            return Equation(self._expression(sides["lhs"], place), self._expression(sides["rhs"], place), place)
        return Equation(self._expression(raw["residual"], place), ZERO, place)

    def _assertion(self, raw: Json) -> Assertion:
        place = self._place(raw)
        message = raw["message"].get("Literal", {}).get("value", {}).get("String")
        if message is None or raw["level"]:
            raise unsupported(place, "`assert` with a level or a computed message")
        return Assertion(self._expression(raw["condition"], place), message, place)

    def _expression(self, raw: Json, place: Place) -> Expr:
        ((tag, node),) = raw.items()
        read = partial(self._expression, place=place)
        if tag == "Literal" and "String" not in node["value"]:
            return Num(float(*node["value"].values()))
        if tag == "VarRef" and not node["subscripts"]:
            name = node["name"]["name"]
            if name == "time" or name in self._flat["variables"]:
                return Ref(name)
            raise unsupported(place, f"the name {name}")
        if tag == "Unary":
            return (
                op({"Minus": "neg", "Not": "not"}[node["op"]], read(node["rhs"]))
                if node["op"] != "Plus"
                else read(node["rhs"])
            )
        if tag == "Binary" and node["op"].removesuffix("Elem") in _BINARY:
            return op(_BINARY[node["op"].removesuffix("Elem")], read(node["lhs"]), read(node["rhs"]))
        if tag == "If":
            result = read(node["else_branch"])
            for condition, value in reversed(node["branches"]):
                result = op("if", read(condition), read(value), result)
            return result
        if tag == "BuiltinCall":
            name = node["function"][0].lower() + node["function"][1:]
            args = [read(arg) for arg in node["args"]] if name in (*_FUNCTIONS, "der", "smooth") else []
            if name == "der" and isinstance(args[0], Ref):
                return Ref(derivative(args[0].name))
            if name == "smooth":
                return args[1]
            if name in _FUNCTIONS:
                return Op(name, tuple(args))
            raise unsupported(place, "`der` of an expression" if name == "der" else f"`{name}`")
        if tag == "FunctionCall":
            raise unsupported(place, f"functions ({node['name']['name']})")
        raise unsupported(place, f"{tag} expressions")
