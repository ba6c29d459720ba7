"""Pieces of update graphs for the tests to put together."""

import numpy as np

from tests.fields.kit import simulation, step
from tests.helpers import prim


def usd_type(width):
    return "float" if width == 1 else f"float{width}"


def wired(source, width=4):
    """For an input: `Node` or `Node.outx` beside it, or `.name` of its graph."""
    node, _, name = source.partition(".")
    return Wire(f"../{node}.outputs:{name or 'out'}" if node else f"GRAPH.inputs:{name}", width)


class Wire:
    def __init__(self, path, width):
        self.path, self.width = path, width


def attributes(inputs):
    for key, value in inputs.items():
        name = f"inputs:{key.rstrip('_')}"
        if isinstance(value, Wire):
            yield f"{usd_type(value.width)} {name}.connect = <{value.path}>"
        elif isinstance(value, str):
            yield f'token {name} = "{value}"'
        else:
            numbers = np.ravel(value).tolist()
            yield f"{usd_type(len(numbers))} {name} = {tuple(numbers) if numbers[1:] else numbers[0]}"


def node(name, kind, *lines, **inputs):
    kind = kind if kind.startswith("ND_") else f"lunco_{kind}"
    return prim("Shader", name, f'uniform token info:id = "{kind}"', *lines, *attributes(inputs))


def function(name, code, **inputs):
    return node(name, "function", f"string info:wgsl:sourceCode = '''{code}'''", **inputs)


def graph(name, out, *lines, width=4, path=None, **inputs):
    """`out` is as for `wired`. `path` is where it will lie, if not at the root."""
    source = wired(out).path.removeprefix("../")
    within = "\n".join([f"{usd_type(width)} outputs:out.connect = <{source}>", *lines])
    return prim("NodeGraph", name, *attributes(inputs), within.replace("<GRAPH", f"<{path or '/' + name}"))


def graph_step(name, target, *lines, **options):
    """Its graph is `/name`."""
    return step("Update", name, target, f"rel lunco:step:graph = </{name}>", *lines, **options)


def running(out, *lines, step_lines=(), **inputs):
    """The graph `/G`, and a simulation that writes it to `/T`."""
    return graph("G", out, *lines, **inputs) + simulation(graph_step("G", "T", *step_lines))
