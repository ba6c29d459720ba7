"""Follows material bindings, and reads each material and each shader file once."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from pxr import Usd, UsdShade

from lunco.errors import InputError
from lunco.graph import Port
from lunco.render.images import Texture
from lunco.render.network import Network, Recipe, Term
from lunco.render.preview import display_recipe, preview_recipe
from lunco.render.scene import Wrap
from lunco.shader import Field, Shader, load_shader, port_spec
from lunco.stage import Stage
from lunco.stage.defines import read_defines
from lunco.text import snake_case

_WGSL = Path(__file__).with_name("wgsl")
_SOURCE = "info:wgsl:sourceAsset"
_FALLBACK = "Its gprims show their displayColor."
_CONTEXTS = {"mtlx": "MaterialX", "mdl": "MDL", "ri": "RenderMan"}
_WHITE, _FLAT = (1.0, 1.0, 1.0, 1.0), (0.5, 0.5, 1.0, 1.0)


def fit(stage: Stage, attribute: Usd.Attribute, field: Field) -> tuple[float, ...]:
    """An attribute's value as a field takes it."""
    values = stage.vector(attribute.GetPrim(), attribute.GetName()) or ()
    try:
        return Port(field.name, port_spec(field), 0).fit(values)
    except InputError as error:
        (found,) = error.diagnostics
        raise stage.refusal(attribute, f"the {field.type} uniform {found.message}", found.remedy) from None


class Recipes:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._network = stage, Network(stage)
        self._shaders: dict[tuple[object, ...], Shader] = {}
        self._materials: dict[Usd.Prim, Recipe] = {}
        #: For gprims with no material that lunco can draw.
        self.display = display_recipe(self._shader)

    def _shader(self, symbols: Mapping[str, object], file: Path = _WGSL / "surface.wgsl") -> Shader:
        texts = {name: str(value) for name, value in symbols.items()}
        if (key := (file, *sorted(texts.items()))) not in self._shaders:
            find, diagnostics = self._stage.assets.find, self._stage.diagnostics
            self._shaders[key] = load_shader(file, _WGSL / "prelude.wgsl", find, diagnostics, texts)
        return self._shaders[key]

    def bound_to(self, prim: Usd.Prim) -> Recipe:
        stage = self._stage
        material, binding = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()
        if not material:
            ancestor = prim
            while ancestor and not binding:
                binding, ancestor = ancestor.GetRelationship("material:binding"), ancestor.GetParent()
            if binding and (target := stage.target(binding.GetPrim(), binding.GetName())):
                raise stage.refusal(binding, f"names {target.GetPath()}, which is not a Material", "Bind a Material.")
            return self.display
        if material.GetPrim() not in self._materials:
            self._materials[material.GetPrim()] = self._read(material.GetPrim())
        return self._materials[material.GetPrim()]

    def _read(self, material: Usd.Prim) -> Recipe:
        stage, terminal = self._stage, self._network.terminal
        node = terminal(material, "wgsl:surface", "surface")
        for name in ("displacement", "volume"):
            if terminal(material, name) not in (None, node):
                stage.warn(material.GetAttribute(f"outputs:{name}"), f"{name} is not supported", "Remove it.")
        if not node:
            if foreign := [name for context, name in _CONTEXTS.items() if terminal(material, f"{context}:surface")]:
                stage.warn(material, f"{foreign[0]} is not supported", f"{_FALLBACK} Add a UsdPreviewSurface.")
            elif not material.HasAttribute("physics:dynamicFriction"):
                stage.warn(material, "has no Shader connected to outputs:surface", _FALLBACK)
            return self.display
        if (file := stage.file_at(node, _SOURCE)) and (shader := self._shader(read_defines(stage, node), file)).entry:
            return self._read_wgsl(node, shader)
        if (kind := str(stage.value(node, "info:id") or "")) == "UsdPreviewSurface" and not file:
            return preview_recipe(self._network, node, self._shader)
        if kind and not file:
            stage.warn(node, f"{kind}{' (MaterialX)' * kind.startswith('ND_')} is not supported", _FALLBACK)
        else:
            stage.warn(node, f"has no {_SOURCE} with a @fragment function, and is no UsdPreviewSurface", _FALLBACK)
        return self.display

    def _read_wgsl(self, node: Usd.Prim, shader: Shader) -> Recipe:
        stage, network = self._stage, self._network
        if node.HasAttribute("info:wgsl:vertexAsset"):
            stage.warn(node.GetAttribute("info:wgsl:vertexAsset"), "vertex stages are not supported", "Remove it.")
        known = {name: name for name in (*(field.name for field in shader.fields), *shader.resources)}
        for name in (given.GetBaseName() for given in UsdShade.Shader(node).GetInputs()):
            if name not in known and snake_case(name) in known:
                known[snake_case(name)] = name
        network.report_unknown(node, {*known, *known.values()})
        terms: dict[str, list[Term]] = {}
        for field in shader.fields:
            found, width = network.follow(node, known[field.name]), len(field.numbers)
            widths = (width, 3) if port_spec(field).colour else (width,)
            if reader := network.reader(node, known[field.name], found, *widths):
                terms[field.name] = [reader]
            elif found.holder:
                terms[field.name] = [fit(stage, found.holder, field)]
        resources: dict[str, Texture | Wrap] = {}
        for name, kind in shader.resources.items():
            if kind == "sampler":
                wrap = network.word(node, known[name], "repeat", ("repeat", "mirror", "clamp"))
                resources[name] = wrap, wrap
            elif "normal" in name.lower():
                resources[name] = network.texture(node, known[name], _FLAT, default_space="raw")
            else:
                resources[name] = network.texture(node, known[name], _WHITE)
        return Recipe(shader, terms, True, resources)
