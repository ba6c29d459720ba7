"""Follows a gprim's material binding to its shader, and works out each uniform's value with no wire."""

from __future__ import annotations

import re
from pathlib import Path

from pxr import Usd, UsdGeom, UsdShade

from lunco.errors import InputError
from lunco.graph import Port, PortSpec, Role
from lunco.render.scene import Look
from lunco.shader import Field, Shader, load_shader
from lunco.stage import Stage, numbers
from lunco.text import suggest

_WGSL = Path(__file__).with_name("wgsl")
_SOURCE = "info:wgsl:sourceAsset"
_GREY = (0.5, 0.5, 0.5)

Values = dict[str, tuple[float, ...]]


def snake_case(name: str) -> str:
    """`rimColor` is `rim_color`, and `UVScale` is `uv_scale`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def port_spec(field: Field, aliases: tuple[str, ...] = ()) -> PortSpec:
    width = len(field.numbers)
    kinds = {kind for _, kind in field.numbers}
    return PortSpec(
        field.name,
        Role.SINK,
        description=field.label,
        default=field.default or (0.0,) * width,
        components=("rgba" if field.widget == "color" else "xyzw") if field.vector else (),
        colour=field.vector and width == 4,
        integer="f32" not in kinds,
        limits=(0, 2**32 - 1) if kinds == {"u32"} else PortSpec.limits,
        aliases=aliases,
    )


class Looks:
    """Reads each shader file and each material once."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._shaders: dict[tuple[object, ...], Shader] = {}
        self._materials: dict[str, tuple[Shader, Values] | None] = {}
        self._surface = self._shader(_WGSL / "surface.wgsl")

    def _shader(self, file: Path, /, **symbols: str) -> Shader:
        if (key := (file, *sorted(symbols.items()))) not in self._shaders:
            find, diagnostics = self._stage.assets.find, self._stage.diagnostics
            self._shaders[key] = load_shader(file, _WGSL / "prelude.wgsl", find, diagnostics, symbols)
        return self._shaders[key]

    def _symbols(self, prim: Usd.Prim) -> dict[str, str]:
        given, attribute = self._stage.value(prim, "info:wgsl:defines"), prim.GetAttribute("info:wgsl:defines")
        entries = () if given is None else given if attribute.GetTypeName().isArray else [given]
        found = [re.fullmatch(r"\s*([A-Za-z_]\w*)\s*(?:=\s*([-\w.]+)\s*)?", str(entry)) for entry in entries]
        if not all(found):
            raise self._stage.refusal(attribute, "is not a list of symbols", 'Author a string[]: ["FINE", "STEPS=8"].')
        return {each[1]: each[2] or "true" for each in found if each}

    def of(self, prim: Usd.Prim) -> tuple[Look, tuple[float, ...], bool]:
        """A gprim's look, the colour that multiplies its vertices' colours, and whether light passes through."""
        primvars = UsdGeom.PrimvarsAPI(prim)
        colour, colour_varies = self._display(primvars, "displayColor", _GREY)
        opacity, opacity_varies = self._display(primvars, "displayOpacity", (1.0,))
        varies = prim.IsA(UsdGeom.Mesh)
        tint = (*((1.0,) * 3 if varies and colour_varies else colour), 1.0 if varies and opacity_varies else opacity[0])
        shader, given = self._material(prim) or (self._surface, {})
        values = {field.name: port_spec(field).default for field in shader.fields}
        values |= {field.name: (*colour, 1.0)[: len(field.numbers)] for field in shader.fields if field.engine}
        values |= given
        if shader is self._surface:
            return (Look(shader, values, False, {}), tint, opacity_varies or min(*opacity, *values["opacity"]) < 1)
        for field in shader.fields:
            if (primvar := primvars.FindPrimvarWithInheritance(field.name)) and primvar.HasAuthoredValue():
                values[field.name] = self._fit(primvar.GetAttr(), field)
        aliases = {
            snake_case(name.removeprefix("inputs:")): (name,)
            for name in prim.GetAuthoredPropertyNames()
            if name.startswith("inputs:") and not name.islower()
        }
        return Look(shader, values, True, aliases), tint, opacity_varies or opacity[0] < 1

    def _display(
        self, primvars: UsdGeom.PrimvarsAPI, name: str, default: tuple[float, ...]
    ) -> tuple[tuple[float, ...], bool]:
        """A primvar's first value, and whether it varies over the surface."""
        primvar = primvars.FindPrimvarWithInheritance(name)
        found = primvar.Get(self._stage.start) if primvar else None
        if found is None or (primvar.GetTypeName().isArray and not len(found)):
            return default, False
        first = numbers(found[0] if primvar.GetTypeName().isArray else found, primvar.GetTypeName())
        if not first or len(first) != len(default):
            raise self._stage.refusal(primvar.GetAttr(), f"is a {primvar.GetTypeName()}", "Correct its type.")
        return first, primvar.GetInterpolation() != "constant"

    def _material(self, prim: Usd.Prim) -> tuple[Shader, Values] | None:
        stage = self._stage
        material, binding = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()
        if not material:
            ancestor = prim
            while ancestor and not binding:
                binding, ancestor = ancestor.GetRelationship("material:binding"), ancestor.GetParent()
            if binding and (target := stage.target(binding.GetPrim(), binding.GetName())):
                raise stage.refusal(binding, f"names {target.GetPath()}, which is not a Material", "Bind a Material.")
            return None
        path = str(material.GetPath())
        if path not in self._materials:
            self._materials[path] = self._read_material(material)
        return self._materials[path]

    def _read_material(self, material: UsdShade.Material) -> tuple[Shader, Values] | None:
        stage, fallback = self._stage, "Its gprims show their displayColor."
        node = self._surface_of(material.GetPrim())
        if not node:
            if not material.GetPrim().HasAttribute("physics:dynamicFriction"):
                stage.warn(material.GetPrim(), "has no Shader connected to outputs:surface", fallback)
            return None
        prim = node.GetPrim()
        file = stage.file_at(prim, _SOURCE)
        shader = self._shader(file, **self._symbols(prim)) if file else self._surface
        if not shader.entry or not (file or stage.value(prim, "info:id") == "UsdPreviewSurface"):
            stage.warn(prim, f"has no {_SOURCE} with a @fragment function, and is no UsdPreviewSurface", fallback)
            return None
        if prim.HasAttribute("info:wgsl:vertexAsset"):
            stage.warn(prim.GetAttribute("info:wgsl:vertexAsset"), "vertex stages are not supported", "Remove it.")
        fields = {field.name: field for field in shader.fields}
        values: Values = {} if file else {"use_display_color": (0.0,)}
        for given in node.GetInputs():
            field = fields.get(given.GetBaseName()) or fields.get(snake_case(given.GetBaseName()))
            attribute = self._value_source(given.GetAttr())
            if field and attribute:
                values[field.name] = self._fit(attribute, field)
            elif attribute:
                stage.warn(
                    given.GetAttr(), "has no effect: the shader has no such field", suggest(given.GetBaseName(), fields)
                )
        return shader, values

    def _surface_of(self, prim: Usd.Prim) -> UsdShade.Shader:
        """The Shader behind a material's surface output. Unlike USD, this needs no output declared on it."""
        output = prim.GetAttribute("outputs:wgsl:surface") or prim.GetAttribute("outputs:surface")
        seen = set()
        while output and (sources := output.GetConnections()) and sources[0] not in seen:
            seen.add(sources[0])
            prim = self._stage.usd.GetPrimAtPath(sources[0].GetPrimPath())
            if not prim:
                raise self._stage.refusal(output, f"its source {sources[0]} is on no prim", "Connect it to a Shader.")
            output = prim.GetAttribute(sources[0].name)
        return UsdShade.Shader(prim)

    def _value_source(self, attribute: Usd.Attribute) -> Usd.Attribute | None:
        """The attribute whose value a Shader's input takes, through the Material's interface."""
        stage, found, seen = self._stage, None, set()
        while attribute and attribute.GetPath() not in seen:
            seen.add(attribute.GetPath())
            found = attribute if attribute.HasAuthoredValue() else found
            if not (sources := attribute.GetConnections()):
                break
            owner = stage.usd.GetPrimAtPath(sources[0].GetPrimPath())
            if owner and owner.IsA(UsdShade.Shader):
                stage.warn(
                    attribute, "has no effect: textures and shader networks are not supported", "Author a value."
                )
                break
            if not (owner and owner.IsA(UsdShade.NodeGraph) and stage.usd.GetAttributeAtPath(sources[0])):
                remedy = "A material is shared. Author the wire on each gprim that is bound to it."
                raise stage.refusal(attribute, f"is wired to {sources[0]}, outside its material", remedy)
            attribute = stage.usd.GetAttributeAtPath(sources[0])
        return found

    def _fit(self, attribute: Usd.Attribute, field: Field) -> tuple[float, ...]:
        values = self._stage.vector(attribute.GetPrim(), attribute.GetName()) or ()
        try:
            return Port(field.name, port_spec(field), 0).fit(values)
        except InputError as error:
            (found,) = error.diagnostics
            raise self._stage.refusal(attribute, f"the {field.type} uniform {found.message}", found.remedy) from None
