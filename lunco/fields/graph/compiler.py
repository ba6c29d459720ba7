"""Writes a graph as one WGSL function, with a line for each node. No name or string of the stage's goes into it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pxr import Sdf, Usd

from lunco.errors import Diagnostics, InputError, Place
from lunco.fields.graph import network
from lunco.fields.graph.bindings import PREVIOUS, Bindings, Lookup
from lunco.fields.graph.functions import read_function
from lunco.fields.graph.kinds import ANY, FUNCTION, KINDS, NOISE, SWIZZLE, TEXEL_SIZE, Kind, wgsl_type
from lunco.fields.graph.network import GRAPH, side, spelt, width_of, wire_error
from lunco.fields.textures import Texture
from lunco.live_textures import BIND
from lunco.shader import Generated, Source
from lunco.stage import Stage
from lunco.stage.authored import WIRE_OPTIONS
from lunco.text import suggest

_COUNT = "lunco:loop:count"
#: Of one loop, and of all that are run for a texel. Lavapipe silently ends them at twice that.
_LONGEST_LOOP, _MOST_TURNS = 64, 32768
#: After so many, no more nodes are read. Each suggestion takes a search.
_MOST_PROBLEMS = 50


@dataclass(frozen=True)
class Compiled:
    module: Generated
    #: The graph's inputs, in the order of the fields of `Parameters`.
    parameters: tuple[str, ...]
    #: By their names in the WGSL. None is one black texel.
    textures: dict[str, Texture | None]


@dataclass(frozen=True)
class _Value:
    code: str
    width: int

    def spread(self, width: int) -> _Value:
        return self if width == self.width else _Value(f"{wgsl_type(width)}({self.code})", width)


#: By name. None has an error of its own, which what reads it does not repeat.
_Values = Mapping[str, _Value | None]


@dataclass
class _Scope:
    """A graph or a subgraph, while its nodes are written."""

    graph: Usd.Prim
    inputs: _Values
    #: How often it is run for a texel.
    runs: int
    #: The outputs of its nodes so far. None is a node with an error.
    nodes: dict[Sdf.Path, _Values | None] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)


def compile_graph(stage: Stage, step: Usd.Prim, graph: Usd.Prim, target: Texture, lookup: Lookup) -> Compiled:
    """Raises one error with every problem of the graph."""
    network.require_bounded(stage, graph)
    if graph.GetAttribute(_COUNT):
        raise stage.refusal(graph.GetAttribute(_COUNT), "is on a step's own graph", "Put the loop in a subgraph.")
    return _Compiler(stage, Bindings(stage, step, graph, target, lookup)).compile(step, graph, target)


class _Compiler:
    def __init__(self, stage: Stage, bindings: Bindings) -> None:
        self._stage, self._bindings = stage, bindings
        self._lines: list[tuple[str, Place]] = []
        self._modules: dict[str, Path | Generated] = {}
        self._problems = Diagnostics()
        self._scopes: list[_Scope] = []
        self._turns = 0

    def compile(self, step: Usd.Prim, graph: Usd.Prim, target: Texture) -> Compiled:
        stage, given = self._stage, side(graph, "inputs")
        fields, inputs = [], dict[str, _Value | None].fromkeys(given)
        self._write("fn update(texel: vec2<i32>) -> vec4<f32> {", graph)
        for index, (name, item) in enumerate(given.items()):
            with self._collecting():
                kind = wgsl_type(width := width_of(stage, item))
                whole = np.asarray(item.GetTypeName().defaultValue).dtype.kind != "f"
                fields.append(f"input_{index}: {kind.replace('f32', 'i32') if whole else kind}")
                inputs[name] = self._let(f"{kind}(parameters.input_{index})", width, item)
        result = self._body(_Scope(graph, inputs, 1), only_out=True).get("out")
        if result and result.width == 2 and target.spec.channels == 4:
            message = f"is a float2, but {target.spec.path} has four channels"
            self._note(stage.refusal(graph.GetAttribute("outputs:out"), message, "Give it a float4."))
        self._problems.raise_errors()
        self._report_idle(step)
        self._problems.raise_errors()
        assert result
        padding = {2: ", 0.0, 1.0", 3: ", 1.0"}.get(result.width, "")
        self._write(f"return vec4<f32>({result.code}{padding}); }}", graph)
        if fields:
            self._write(f"struct Parameters {{ {', '.join(fields)} }}", graph)
        textures = {name: texture for texture, name in self._bindings.variables.items()}
        for name in textures:
            self._write(f"var {name}: texture_2d<f32>;", graph)
        source = Source("".join(f"{line}\n" for line, _ in self._lines), tuple(place for _, place in self._lines))
        return Compiled(Generated(source, self._modules), tuple(given), textures)

    def _note(self, error: InputError) -> None:
        self._problems.extend(error.diagnostics)

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._note(error)

    def _write(self, line: str, origin: Usd.Object) -> None:
        self._lines.append((line, self._stage.place(str(origin.GetPath()))))

    def _let(self, code: str, width: int, origin: Usd.Object, keyword: str = "let") -> _Value:
        name = f"value_{len(self._lines)}"
        self._write(f"{keyword} {name}: {wgsl_type(width)} = {code};", origin)
        return _Value(name, width)

    def _report_idle(self, step: Usd.Prim) -> None:
        """Only a graph without errors shows what it does not use."""
        for binder in (step, *(scope.graph for scope in self._scopes)):
            for fault in self._bindings.faults(binder):
                self._note(fault)
        for scope in self._scopes:
            for node in (node for node in network.members(scope.graph) if node.GetPath() not in scope.nodes):
                self._stage.warn(node, "is not used: no output depends on it", "Connect it, or remove it.")
            for name in sorted(scope.inputs.keys() - scope.read):
                item = scope.graph.GetAttribute(f"inputs:{name}")
                self._stage.warn(item, "has no effect: no node reads it", "Connect a node to it, or remove it.")

    def _body(self, scope: _Scope, *, only_out: bool) -> _Values:
        """Writes a graph's nodes, and gives its outputs."""
        stage, graph, outputs = self._stage, scope.graph, side(scope.graph, "outputs")
        results = dict[str, _Value | None].fromkeys(outputs or ["out"])
        self._scopes.append(scope)
        with self._collecting():
            if not outputs or (only_out and "out" not in outputs):
                raise stage.refusal(graph, "has no outputs:out", "Author `float4 outputs:out.connect` to a node's.")
            for name in sorted(outputs.keys() - {"out"}) if only_out else ():
                raise stage.refusal(outputs[name], "is a second output", "An update or a loop has only outputs:out.")
            nodes = {node.GetPath(): node for node in network.members(graph)}
            for path in network.needed(stage, graph, nodes):
                scope.nodes[path], node = None, nodes[path]
                if len(list(self._problems)) >= _MOST_PROBLEMS:
                    continue
                with self._collecting():
                    self._refuse_options(node)
                    scope.nodes[path] = (self._subgraph if node.GetTypeName() == GRAPH else self._node)(node, scope)
            for name, item in outputs.items():
                with self._collecting():
                    results[name] = self._take(item, scope)
        return results

    def _refuse_options(self, node: Usd.Prim) -> None:
        for item in node.GetAuthoredPropertiesInNamespace("lunco"):
            if item.GetName().startswith(WIRE_OPTIONS):
                remedy = "Use a node for it, or put it on an input of the step's graph."
                raise self._stage.refusal(item, "is for wires between ports, and not within a graph", remedy)
            if item.GetName().startswith(BIND) and node.GetTypeName() != GRAPH:
                raise self._stage.refusal(item, "is on a node", "Move it to the graph or its step.")

    def _take(self, item: Usd.Property, scope: _Scope, *, required: bool = True) -> _Value | None:
        """What an attribute carries, at its own width. None if it is empty and need not be given."""
        stage, width = self._stage, width_of(self._stage, item)
        if not (source := network.source_of(stage, item)):
            if not (code := network.literal(stage, item, width)) and required:
                raise stage.refusal(item, "has neither a value nor a connection", "Author one of them.")
            return _Value(code, width) if code else None
        if source.GetPrimPath() == scope.graph.GetPath():
            namespace, offered = "inputs", scope.inputs
            scope.read.add(source.name.partition(":")[2])
        elif source.GetPrimPath() not in scope.nodes:
            raise network.stray(stage, item, source, scope.graph)
        elif (outputs := scope.nodes[source.GetPrimPath()]) is None:
            raise InputError  # that node has an error of its own
        else:
            namespace, offered = "outputs", outputs
        named = {f"{namespace}:{name}": value for name, value in offered.items()}
        if source.name not in named:
            remedy = suggest(source.name, named, "Author it on the graph.")
            raise wire_error(stage, item, f"its source {source} is not among the {namespace} there", remedy)
        if not (value := named[source.name]):
            raise InputError
        if value.width not in (1, width):
            message = f"is a {item.GetTypeName()}, but its source {source} is a {spelt(value.width)}"
            raise wire_error(stage, item, message, f"Connect like to like. {SWIZZLE} changes a vector's width.")
        return value.spread(width)

    def _gather(self, prim: Usd.Prim, take: Callable[[str, Usd.Property], _Value | None]) -> _Values:
        """Each input, whatever is wrong with the others."""
        given = side(prim, "inputs")
        values = dict[str, _Value | None].fromkeys(given)
        for name, item in given.items():
            with self._collecting():
                values[name] = take(name, item)
        return values

    def _count_turns(self, prim: Usd.Prim, turns: int) -> None:
        before, self._turns = self._turns, self._turns + turns
        if before <= _MOST_TURNS < self._turns:
            message = f"takes the graph's loops past {_MOST_TURNS:,} turns for each texel"
            raise self._stage.refusal(prim, message, "Use shorter loops, and repeat the step.")

    def _subgraph(self, graph: Usd.Prim, outer: _Scope) -> _Values:
        if graph.GetAttribute(_COUNT):
            return self._loop(graph, outer)
        inputs = self._gather(graph, lambda _, item: self._take(item, outer))
        return self._body(_Scope(graph, inputs, outer.runs), only_out=False)

    def _loop(self, graph: Usd.Prim, outer: _Scope) -> _Values:
        stage, index = self._stage, f"index_{len(self._scopes)}"
        count = stage.whole(graph, _COUNT, 1, range(1, _LONGEST_LOOP + 1))
        self._count_turns(graph, outer.runs * (count + 1))

        def take(name: str, item: Usd.Property) -> _Value | None:
            if name == "index":
                if width_of(stage, item) != 1 or item.GetConnections():
                    raise stage.refusal(item, "is the loop's to give", "Author only `float inputs:index`.")
                return _Value(f"f32({index})", 1)
            if name != "accumulator":
                return self._take(item, outer)
            first = self._take(item, outer, required=False) or _Value("0.0", 1).spread(width_of(stage, item))
            return self._let(first.code, first.width, item, "var")

        if "accumulator" not in (inputs := self._gather(graph, take)):
            remedy = "Author `inputs:accumulator`, with the value or the connection that it starts from."
            raise stage.refusal(graph, "is a loop with no accumulator", remedy)
        self._write(f"for (var {index} = 0; {index} < {count}; {index}++) {{", graph)
        scope = _Scope(graph, inputs, outer.runs * count, read={"index"})
        total, result = inputs["accumulator"], self._body(scope, only_out=True).get("out")
        if not (total and result):
            raise InputError
        if result.width != total.width:
            message = f"is a {spelt(result.width)}, but the accumulator is a {spelt(total.width)}"
            raise stage.refusal(graph.GetAttribute("outputs:out"), message, "Give the two one type.")
        self._write(f"{total.code} = {result.code}; }}", graph)
        return {"out": total}

    def _kind(self, node: Usd.Prim) -> tuple[str, Kind]:
        stage, known = self._stage, (*KINDS, FUNCTION, SWIZZLE)
        if not stage.value(node, "info:id"):
            raise stage.refusal(node, "has no info:id", f'Author one, such as "ND_add_float" or "{FUNCTION}".')
        if (name := stage.choice(node, "info:id", "", known)) == FUNCTION:
            alias = f"module_{len(self._modules)}"
            kind, self._modules[alias] = read_function(stage, node, alias)
            return name, kind
        if name == SWIZZLE:
            return name, self._swizzle(node)
        if NOISE in KINDS[name].code:
            self._modules[NOISE.rstrip(":")] = stage.assets.find("lunco://wgsl/noise.wgsl", Path()) or Path()
        return name, KINDS[name]

    def _swizzle(self, node: Usd.Prim) -> Kind:
        stage, given = self._stage, side(node, "inputs")
        width = width_of(stage, given["in"]) if "in" in given else 4
        parts = {"0": "0.0", "1": "1.0"}
        for letter, colour in zip("xyzw"[:width], "rgba", strict=False):
            parts[letter] = parts[colour] = "{in}" if width == 1 else f"{{in}}.{letter}"
        channels = str(stage.value(node, "inputs:channels") or "")
        if not (1 <= len(channels) <= 4 and set(channels) <= parts.keys()):
            remedy = f"Author `string inputs:channels` with one to four of {', '.join(parts)}."
            raise stage.refusal(given.get("channels", node), f"cannot take the channels {channels!r}", remedy)
        code = "{T}(" + ", ".join(parts[letter] for letter in channels) + ")"
        return Kind(code, len(channels), {"in": (width, None)}, {"channels": {channels: ""}})

    def _input(self, kind: Kind, scope: _Scope, name: str, item: Usd.Property) -> _Value | None:
        """A setting or a texture has width 0. An input that is left empty has no code."""
        stage, node = self._stage, item.GetPrim()
        if name in kind.inputs:
            if (wanted := kind.inputs[name][0]) != ANY and width_of(stage, item) not in (1, wanted):
                message = f"is a {item.GetTypeName()}, but the node takes a {spelt(wanted)}"
                raise stage.refusal(item, message, "Correct its type, or the node's info:id.")
            return self._take(item, scope, required=False) or _Value("", 1)
        if name not in (*kind.settings, *kind.textures):
            remedy = suggest(name, (*kind.inputs, *kind.settings, *kind.textures), "This node has none.")
            raise stage.refusal(item, "is no input of this node", remedy)
        if not isinstance(item, Usd.Attribute) or item.GetConnections():
            raise wire_error(stage, item, "is fixed at load, and takes no connection", "Author its value.")
        if (chosen := stage.value(node, item.GetName())) is None:
            return _Value("", 0)
        if name in kind.textures:
            return _Value(self._bindings.variable(node, str(chosen)), 0)
        if (key := f"{chosen:g}" if isinstance(chosen, float) else str(chosen)) not in kind.settings[name]:
            raise stage.refusal(item, f"is {chosen!r}", f"Choose from {', '.join(sorted(kind.settings[name]))}.")
        return _Value(kind.settings[name][key], 0)

    def _node(self, node: Usd.Prim, scope: _Scope) -> _Values:
        stage, (name, kind) = self._stage, self._kind(node)
        gathered = self._gather(node, lambda key, item: self._input(kind, scope, key, item))
        if None in gathered.values():
            raise InputError
        given = {key: value for key, value in gathered.items() if value and value.code}
        widths = {value.width for key, value in given.items() if key in kind.inputs and kind.inputs[key][0] == ANY}
        if len(widths - {1}) > 1:
            message = f"mixes a {' with a '.join(map(spelt, sorted(widths - {1})))}"
            raise stage.refusal(node, message, "Give it vectors of one width, or floats.")
        width = kind.width or max(widths, default=1)
        words = {key: next(iter(choices.values())) for key, choices in kind.settings.items()}
        words |= dict.fromkeys(kind.textures, PREVIOUS) | {key: value.code for key, value in given.items()}
        for key, (wanted, default) in kind.inputs.items():
            if key in given:
                words[key] = given[key].spread(wanted or width).code
            elif default is None:
                raise stage.refusal(node, f"has no inputs:{key}", f"Author it as a {spelt(wanted)}.")
            else:
                words[key] = f"{wgsl_type(wanted or width)}({default if isinstance(default, str) else float(default)})"
        if name == TEXEL_SIZE and words["texture"] == PREVIOUS:
            kind = replace(kind, code="run.texel_size")  # which a target of one buffer has too
        self._count_turns(node, scope.runs * kind.turns)
        result = self._let(kind.code.format_map({**words, "T": wgsl_type(width)}), width, node)
        outputs = {"out": result} if kind.whole else {}
        for letter, component in zip(kind.letters[:width] if width > 1 else "", "xyzw", strict=False):
            outputs[f"out{letter}"] = _Value(f"{result.code}.{component}", 1)
        self._check_outputs(node, outputs)
        return outputs

    def _check_outputs(self, node: Usd.Prim, outputs: Mapping[str, _Value]) -> None:
        """A node need not declare them."""
        stage = self._stage
        for name, item in side(node, "outputs").items():
            if name not in outputs:
                raise stage.refusal(item, "is no output of this node", suggest(name, outputs))
            if width_of(stage, item) != outputs[name].width:
                message = f"is a {item.GetTypeName()}, but the node gives a {spelt(outputs[name].width)}"
                raise stage.refusal(item, message, "Correct its type.")
            if item.GetConnections():
                raise wire_error(stage, item, "is given by its node, and takes no connection", "Connect an input.")
