"""A composed stage, with typed readers whose errors name the layer, the line and the property."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Ar, Gf, Sdf, Tf, Usd, UsdGeom, UsdPhysics

from lunco.errors import Diagnostics, InputError, Place, refusal
from lunco.stage.assets import Assets
from lunco.stage.layers import Layers
from lunco.stage.locate import index_lines
from lunco.stage.vocabulary import movable_types
from lunco.text import read_text, suggest

DEFAULT_TICK_RATE = 60.0
#: How the names of physics properties start.
PHYSICS = ("physics:", "physx", "drive:", "limit:")
#: What is defined below a prim, even below an `over` or a `class`.
DEFINED = Usd.TraverseInstanceProxies(Usd.PrimIsActive & Usd.PrimHasDefiningSpecifier)
_QUATERNIONS = (Gf.Quatf, Gf.Quatd, Gf.Quath)


def all_prims(usd: Usd.Stage) -> Iterator[Usd.Prim]:
    """Every active, defined prim, those inside instances included."""
    yield from usd.Traverse(Usd.TraverseInstanceProxies())


def is_xformable(prim: Usd.Prim) -> bool:
    """Whether a prim has a transform, which USD does not know of lunco's types unless their plugin is registered."""
    return bool(prim.IsA(UsdGeom.Xformable)) or prim.GetTypeName() in movable_types()


def to_world(prim: Usd.Prim, cache: UsdGeom.XformCache) -> Gf.Matrix4d:
    """The cache alone passes over the transforms of lunco's own types, if USD does not know them."""
    own = prim
    while own and own.GetTypeName() not in movable_types():
        own = own.GetParent()
    if not own or own.IsA(UsdGeom.Xformable):
        return cache.GetLocalToWorldTransform(prim)
    below, reset = cache.ComputeRelativeTransform(prim, own)
    if reset:
        return below
    matrix = below * (xformable := UsdGeom.Xformable(own)).GetLocalTransformation(cache.GetTime())
    return matrix if xformable.GetResetXformStack() else matrix * to_world(own.GetParent(), cache)


def applied_schemas(prim: Usd.Prim) -> list[str]:
    """The API schemas applied to a prim, whether or not USD knows them."""
    return list(prim.GetPrimTypeInfo().GetAppliedAPISchemas())


def numbers(value: Any, type_name: Sdf.ValueTypeName) -> tuple[float, ...] | None:
    """A USD value as flat doubles (a quaternion as w, x, y, z), or None if it is not numeric.

    A `float` gives the decimal that its author wrote: 0.1, not 0.10000000149.
    """
    if type(value) is float:
        return (float(str(np.float32(value))) if _is_single(type_name) else value,)
    if isinstance(value, _QUATERNIONS):
        value = (value.real, *value.imaginary)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return None
    if _is_single(type_name):
        return tuple(float(str(item)) for item in array.astype(np.float32).ravel())
    return tuple(array.astype(np.float64).ravel().tolist())


@functools.cache
def _is_single(type_name: Sdf.ValueTypeName) -> bool:
    return bool(type_name.scalarType.cppTypeName.endswith(("float", "f")))


@functools.cache
def _python_type(type_name: Sdf.ValueTypeName) -> type:
    return type(type_name.defaultValue)


