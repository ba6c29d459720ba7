"""Follows material bindings, and reads each material and each shader file once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pxr import Usd, UsdShade

from lunco.errors import InputError
from lunco.graph import Port
from lunco.live_textures import TextureSpec
from lunco.render.binds import Binds
from lunco.render.network import Network, Recipe, Term
from lunco.render.preview import display_recipe, preview_recipe
from lunco.render.scene import Nearest, Resource
from lunco.shader import Field, Shader, load_shader, port_spec
from lunco.stage import Stage
from lunco.stage.defines import read_defines
from lunco.text import snake_case, suggest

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
    def __init__(self, stage: Stage, binds: Binds) -> None:
        self._stage, self._network = stage, Network(stage, binds)
        self._shaders: dict[tuple[object, ...], Shader] = {}
        self._materials: dict[Usd.Prim, Recipe] = {}
        self._variants: dict[tuple[Shader, frozenset[str]], Shader] = {}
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
            if binding and (lost := [path for path in binding.GetTargets() if not stage.usd.GetPrimAtPath(path)]):
                materials = (str(each.GetPath()) for each in stage.prims if each.IsA(UsdShade.Material))
                message = f"names {lost[0]}, which is not on the stage, so the display colour is used"
                stage.warn(binding, message, suggest(str(lost[0]), materials))
            elif binding and (target := stage.target(binding.GetPrim(), binding.GetName())):
                raise stage.refusal(binding, f"names {target.GetPath()}, which is not a Material", "Bind a Material.")
            return self.display
        if material.GetPrim() not in self._materials:
            self._materials[material.GetPrim()] = self._read(material.GetPrim())
        recipe = self._materials[material.GetPrim()]
        if recipe.node and (own := self._bound(prim, recipe.shader)):
            recipe = replace(recipe, resources=self._resources(recipe.node, recipe.shader, prim, own))
        return self._with_own_layout(recipe)

    def _with_own_layout(self, recipe: Recipe) -> Recipe:
        """Gprims that share a shader share its layout, and that says what is not filtered."""
        unfiltered = frozenset(
            name
            for name, each in recipe.resources.items()
            if isinstance(each, Nearest) or (isinstance(each, TextureSpec) and not each.filterable)
        )
        if not unfiltered:
            return recipe
        return replace(recipe, shader=self._variants.setdefault((recipe.shader, unfiltered), replace(recipe.shader)))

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
        known = _spellings(node, shader)
        network.report_unknown(node, {*known, *known.values()})
        terms: dict[str, list[Term]] = {}
        for field in shader.fields:
            found, width = network.follow(node, known[field.name]), len(field.numbers)
            widths = (width, 3) if port_spec(field).colour else (width,)
            if reader := network.reader(node, known[field.name], found, *widths):
                terms[field.name] = [reader]
            elif found.holder:
                terms[field.name] = [fit(stage, found.holder, field)]
        return Recipe(shader, terms, node, self._resources(node, shader, node, {}))

    def _bound(self, prim: Usd.Prim, shader: Shader) -> dict[str, TextureSpec]:
        names = [name for name, kind in shader.resources.items() if kind == "texture"]
        return self._network.binds.on(prim, names, shader.file.name)

    def _resources(
        self, node: Usd.Prim, shader: Shader, user: Usd.Prim, own: Mapping[str, TextureSpec]
    ) -> dict[str, Resource]:
        """`own` is what the gprim `user` binds."""
        network, known = self._network, _spellings(node, shader)
        textures: dict[str, Resource] = {**self._bound(node, shader), **own}
        samplers = {}
        for name, kind in shader.resources.items():
            if kind == "sampler":
                samplers[name] = network.word(node, known[name], "", ("repeat", "mirror", "clamp"))
            elif name in textures:
                continue
            elif "normal" in name.lower():
                textures[name] = network.texture(node, known[name], _FLAT, default_space="raw")
            else:
                textures[name] = network.texture(node, known[name], _WHITE)
        return textures | {n: network.binds.sampler(user, shader, n, textures, wrap) for n, wrap in samplers.items()}


def _spellings(node: Usd.Prim, shader: Shader) -> dict[str, str]:
    """For each field and resource, the name of its input."""
    known = {name: name for name in (*(field.name for field in shader.fields), *shader.resources)}
    for name in (given.GetBaseName() for given in UsdShade.Shader(node).GetInputs()):
        if name not in known and snake_case(name) in known:
            known[snake_case(name)] = name
    return known
