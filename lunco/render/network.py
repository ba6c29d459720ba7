"""Follows the connections of a UsdShade network to constants, primvar readers and image files."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pxr import Usd, UsdShade

from lunco.errors import InputError
from lunco.image_files import LONGEST_SIDE
from lunco.render.binds import Binds
from lunco.render.images import Texture, inspect_image
from lunco.render.scene import Resource
from lunco.shader import Shader
from lunco.stage import Stage
from lunco.text import suggest

_READERS = {"float": 1, "int": 1, "float2": 2, "float3": 3, "normal": 3, "point": 3, "vector": 3, "float4": 4}
#: By the names that an attribute's `colorSpace` may have.
_SPACES = {
    **dict.fromkeys(("srgb", "srgb_texture", "srgb_rec709_scene"), "sRGB"),
    **dict.fromkeys(("raw", "data", "identity", "linear", "lin_rec709", "lin_rec709_scene"), "raw"),
    "auto": "auto",
}


@dataclass(frozen=True)
class Reader:
    """A UsdPrimvarReader. Each gprim has its own value."""

    primvar: str
    fallback: tuple[float, ...]
    #: The bit of surface.wgsl's `from_vertex` that gives it the vertices' values instead, or 0.
    vertex_bit: int = 0

    @property
    def colour(self) -> bool:
        """Whether the vertices would give it a colour or an opacity, and not texture coordinates."""
        return len(self.fallback) != 2


Term = tuple[float, ...] | Reader


@dataclass(frozen=True)
class Recipe:
    """A material, before it meets a gprim."""

    shader: Shader
    #: For the fields that it sets, what gives their numbers, in order.
    terms: Mapping[str, Sequence[Term]]
    #: Its Shader prim, if the shader is the user's own WGSL.
    node: Usd.Prim | None = None
    resources: Mapping[str, Resource] = field(default_factory=dict)
    #: What decides whether a preview surface is blended.
    opacity: Term = (1.0,)


@dataclass(frozen=True)
class Input:
    """Where an input's connections lead."""

    #: The attribute that holds its value: the outermost on the way that has one.
    holder: Usd.Attribute | None = None
    #: The Shader prim at the end, its `info:id`, and the name of its output.
    node: Usd.Prim | None = None
    kind: str = ""
    output: str = ""