class Stage:
    """What participants read at load. Nothing reads it during a tick."""

    def __init__(
        self,
        usd: Usd.Stage,
        layers: Layers,
        assets: Assets,
        diagnostics: Diagnostics,
        top_layers: Sequence[Sdf.Layer],
        dt: float | None,
    ) -> None:
        self.usd = usd
        self.assets = assets
        self.diagnostics = diagnostics
        #: Prims that could not be read. Their missing ports need no errors of their own.
        self.refused: set[str] = set()
        #: Attributes that are no ports, but whose time samples a participant follows, or has warned of.
        self.heeded: set[Sdf.Path] = set()
        self._layers = layers
        self._asked: set[tuple[Sdf.Path, str]] = set()
        self._found: dict[tuple[str, Path], Path | None] = {}
        self._lines: dict[str, dict[str, int]] = {}
        self._underlays: dict[Sdf.Layer, dict[str, Place]] = {}
        self.file = _shown(layers.file(usd.GetRootLayer()))
        #: In path order, so that the order of prims in a file never changes a result.
        self.prims: list[Usd.Prim] = sorted(all_prims(usd), key=lambda prim: prim.GetPath())
        self.metres: float = UsdGeom.GetStageMetersPerUnit(usd)
        self.kilograms: float = UsdPhysics.GetStageKilogramsPerUnit(usd)
        self.z_up: bool = UsdGeom.GetStageUpAxis(usd) == "Z"
        #: The time codes in a second, and the one that is time 0 of a run.
        self.rate: float = usd.GetTimeCodesPerSecond()
        self.start = next((self._code(x, x.startTimeCode) for x in top_layers if x.HasStartTimeCode()), 0.0)
        self._transforms = UsdGeom.XformCache(self.start)
        for name, value in (
            ("metersPerUnit", self.metres),
            ("kilogramsPerUnit", self.kilograms),
            ("timeCodesPerSecond", self.rate),
        ):
            _positive(value, Place(self.file, subject=name))
        self.dt = self._read_dt(top_layers) if dt is None else _positive(dt, Place(subject="dt"))
        #: The tick for which substeps and periods are counted. A check of convergence halves `dt` alone.
        self.nominal_dt = self.dt
        #: Seconds in the stage's time range, or None if it has none.
        self.duration = self._read_duration(top_layers)

    @property
    def layers(self) -> Layers:
        return self._layers

    @property
    def up(self) -> NDArray[np.float64]:
        return np.array([0.0, 0.0, 1.0] if self.z_up else [0.0, 1.0, 0.0])

    def underlay(
        self, layers: Mapping[Sdf.Path, tuple[Sdf.Layer, Mapping[str, Place]]], *, inline: bool = False
    ) -> None:
        """Compose each layer's default prim beneath a prim, weaker than all else. Only lunco's own layer changes.

        With a layer come the places that its prims and properties stand for, keyed as `index_lines` keys them.
        An `inline` prim is a class that is copied, not referenced, so its connections may lead anywhere on the stage.
        """
        session = self.usd.GetSessionLayer()
        instances = {
            above
            for path in layers
            for above in path.GetPrefixes()
            if (prim := self.usd.GetPrimAtPath(above)) and prim.IsInstance()
        }
        with Sdf.ChangeBlock():
            for path in instances:  # what is inside an instance takes no opinions
                Sdf.CreatePrimInLayer(session, path).instanceable = False
            for path, (layer, places) in layers.items():
                # Of all arcs, only `specializes` is weaker than a reference that an ancestor makes.
                base = Sdf.PrimSpec(session, layer.defaultPrim, Sdf.SpecifierClass)
                self._underlays.setdefault(session if inline else layer, {}).update(places)
                if inline:
                    Sdf.CopySpec(layer, base.path, session, base.path)
                else:
                    base.referenceList.Append(Sdf.Reference(layer.identifier))
                Sdf.CreatePrimInLayer(session, path).specializesList.Append(base.path)
        self.prims = sorted(all_prims(self.usd), key=lambda prim: prim.GetPath())
        self._transforms.Clear()

    def without(self, paths: Collection[str]) -> Stage:
        """This stage, for a reader that is not to see some of its prims."""
        narrowed = copy.copy(self)
        narrowed.prims = [prim for prim in self.prims if str(prim.GetPath()) not in paths]
        return narrowed

    def _code(self, layer: Sdf.Layer, code: float) -> float:
        """A top layer's time code as the stage counts it."""
        own = layer.timeCodesPerSecond if layer.HasTimeCodesPerSecond() else self.rate
        return code * self.rate / own if own else code

    def _read_dt(self, top_layers: Sequence[Sdf.Layer]) -> float:
        for layer in top_layers:
            data = layer.customLayerData
            nested = data.get("lunco")
            rate = data.get("lunco:tickRate", nested.get("tickRate") if isinstance(nested, dict) else None)
            if rate is not None:
                return 1 / _positive(rate, Place(_shown(self._layers.file(layer)), subject="lunco:tickRate"))
        return 1 / DEFAULT_TICK_RATE

    def _read_duration(self, top_layers: Sequence[Sdf.Layer]) -> float | None:
        for layer in top_layers:
            if layer.HasEndTimeCode():
                seconds = (self._code(layer, layer.endTimeCode) - self.start) / self.rate
                return seconds if 0 < seconds < math.inf else None
        return None

    def place(self, path: str, *, wire: bool = False) -> Place:
        """Where the strongest opinion on a prim or property is authored; with `wire`, on its connection."""
        found = self.usd.GetObjectAtPath(path)
        specs: list[Sdf.Spec] = []
        if isinstance(found, Usd.Property):
            stack = found.GetPropertyStack(Usd.TimeCode.Default())
            specs = [spec for spec in stack if wire and spec.HasInfo("connectionPaths")] or stack
        if not specs and (prim := self.usd.GetPrimAtPath(Sdf.Path(path).GetPrimPath())):
            stack = [spec for spec in prim.GetPrimStack() if spec.layer != self.usd.GetSessionLayer()]
            specs = [spec for spec in stack if spec.specifier == Sdf.SpecifierDef] or stack
        if not specs:
            return Place(self.file, subject="" if path == "/" else path)
        return replace(self.place_of(specs[0], wire=wire), subject=path)

    def place_of(self, spec: Sdf.Spec, *, wire: bool = False) -> Place:
        """The layer and line of one opinion; with `wire`, of its connection."""
        if (places := self._underlays.get(spec.layer)) is not None:
            keys = (f"{spec.path}.connect" if wire else "", str(spec.path), str(spec.path.GetPrimPath()))
            if place := next((places[key] for key in keys if key in places), None):
                return replace(place, subject="")
        file = self._layers.file(spec.layer)
        key, lines = str(spec.path), self._index(file)
        return Place(_shown(file), (not wire and lines.get(key)) or lines.get(key + ".connect") or lines.get(key))

    def _index(self, file: str) -> dict[str, int]:
        if file not in self._lines:
            is_text = file.lower().endswith(".usda") and Path(file).is_file()
            self._lines[file] = index_lines(read_text(Path(file))) if is_text else {}
        return self._lines[file]

    @contextmanager
    def reading(self, prim: Usd.Prim) -> Iterator[None]:
        """Record an `InputError` raised in the block as this prim's, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.diagnostics.extend(error.diagnostics, self.place(str(prim.GetPath())))
            self.refused.add(str(prim.GetPath()))

    def refusal(self, item: Usd.Object, message: str, remedy: str = "") -> InputError:
        """An error about a prim or property, ready to raise."""
        return refusal(message, remedy, self.place(str(item.GetPath())))

    def warn(self, item: Usd.Object, message: str, remedy: str = "") -> None:
        self.diagnostics.warning(self.place(str(item.GetPath())), message, remedy)

    def _ask(self, prim: Usd.Prim, name: str) -> Usd.Prim:
        if name.startswith((*PHYSICS, "lunco:bind:")):
            self._asked.add((prim.GetPath(), name))
        return prim

    def was_read(self, prim: Usd.Prim, name: str) -> bool:
        """Whether a physics property or a bind has been asked for through one of the readers below."""
        return (prim.GetPath(), name) in self._asked

    def value(self, prim: Usd.Prim, name: str) -> Any:
        """An attribute's value at time 0, or None. A schema's fallback counts."""
        attribute = self._ask(prim, name).GetAttribute(name)
        value, wanted = (attribute.Get(self.start), attribute.GetTypeName()) if attribute else (None, None)
        if value is not None and wanted and type(value) is not _python_type(wanted):
            authored = next((spec.typeName for spec in attribute.GetPropertyStack(self.start)), wanted)
            if _form(authored) != _form(wanted):
                raise self.refusal(attribute, f"is a {authored}", f"Author it as a {wanted}.")
        return value

    def vector(self, prim: Usd.Prim, name: str, *widths: int) -> tuple[float, ...] | None:
        """The numbers authored on an attribute at time 0, or None if nothing is authored."""
        attribute = self._ask(prim, name).GetAttribute(name)
        if not attribute or not attribute.HasAuthoredValue():
            return None
        found = numbers(self.value(prim, name), attribute.GetTypeName())
        if found is None or (widths and len(found) not in widths):
            wanted = "a number" if widths == (1,) else f"{' or '.join(map(str, widths))} numbers".strip()
            raise self.refusal(attribute, f"is a {attribute.GetTypeName()}", f"Author {wanted}.")
        if any(map(math.isnan, found)):
            raise self.refusal(attribute, "is not a number (nan)", "Author a finite value.")
        return found

    def number(self, prim: Usd.Prim, name: str, default: float, *, least: float = -math.inf) -> float:
        """The number authored on an attribute at time 0, which must be `least` or more."""
        found = self.vector(prim, name, 1)
        if found and found[0] < least:
            raise self.refusal(prim.GetAttribute(name), f"is {found[0]:g}", f"Author {least:g} or more.")
        return found[0] if found else default

    def whole(self, prim: Usd.Prim, name: str, default: int, allowed: range) -> int:
        """The whole number authored on an attribute at time 0."""
        if not (allowed[0] <= (found := self.number(prim, name, default)) <= allowed[-1] and found == int(found)):
            remedy = f"Author a whole number, from {allowed[0]:,} to {allowed[-1]:,}."
            raise self.refusal(prim.GetAttribute(name), f"is {found:g}", remedy)
        return int(found)

    def choice(self, prim: Usd.Prim, name: str, default: str, choices: Collection[str]) -> str:
        """A token attribute that must be one of `choices`."""
        value = self.value(prim, name)
        if value is not None and value not in choices:
            raise self.refusal(prim.GetAttribute(name), f"is '{value}'", suggest(str(value), choices))
        return default if value is None else str(value)

    def targets(self, prim: Usd.Prim, name: str) -> list[Usd.Prim]:
        """The prims that a relationship names."""
        relationship, found = self._ask(prim, name).GetRelationship(name), []
        for path in relationship.GetTargets() if relationship else ():
            found.append(self.usd.GetPrimAtPath(path))
            if not (found[-1] and found[-1].IsActive()):
                remedy = suggest(str(path), (str(other.GetPath()) for other in self.prims))
                raise self.refusal(relationship, f"names {path}, which is not on the stage", remedy)
        return found

    def target(self, prim: Usd.Prim, name: str) -> Usd.Prim | None:
        """The one prim that a relationship names, or None if it names none."""
        if len(found := self.targets(prim, name)) > 1:
            raise self.refusal(prim.GetRelationship(name), f"names {len(found)} prims", "Name one.")
        return found[0] if found else None

    def asset(self, prim: Usd.Prim, name: str) -> tuple[str, Path] | None:
        """An asset attribute's path as authored and the folder that it starts from, if it is authored."""
        value = self.value(prim, name)
        if value is not None and not isinstance(value, Sdf.AssetPath):
            attribute = prim.GetAttribute(name)
            raise self.refusal(attribute, f"is a {attribute.GetTypeName()}", "Author an asset: @path@.")
        if not value or not value.path:
            return None
        stack = prim.GetAttribute(name).GetPropertyStack(self.start)
        layer = next((spec for spec in stack if spec.HasDefaultValue()), stack[0]).layer
        if Ar.IsPackageRelativePath(value.resolvedPath):
            return str(self._layers.unpack(value.resolvedPath)), Path()
        return value.path, self._layers.folder(layer)

    def file_at(self, prim: Usd.Prim, name: str) -> Path | None:
        """The file that an asset attribute names, which must exist; None if it is not authored."""
        authored = self.asset(prim, name)
        if authored and not self._found.get(authored):
            self._found[authored] = self.assets.find(*authored)
        found = self._found[authored] if authored else None
        if authored and not found:
            message = f"cannot find @{authored[0]}@"
            raise self.refusal(prim.GetAttribute(name), message, self.assets.advice(*authored))
        return found

    def world(self, prim: Usd.Prim) -> NDArray[np.float64]:
        """The authored 4×4 that takes a column point in the prim's frame to the world, both in metres."""
        try:
            return self.matrix(to_world(prim, self._transforms))
        except Tf.ErrorException:
            raise self.refusal(
                prim, "it or an ancestor has an xformOp of the wrong type", "Correct its type."
            ) from None

    def matrix(self, transform: Gf.Matrix4d) -> NDArray[np.float64]:
        """A USD transform as a 4×4 for column points in metres."""
        matrix = np.array(transform).T
        matrix[:3, 3] *= self.metres
        return matrix


@functools.cache
def _form(type_name: Sdf.ValueTypeName) -> tuple[bool, int]:
    """Whether it is an array, and how many numbers one item has. Types of one form can stand in for each other."""
    return type_name.isArray, len(numbers(type_name.scalarType.defaultValue, type_name.scalarType) or ())


def _positive(value: Any, place: Place) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 1e-12 <= value <= 1e30:
        raise refusal(f"is {value!r}", "Give a positive number, from 1e-12 to 1e30.", place)
    return float(value)


def _shown(file: str) -> str:
    """A file's name as a user would type it."""
    if Sdf.Layer.IsAnonymousLayerIdentifier(file):
        return f"(in memory) {Sdf.Layer.GetDisplayNameFromIdentifier(file)}"
    return str(Place(file))
