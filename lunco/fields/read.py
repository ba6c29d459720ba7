"""Reads textures, and the simulations that write them."""

from __future__ import annotations

import math

from pxr import Usd, UsdGeom

from lunco.errors import InputError
from lunco.fields.images import fit_image, read_image
from lunco.fields.lint import refuse_bare_names, warn_of_other_sizes, warn_of_overruled_level, warn_of_short_pulses
from lunco.fields.participant import Fields
from lunco.fields.probes import read_gauges
from lunco.fields.steps import Clear, Copy, Draw, Recipe, Step, Update
from lunco.fields.textures import Texture, limits
from lunco.fields.updates import read_graph, read_update
from lunco.live_textures import FORMATS, TextureSpec
from lunco.stage import Stage
from lunco.stage.authored import update_graphs

_STEPS = ("LunCoUpdateStep", "LunCoCameraStep", "LunCoClearStep", "LunCoCopyStep")
_LIST, _TARGET = "lunco:simulation:steps", "lunco:step:target"
_LARGEST = 32768


class Shelf(dict[str, Texture]):
    """A stage's textures by path."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        for prim in _of_type(stage, "LunCoTexture"):
            refuse_bare_names(stage, prim, [])
            warn_of_overruled_level(stage, prim, "lunco:texture:scale")
            with stage.reading(prim):
                stored = read_image(stage, prim)
                spec = _read_spec(stage, prim, (128, 128) if stored is None else stored.shape[1::-1])
                image = None if stored is None else fit_image(stage, prim, stored, spec)
                self[spec.path] = Texture(spec, stage.place(spec.path), image)

    def named(self, prim: Usd.Prim, name: str) -> list[Texture]:
        """Those that a relationship names."""
        paths = [str(each.GetPath()) for each in self._stage.targets(prim, name)]
        for path in (path for path in paths if path not in self):
            if path in self._stage.refused:
                raise InputError  # which has an error of its own
            raise self._stage.refusal(
                prim.GetRelationship(name), f"names {path}, which is no LunCoTexture", "Name one."
            )
        return [self[path] for path in paths]

    def one(self, prim: Usd.Prim, name: str, role: str) -> Texture:
        if not self._stage.target(prim, name):
            raise self._stage.refusal(prim, f"has no {role}", f"Name a LunCoTexture in `rel {name}`.")
        return self.named(prim, name)[0]


def read_fields(stage: Stage) -> Fields | None:
    shelf, recipes, listed = Shelf(stage), [], dict[Usd.Prim, Usd.Prim]()
    for prim in _of_type(stage, "LunCoTextureSimulation"):
        with stage.reading(prim):
            recipes.append(_read_recipe(stage, prim, shelf, listed))
    for prim in _of_type(stage, *_STEPS):
        if prim not in listed:
            stage.refused.add(str(prim.GetPath()))
            if str(prim.GetParent().GetPath()) not in stage.refused:
                stage.warn(prim, "is never run", f"Name it in `rel {_LIST}` of a LunCoTextureSimulation.")
    running = {step.owner for recipe in recipes for step in recipe.steps if isinstance(step, Update)}
    stage.refused |= update_graphs(stage) - running
    owners: dict[Texture, Recipe] = {}
    for recipe, texture in [(each, texture) for each in recipes for texture in each.owned]:
        if (first := owners.setdefault(texture, recipe)) is not recipe:
            message = f"is owned by both {first.path} and {recipe.path}, which run in that order and each reset it"
            remedy = "For independent runs, put the texture below the prim that both reference."
            stage.diagnostics.warning(stage.place(texture.spec.path), message, remedy)
    courier = read_gauges(stage, shelf, recipes)
    return Fields(shelf, recipes, courier) if shelf or recipes else None


def _of_type(stage: Stage, *kinds: str) -> list[Usd.Prim]:
    return [prim for prim in stage.prims if prim.GetTypeName() in kinds]


def _read_spec(stage: Stage, prim: Usd.Prim, usual_size: tuple[int, ...]) -> TextureSpec:
    def wrong(name: str, value: object, remedy: str) -> InputError:
        return stage.refusal(prim.GetAttribute(f"lunco:texture:{name}"), f"is {value}", remedy)

    size = stage.vector(prim, "lunco:texture:size", 2) or usual_size
    if not all(1 <= side <= _LARGEST and side == int(side) for side in size):
        raise wrong("size", f"{size[0]:g} by {size[1]:g}", f"Author whole numbers, from 1 to {_LARGEST:,}.")
    if not 0.05 <= (scale := stage.number(prim, "lunco:texture:scale", 1)) <= 1:
        raise wrong("scale", f"{scale:g}", "Author a number from 0.05 to 1.")
    extent = stage.vector(prim, "lunco:texture:extent", 2) or (1, 1)
    if not all(0 < side < math.inf for side in extent):
        raise wrong("extent", extent, "Author a positive width and height.")
    format = stage.choice(prim, "lunco:texture:format", "rgba16float", FORMATS)
    wide = format.endswith("32float")
    spec = TextureSpec(
        str(prim.GetPath()),
        (max(1, round(size[0] * scale)), max(1, round(size[1] * scale))),
        format,
        (*(stage.vector(prim, "lunco:texture:clear", 1, 2, 3, 4) or ()), 0.0, 0.0, 0.0, 0.0)[:4],
        bool(stage.number(prim, "lunco:texture:doubleBuffered", 0)),
        stage.choice(prim, "lunco:texture:filter", "nearest" if wide else "linear", ("linear", "nearest")),
        stage.choice(prim, "lunco:texture:wrap", "clamp", ("clamp", "repeat")),
        tuple(side * stage.metres for side in extent),
    )
    if wide and spec.filter == "linear":
        raise wrong("filter", f"linear, but {format} cannot be filtered", "Use nearest, or a 16-bit format.")
    least, most = limits(spec)
    if not all(least <= value <= most for value in spec.clear[: spec.channels]):
        raise wrong("clear", spec.clear, f"{format} holds values from {least:g} to {most:g}.")
    return spec


def _read_recipe(stage: Stage, prim: Usd.Prim, shelf: Shelf, listed: dict[Usd.Prim, Usd.Prim]) -> Recipe:
    steps = []
    refuse_bare_names(stage, prim, ["paused", "reset"])
    if not (named := stage.targets(prim, _LIST)):
        stage.warn(prim, "has no steps", f"Name them in `rel {_LIST}`, in their order.")
    for step in named:
        if step.GetTypeName() not in _STEPS:
            message, remedy = f"names {step.GetPath()}, which is no step", f"Name prims of {', '.join(_STEPS)}."
            raise stage.refusal(prim.GetRelationship(_LIST), message, remedy)
        if (first := listed.setdefault(step, prim)) != prim:
            message = f"names {step.GetPath()}, which is a step of {first.GetPath()}"
            raise stage.refusal(prim.GetRelationship(_LIST), message, "Give each simulation steps of its own.")
        with stage.reading(step):
            steps.append(read := _read_step(stage, step, shelf))
            parameters = [field.name for field in read.kernel.fields] if isinstance(read, Update) else []
            refuse_bare_names(stage, step, ["enabled", *parameters])
            warn_of_overruled_level(stage, step, "lunco:step:repeat")
            if isinstance(read, Update):
                warn_of_other_sizes(stage, step, read)
    warn_of_short_pulses(stage, prim)
    written = (step.target for step in steps if not isinstance(step, Draw))
    owned = dict.fromkeys([*shelf.named(prim, "lunco:simulation:textures"), *written])
    return Recipe(str(prim.GetPath()), tuple(steps), tuple(owned))


def _read_step(stage: Stage, prim: Usd.Prim, shelf: Shelf) -> Step:
    on_reset = stage.choice(prim, "lunco:step:when", "everyStep", ("everyStep", "onReset")) == "onReset"
    graph = read_graph(stage, prim)
    aimed = graph if graph and not stage.targets(prim, _TARGET) and stage.targets(graph, _TARGET) else prim
    step = Step(str(prim.GetPath()), shelf.one(aimed, _TARGET, "target"), on_reset)
    if (kind := prim.GetTypeName()) == "LunCoUpdateStep":
        return read_update(stage, prim, step, shelf)
    if kind == "LunCoClearStep":
        return Clear(**vars(step))
    if kind == "LunCoCameraStep":
        if not ((camera := stage.target(prim, "lunco:step:camera")) and camera.IsA(UsdGeom.Camera)):
            message = f"names {camera.GetPath()}, which is no camera" if camera else "has no camera"
            raise stage.refusal(prim, message, "Name a Camera in `rel lunco:step:camera`.")
        return Draw(**vars(step), camera=str(camera.GetPath()))
    if (source := shelf.one(prim, "lunco:step:source", "source")) is step.target:
        raise stage.refusal(prim, f"copies {source.spec.path} to itself", "Name another target.")
    if (given := _shape(source.spec)) != (taken := _shape(step.target.spec)):
        remedy = "Give the two one size and format, or use an update step."
        raise stage.refusal(prim, f"cannot copy a {given} texture to a {taken} one", remedy)
    return Copy(**vars(step), source=source)


def _shape(spec: TextureSpec) -> str:
    return f"{spec.size[0]}×{spec.size[1]} {spec.format}"
