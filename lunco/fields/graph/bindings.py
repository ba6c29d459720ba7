"""Finds the textures that a graph's nodes name."""

from __future__ import annotations

from collections.abc import Callable

from pxr import Sdf, Usd

from lunco.errors import InputError
from lunco.fields.textures import Texture
from lunco.live_textures import BIND
from lunco.stage import Stage
from lunco.text import suggest

PREVIOUS = "previous"
#: Takes a prim and a relationship's name to the textures that it names.
Lookup = Callable[[Usd.Prim, str], list[Texture]]


class Bindings:
    """A name is bound by the nearest subgraph that has it, or else by the step, or else by the graph."""

    def __init__(self, stage: Stage, step: Usd.Prim, graph: Usd.Prim, target: Texture, lookup: Lookup) -> None:
        self._stage, self._step, self._graph, self._target, self._lookup = stage, step, graph, target, lookup
        #: With its name in the WGSL. None is one black texel.
        self.variables: dict[Texture | None, str] = {}
        self._asked: dict[Sdf.Path, set[str]] = {}

    def variable(self, node: Usd.Prim, name: str) -> str:
        if name == PREVIOUS:
            return PREVIOUS
        if not Sdf.Path.IsValidNamespacedIdentifier(name):
            remedy = f"Give a plain name, and bind it with `rel {BIND}NAME` on the graph or its step."
            raise self._stage.refusal(node, f"cannot have a texture named {name!r}", remedy)
        above = node.GetPath().GetPrefixes()[self._graph.GetPath().pathElementCount : -1]
        binders = [*map(self._stage.usd.GetPrimAtPath, reversed(above)), self._step, self._graph]
        for binder in binders:
            self._asked.setdefault(binder.GetPath(), set()).add(name)
        nearest = next((each for each in binders if self._stage.target(each, BIND + name)), None)
        if not (texture := self._lookup(nearest, BIND + name)[0] if nearest else None):
            remedy = f"Author `rel {BIND}{name}` on the graph or its step."
            self._stage.warn(node, f"nothing is bound to {name}, which is one black texel", remedy)
        if texture is self._target:
            return PREVIOUS
        return self.variables.setdefault(texture, f"texture_{len(self.variables)}")

    def faults(self, binder: Usd.Prim) -> list[InputError]:
        """Of its bindings, once all nodes have asked for theirs."""
        asked, found = self._asked.get(binder.GetPath(), set()), []
        for item in binder.GetAuthoredPropertiesInNamespace(BIND):
            if not isinstance(item, Usd.Relationship):
                found.append(self._stage.refusal(item, "is an attribute", "Author a `rel` to a LunCoTexture."))
            elif (name := item.GetName().removeprefix(BIND)) not in asked:
                remedy = suggest(name, asked, "Give its name in a node's `token inputs:texture`, or remove it.")
                found.append(self._stage.refusal(item, "names no texture that a node reads", remedy))
        return found
