"""Reads a UsdPreviewSurface and its UsdUVTexture and UsdTransform2d nodes into the fields of surface.wgsl."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pxr import Usd

from lunco.render.binds import sampler_for
from lunco.render.network import Input, Network, Reader, Recipe, Term
from lunco.render.scene import Nearest, Resource, Wrap
from lunco.shader import Shader
from lunco.text import snake_case, suggest

#: Gives surface.wgsl for some symbols.
Variant = Callable[[Mapping[str, object]], Shader]

#: The inputs that may have a texture, with their defaults. surface.wgsl numbers them in this order.
_INPUTS = {
    "diffuseColor": (0.18, 0.18, 0.18),
    "emissiveColor": (0.0, 0.0, 0.0),
    "specularColor": (0.0, 0.0, 0.0),
    "normal": (0.0, 0.0, 1.0),
    "metallic": (0.0,),
    "roughness": (0.5,),
    "clearcoat": (0.0,),
    "clearcoatRoughness": (0.01,),
    "opacity": (1.0,),
    "ior": (1.5,),
    "occlusion": (1.0,),
}
_SWITCHES = ("useSpecularWorkflow", "opacityThreshold")
_BITS = {name: 1 << number for number, name in enumerate(_INPUTS)}
_TEXTURE_INPUTS = ("file", "st", "wrapS", "wrapT", "fallback", "scale", "bias", "sourceColorSpace")
_WRAPS = ("black", "clamp", "repeat", "mirror", "useMetadata")
_CHANNELS = {"r": 0, "g": 1, "b": 2, "a": 3, "rgb": 4, "rgba": 4}
_UNMOVED = {"scale": (1.0, 1.0), "translation": (0.0, 0.0), "rotation": (0.0,)}
#: What a mesh has for each vertex, beside its texture coordinates.
_ON_VERTICES = {("displayColor", 3), ("displayOpacity", 1)}


@dataclass(frozen=True)
class _Map:
    texture: Resource
    wrap: Wrap | Nearest
    #: The members of surface.wgsl's `Map`, up to its transforms.
    terms: list[Term]
    #: In the order in which they apply.
    transforms: list[list[Term]]


def display_recipe(variant: Variant) -> Recipe:
    """The look of a gprim with no material."""
    terms: dict[str, list[Term]] = {snake_case(name): [value] for name, value in _INPUTS.items()}
    opacity = Reader("displayOpacity", (1.0,), _BITS["opacity"])
    colour = Reader("displayColor", (0.5, 0.5, 0.5), _BITS["diffuseColor"])
    terms |= {"diffuse_color": [colour], "opacity": [opacity], "roughness": [(0.8,)], "presence": [(1.0,)]}
    return Recipe(variant({}), terms, opacity=opacity)


def preview_recipe(network: Network, node: Usd.Prim, variant: Variant) -> Recipe:
    network.report_unknown(node, (*_INPUTS, *_SWITCHES, "opacityMode", "displacement"))
    if network.follow(node, "displacement").node or network.term(node, "displacement", (0.0,)) != (0.0,):
        network.stage.warn(node.GetAttribute("inputs:displacement"), "displacement is not supported", "Use normal.")
    terms = {snake_case(name): [network.term(node, name, (0.0,))] for name in _SWITCHES}
    mode = network.word(node, "opacityMode", "transparent", ("transparent", "presence"))
    terms["presence"] = [(float(mode == "presence"),)]
    maps: dict[str, _Map] = {}
    for name, default in _INPUTS.items():
        term: Term = default
        if (found := network.follow(node, name)).node and found.kind == "UsdUVTexture":
            maps[name] = _read_map(network, node.GetAttribute(f"inputs:{name}"), found)
        else:
            term = network.term(node, name, default)
        if isinstance(term, Reader) and (term.primvar, len(default)) in _ON_VERTICES:
            term = replace(term, vertex_bit=_BITS[name])
        terms[snake_case(name)] = [term]
    opacity = (0.0,) if "opacity" in maps else terms["opacity"][0]
    (threshold,) = terms["opacity_threshold"]
    # A shader that can discard loses the early depth test.
    symbols = {"CUT_OUT": 1} if isinstance(threshold, Reader) or threshold[0] > 0 else {}
    if symbols and not isinstance(threshold, Reader):
        opacity = (1.0,)
    if not maps:
        return Recipe(variant(symbols), terms, opacity=opacity)

    depth = max(1, *(len(each.transforms) for each in maps.values()))
    resources: dict[str, Resource] = {}
    terms["maps"] = []
    for name, each in maps.items():
        padding = [*_UNMOVED.values()] * (depth - len(each.transforms))
        terms["maps"] += [*each.terms, *(term for transform in each.transforms for term in transform), *padding]
        resources |= {f"{snake_case(name)}_map": each.texture, f"{snake_case(name)}_sampler": each.wrap}
    symbols |= {"MAPPED": sum(_BITS[name] for name in maps), "MAPS": len(maps), "TRANSFORMS": depth}
    return Recipe(variant(symbols), terms, resources=resources, opacity=opacity)


def _read_map(network: Network, attribute: Usd.Attribute, found: Input) -> _Map:
    stage, node = network.stage, found.node
    if found.output not in _CHANNELS:
        raise stage.refusal(attribute, f"a UsdUVTexture has no output {found.output}", suggest(found.output, _CHANNELS))
    network.report_unknown(node, _TEXTURE_INPUTS)
    space = network.word(node, "sourceColorSpace", "auto", ("auto", "raw", "sRGB"))
    wraps = [network.word(node, name, "useMetadata", _WRAPS) for name in ("wrapS", "wrapT")]
    texture: Resource
    if live := network.binds.on(node, ["file"], "a UsdUVTexture").get("file"):
        texture, filled, wraps = live, True, [live.wrap if wrap == "useMetadata" else wrap for wrap in wraps]
        if space == "sRGB":
            stage.warn(node, f"its sourceColorSpace has no effect: {live.path} is linear", "Remove it.")
    else:
        texture = network.texture(node, "file", network.constant(node, "fallback", (0.0, 0.0, 0.0, 1.0)), space)
        filled = texture.file is not None
    black = [wrap in ("black", "useMetadata") for wrap in wraps]

    transforms: list[list[Term]] = []
    source, name, seen = node, "st", set()
    while (before := network.follow(source, name)).kind == "UsdTransform2d":
        source, name = before.node, "in"
        if source in seen:
            raise stage.refusal(source, "is connected in a cycle", "Connect inputs:in to a UsdPrimvarReader_float2.")
        seen.add(source)
        network.report_unknown(source, ("in", *_UNMOVED))
        transforms.insert(0, [network.term(source, key, value) for key, value in _UNMOVED.items()])
    if filled and before == Input():
        stage.warn(source, f"has no inputs:{name}, so one texel covers it", "Connect a UsdPrimvarReader_float2.")
    st = network.term(source, name, (0.0, 0.0))
    terms = [
        network.term(node, "scale", (1.0,) * 4),
        network.term(node, "bias", (0.0,) * 4),
        tuple(float(each and filled) for each in black),
        replace(st, vertex_bit=_BITS[attribute.GetBaseName()] << 16) if isinstance(st, Reader) else st,
        (float(_CHANNELS[found.output]),),
    ]
    wrap = "clamp" if black[0] else wraps[0], "clamp" if black[1] else wraps[1]
    return _Map(texture, sampler_for(texture, wrap), terms, transforms)
