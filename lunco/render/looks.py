"""Gives a material the values of one gprim: each uniform's value with no wire, and the primvars that it reads."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from pxr import Usd, UsdGeom

from lunco.graph import PortSpec, Role
from lunco.render.binds import Binds
from lunco.render.images import Texture
from lunco.render.network import Reader, Recipe
from lunco.render.recipes import Recipes, fit
from lunco.render.scene import Look, Primvar, Resource
from lunco.shader import Field, port_spec
from lunco.stage import Stage, numbers
from lunco.stage.authored import is_wired_primvar
from lunco.text import snake_case

_GREY = (0.5, 0.5, 0.5)


@dataclass(frozen=True)
class _Found:
    """A primvar as one gprim has it."""

    #: Its first value, if it has any.
    value: tuple[float, ...] | None
    varies: bool
    attribute: Usd.Attribute | None


class Looks:
    def __init__(self, stage: Stage, binds: Binds) -> None:
        self._stage, self._recipes = stage, Recipes(stage, binds)
        self._wires: dict[Usd.Prim, Mapping[str, Usd.Prim]] = {}
        instancers = [prim for prim in stage.prims if prim.IsA(UsdGeom.PointInstancer)]
        #: The prototypes whose instancer gives them a colour, and an opacity.
        self._painted = {
            name: [
                root
                for prim in instancers
                if prim.GetAttribute(f"primvars:{name}").IsValid()
                for root in UsdGeom.PointInstancer(prim).GetPrototypesRel().GetTargets()
            ]
            for name in ("displayColor", "displayOpacity")
        }

    def of(self, prim: Usd.Prim) -> tuple[Look, tuple[float, ...], bool]:
        """A gprim's look, the colour that multiplies its vertices' colours, and whether light passes through.

        A GeomSubset has its own material, and those of its mesh's primvars that it does not author.
        """
        gprim = prim.GetParent() if prim.IsA(UsdGeom.Subset) else prim
        colour, opacity = self._find(gprim, "displayColor", 3), self._find(gprim, "displayOpacity", 1)
        on_vertices = gprim.IsA(UsdGeom.Mesh)
        tint = (
            *((1.0,) * 3 if on_vertices and colour.varies else colour.value or _GREY),
            *((1.0,) if on_vertices and opacity.varies else opacity.value or (1.0,)),
        )
        clear = opacity.varies or (opacity.value or (1.0,))[0] < 1
        recipe = self._recipes.bound_to(prim)
        if recipe.node:
            return self._wgsl_look(prim, recipe, colour.value or _GREY), tint, clear
        look = self._preview_look(prim, recipe)
        if not isinstance(recipe.opacity, Reader):
            return look, tint, recipe.opacity[0] < 1
        return look, tint, clear or any(primvar.field == "opacity" for primvar in look.primvars)

    def _wgsl_look(self, prim: Usd.Prim, recipe: Recipe, colour: tuple[float, ...]) -> Look:
        aliases = {
            snake_case(name.removeprefix("inputs:")): (name,)
            for name in prim.GetAuthoredPropertyNames()
            if name.startswith("inputs:") and not name.islower()
        }
        values, primvars = {}, []
        for field in recipe.shader.fields:
            name, (term,) = field.name, recipe.terms.get(field.name, [_default(field, colour)])
            values[name] = (*term.fallback, 1.0)[: len(field.numbers)] if isinstance(term, Reader) else term
            gprim = _holder(prim, name)
            primvar = UsdGeom.PrimvarsAPI(gprim).FindPrimvarWithInheritance(name)
            if given := bool(primvar and primvar.HasAuthoredValue()):
                values[name] = fit(self._stage, primvar.GetAttr(), field)
            wired_on = self._wired(gprim).get(name)
            if name in aliases or prim.HasAttribute(f"inputs:{name}") or wired_on == prim:
                continue
            if wired_on:
                width = len(self._find(gprim, name, len(field.numbers), 3).value or values[name])
                primvars.append(self._port(gprim, Reader(name, values[name][:width]), name, 0))
            elif isinstance(term, Reader) and not given and term.primvar != name:
                primvars.append(self._port(_holder(prim, term.primvar), term, name, 0))
        return Look(recipe.shader, values, True, aliases, "", tuple(primvars), _resources(recipe))

    def _preview_look(self, prim: Usd.Prim, recipe: Recipe) -> Look:
        values, primvars, from_vertex, uv_sets = {}, [], 0, []
        for field in recipe.shader.fields:
            row: list[float] = []
            for term in recipe.terms.get(field.name, [(0.0,) * len(field.numbers)]):
                if not isinstance(term, Reader):
                    row += term
                    continue
                gprim = _holder(prim, term.primvar)
                if self._is_on_vertices(gprim, term, recipe):
                    from_vertex |= term.vertex_bit
                    uv_sets += [] if term.colour else [term.primvar]
                else:
                    primvars.append(self._port(gprim, term, field.name, len(row)))
                row += term.fallback
            values[field.name] = tuple(row)
        values["from_vertex"] = (float(from_vertex),)
        if len(uv_sets := list(dict.fromkeys(uv_sets))) > 1:
            message = f"several uv sets in one material are not supported: {', '.join(uv_sets)}"
            self._stage.warn(prim, message, f"All its textures use {uv_sets[0]}.")
        return Look(recipe.shader, values, False, {}, next(iter(uv_sets), ""), tuple(primvars), _resources(recipe))

    def _is_on_vertices(self, gprim: Usd.Prim, reader: Reader, recipe: Recipe) -> bool:
        """Whether a reader is served by the vertices' colours or texture coordinates, and so is no port."""
        name = reader.primvar
        if not reader.vertex_bit or name in self._wired(gprim) or _has_input(gprim, name):
            return False
        if recipe is self._recipes.display:
            return True
        found = self._find(gprim, name, len(reader.fallback))
        if reader.colour:
            return found.value is not None or any(gprim.GetPath().HasPrefix(root) for root in self._painted[name])
        if found.value is None and name == "st" and gprim.IsA(UsdGeom.Mesh):
            kinds = (each.GetTypeName() for each in UsdGeom.PrimvarsAPI(gprim).GetPrimvarsWithAuthoredValues())
            if not any("2" in str(kind) for kind in kinds):
                self._stage.warn(gprim, "has no primvars:st, so one texel of each texture covers it", "Author it.")
        return found.varies or found.value is None

    def _port(self, gprim: Usd.Prim, reader: Reader, field: str, offset: int) -> Primvar:
        stage, name, width = self._stage, reader.primvar, len(reader.fallback)
        found, wired_on = self._find(gprim, name, width), self._wired(gprim).get(name)
        if found.varies and (wired_on or _has_input(gprim, name)):
            raise stage.refusal(found.attribute, "varies over the surface, so it cannot be driven", "Make it constant.")
        if found.varies:
            message = "varies over the surface, which only displayColor, displayOpacity and one uv set may"
            stage.warn(found.attribute, message, "Its first value is used throughout.")
        owner = wired_on or gprim
        taken = owner != gprim and owner.HasAttribute(f"inputs:{name}")  # by the interface of a component
        is_colour = found.attribute.GetRoleName() == "Color" if found.attribute else "color" in field
        spec = PortSpec(
            f"primvars:{name}" if taken else name,
            Role.SINK,
            description="primvar",
            default=found.value or reader.fallback,
            components=() if width == 1 else "rgba" if is_colour else "xyzw",
            colour=width == 4,
            aliases=(f"primvars:{name}",),
        )
        return Primvar(str(owner.GetPath()), spec, field, offset)

    def _wired(self, prim: Usd.Prim) -> Mapping[str, Usd.Prim]:
        """The primvars that a wire drives, each with the prim that has the wire: this one or an ancestor."""
        if prim not in self._wires:
            above, names = self._wired(prim.GetParent()) if prim.GetParent() else {}, prim.GetAuthoredPropertyNames()
            hiding = ("primvars:", "inputs:") if prim.IsA(UsdGeom.Gprim) or prim.IsA(UsdGeom.Subset) else ("primvars:",)
            wires = {name: owner for name, owner in above.items() if not any(side + name in names for side in hiding)}
            own = {name.removeprefix("primvars:"): prim for name in names if is_wired_primvar(prim, name)}
            self._wires[prim] = wires | own
        return self._wires[prim]

    def _find(self, gprim: Usd.Prim, name: str, *widths: int) -> _Found:
        primvar = UsdGeom.PrimvarsAPI(gprim).FindPrimvarWithInheritance(name)
        if not primvar:
            return _Found(None, False, None)
        attribute, kind, given = primvar.GetAttr(), primvar.GetTypeName(), primvar.Get(self._stage.start)
        if given is None or (kind.isArray and not len(given)):
            return _Found(None, False, attribute)
        index = next(iter(primvar.GetIndices(self._stage.start)), 0) if kind.isArray else 0
        first = numbers(given[index if 0 <= index < len(given) else 0] if kind.isArray else given, kind)
        if not first or len(first) not in widths:
            raise self._stage.refusal(
                attribute, f"is a {kind}", f"Correct its type: it is read with width {widths[0]}."
            )
        varies = primvar.GetInterpolation() != "constant"
        if not varies and not all(map(math.isfinite, first)):
            raise self._stage.refusal(attribute, "is not finite", "Author a finite value.")
        return _Found(first, varies, attribute)


def _holder(prim: Usd.Prim, name: str) -> Usd.Prim:
    """The prim whose primvar counts: for a subset that says nothing of it, the mesh."""
    if prim.IsA(UsdGeom.Subset) and not (prim.HasAttribute(f"primvars:{name}") or _has_input(prim, name)):
        return prim.GetParent()
    return prim


def _has_input(prim: Usd.Prim, name: str) -> bool:
    """Whether it authors a primvar's port, whole or by a component."""
    return any(prim.HasAttribute(f"inputs:{name}{part}") for part in ("", *(f"_{each}" for each in "rgbaxyzw")))


def _default(field: Field, colour: tuple[float, ...]) -> tuple[float, ...]:
    return (*colour, 1.0)[: len(field.numbers)] if field.engine else port_spec(field).default


def _resources(recipe: Recipe) -> tuple[Resource, ...]:
    unused: dict[str, Resource] = {"texture": Texture(), "sampler": ("repeat", "repeat")}
    return tuple(recipe.resources.get(name) or unused[kind] for name, kind in recipe.shader.resources.items())