class Network:
    def __init__(self, stage: Stage, binds: Binds) -> None:
        self.stage, self.binds = stage, binds
        self._images: dict[Path, tuple[tuple[int, int], bool]] = {}

    def terminal(self, material: Usd.Prim, *names: str) -> Usd.Prim | None:
        """The Shader behind the first of these outputs that is connected. Unlike USD, it need declare no output."""
        outputs = (material.GetAttribute(f"outputs:{name}") for name in names)
        output = next((each for each in outputs if each and each.GetConnections()), None)
        prim, seen = material, set()
        while output and (sources := output.GetConnections()) and sources[0] not in seen:
            seen.add(sources[0])
            prim = self.stage.usd.GetPrimAtPath(sources[0].GetPrimPath())
            if not prim:
                raise self.stage.refusal(output, f"its source {sources[0]} is on no prim", "Connect it to a Shader.")
            output = prim.GetAttribute(sources[0].name)
        return prim if prim.IsA(UsdShade.Shader) else None

    def follow(self, node: Usd.Prim, name: str) -> Input:
        """Through the interfaces of Materials and NodeGraphs."""
        stage, attribute, holder, seen = self.stage, node.GetAttribute(f"inputs:{name}"), None, set()
        while attribute:
            seen.add(attribute.GetPath())
            holder = attribute if attribute.HasAuthoredValue() else holder
            if not (sources := attribute.GetConnections()):
                break
            if len(sources) > 1 or sources[0] in seen:
                problem = f"has {len(sources)} sources" if len(sources) > 1 else "is connected in a cycle"
                raise stage.refusal(attribute, problem, "Connect it to one output, or give it a value.")
            owner = stage.usd.GetPrimAtPath(sources[0].GetPrimPath())
            if owner and owner.IsA(UsdShade.Shader):
                kind = stage.value(owner, "info:id") or "a Shader with no info:id"
                return Input(holder, owner, str(kind), sources[0].name.removeprefix("outputs:"))
            if owner and not owner.IsA(UsdShade.NodeGraph):
                remedy = "A material is shared. Author the wire on each gprim that is bound to it."
                raise stage.refusal(attribute, f"is wired to {sources[0]}, outside its material", remedy)
            if not (following := stage.usd.GetAttributeAtPath(sources[0])):
                raise stage.refusal(attribute, f"its source {sources[0]} does not exist", "Correct the path.")
            attribute = following
        return Input(holder)

    def report_unknown(self, node: Usd.Prim, known: Collection[str]) -> None:
        for given in UsdShade.Shader(node).GetInputs():
            if given.GetBaseName() not in known:
                advice = suggest(given.GetBaseName(), known)
                self.stage.warn(given.GetAttr(), "has no effect: the shader has no such field", advice)

    def term(self, node: Usd.Prim, name: str, default: tuple[float, ...]) -> Term:
        """A numeric input that is as wide as its `default`."""
        found = self.follow(node, name)
        if reader := self.reader(node, name, found, len(default)):
            return reader
        return self._numbers(found.holder, default)

    def constant(self, node: Usd.Prim, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """Like `term`, for an input that no node may feed."""
        return self._numbers(self._holder(node, name), default)

    def _numbers(self, holder: Usd.Attribute | None, default: tuple[float, ...]) -> tuple[float, ...]:
        values = holder and self.stage.vector(holder.GetPrim(), holder.GetName(), len(default))
        if values and not all(map(math.isfinite, values)):
            raise self.stage.refusal(holder, "is infinite", "Author a finite value.")
        return values or default

    def reader(self, node: Usd.Prim, name: str, found: Input, *widths: int) -> Reader | None:
        """The reader that an input is connected to. Any other node is reported."""
        if not found.node:
            return None
        attribute = node.GetAttribute(f"inputs:{name}")
        if not (width := _READERS.get(found.kind.removeprefix("UsdPrimvarReader_"))):
            self._report_node(attribute, found)
            return None
        if width not in widths:
            remedy = f"Use a UsdPrimvarReader_float{widths[0] if widths[0] > 1 else ''}."
            raise self.stage.refusal(attribute, f"has width {widths[0]}, but is connected to a {found.kind}", remedy)
        self.report_unknown(found.node, ("varname", "fallback"))
        primvar = self.word(found.node, "varname", "").removeprefix("primvars:")
        if not re.fullmatch(r"[^\W\d]\w*(:[^\W\d]\w*)*", primvar):
            raise self.stage.refusal(found.node, "names no primvar", 'Author string inputs:varname = "name".')
        return Reader(primvar, self.constant(found.node, "fallback", (0.0,) * width))

    def _report_node(self, attribute: Usd.Attribute, found: Input) -> None:
        family = " (MaterialX)" if found.kind.startswith("ND_") else ""
        message = f"its connection has no effect: {found.kind}{family} is not supported here"
        self.stage.warn(attribute, message, "It keeps its own value.")

    def _holder(self, node: Usd.Prim, name: str) -> Usd.Attribute | None:
        if (found := self.follow(node, name)).node:
            self._report_node(node.GetAttribute(f"inputs:{name}"), found)
        return found.holder

    def word(self, node: Usd.Prim, name: str, default: str, choices: Collection[str] = ()) -> str:
        """A string or token input."""
        if not (holder := self._holder(node, name)):
            return default
        prim, name = holder.GetPrim(), holder.GetName()
        if not isinstance(value := self.stage.value(prim, name), str):
            raise self.stage.refusal(holder, f"is a {holder.GetTypeName()}", "Author a token or a string.")
        return self.stage.choice(prim, name, default, choices) if choices else value

    def texture(
        self, node: Usd.Prim, name: str, stand_in: tuple[float, ...], space: str = "auto", default_space: str = "auto"
    ) -> Texture:
        """An asset input's image, or the stand-in. The asset's colorSpace ranks between the two spaces."""
        stage, holder = self.stage, self._holder(node, name)
        if not holder or not (authored := stage.asset(holder.GetPrim(), holder.GetName())):
            return Texture(stand_in=stand_in)
        instead = f"It reads as ({', '.join(f'{value:g}' for value in stand_in)})."
        if "<UDIM>" in authored[0]:
            stage.warn(holder, "UDIM tiles are not supported", f"{instead} Join the tiles into one image.")
            return Texture(stand_in=stand_in)
        try:
            file = stage.file_at(holder.GetPrim(), holder.GetName()) or Path()
            if file not in self._images:
                self._images[file] = inspect_image(file)
        except InputError as error:
            stage.warn(holder, error.diagnostics[0].message, f"{instead} {error.diagnostics[0].remedy}")
            return Texture(stand_in=stand_in)
        size, srgb = self._images[file]
        if max(size) > LONGEST_SIDE:
            message = f"{file.name} is {size[0]}x{size[1]}, and is halved until no side is over {LONGEST_SIDE}"
            stage.warn(holder, message, "Reduce it, and it loads faster.")
        space = self._space_of(holder) or default_space if space == "auto" else space
        return Texture(file, srgb if space == "auto" else space == "sRGB")

    def _space_of(self, holder: Usd.Attribute) -> str:
        named = holder.GetColorSpace() if holder.HasColorSpace() else ""
        if named and named.lower() not in _SPACES:
            self.stage.warn(holder, f"the colour space {named} is not supported", 'Use "raw" or "sRGB".')
        return _SPACES.get(named.lower(), "")
