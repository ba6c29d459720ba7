"""A stage's texture simulations as one participant."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from lunco.errors import Diagnostics, InputError
from lunco.fields.probes import Courier
from lunco.fields.steps import Clear, Copy, Draw, Recipe, Step, Update
from lunco.fields.stopwatch import Stopwatch
from lunco.fields.textures import Texture, make_encoder, submit
from lunco.graph import Frame, Participant, PortLayout, PortRegistry, PortSpec, Role, Routine
from lunco.live_textures import Painter
from lunco.shader import port_spec

if TYPE_CHECKING:
    from lunco.fields.passes import Passes

_SIMULATION = PortLayout(
    [
        PortSpec("paused", Role.INPUT, "1", "from 0.5 up, no step is run"),
        PortSpec("reset", Role.INPUT, "1", "resets it on rising to 0.5"),
        PortSpec("step", Role.OUTPUT, description="steps since the last reset", integer=True),
    ]
)
_PAUSED, _RESET, _STEP = range(3)
_ENABLED = PortLayout([PortSpec("enabled", Role.INPUT, "1", "from 0.5 up", (1.0,))])


class Fields(Participant):
    """A tick's steps see the slots as they were settled at its start. Simulations run in the order of their paths."""

    name = "texture simulations"
    early = True

    def __init__(self, textures: Mapping[str, Texture], recipes: Sequence[Recipe], courier: Courier) -> None:
        #: Its gauges are participants too, to be declared after this one.
        self.courier = courier
        self.textures, self.recipes = textures, {recipe.path: recipe for recipe in recipes}
        self._steps = [step for recipe in recipes for step in recipe.steps]
        self._updates = [step for step in self._steps if isinstance(step, Update)]
        #: For the camera steps. It is given before the run is prepared.
        self.painter: Painter | None = None
        self.stopwatch = Stopwatch()
        #: The simulations whose reset port was up at the last tick.
        self._held: set[str] = set()
        #: What the caller has changed at time 0, and a new start leaves: textures, and simulations with their steps.
        self._touched: dict[str, float] = {}
        #: The simulations that a spawn has just added.
        self._new: list[str] = []

    def declare(self, ports: PortRegistry) -> None:
        self._slots = {path: ports.declare(path, _SIMULATION) for path in self.recipes}
        self._slots |= {step.path: ports.declare(step.path, _ENABLED) for step in self._steps}
        self._parameters: dict[str, range] = {}
        for update in (update for update in self._updates if update.owner not in self._parameters):
            layout = PortLayout(port_spec(field, Role.INPUT) for field in update.kernel.fields)
            first = ports.declare(update.owner, layout) if layout.default else 0
            self._parameters[update.owner] = range(first, first + len(layout.default))

    def prims(self) -> list[str]:
        """Those on which it has ports."""
        return [*self._slots, *self._parameters]

    @functools.cached_property
    def _passes(self) -> dict[str, Passes]:
        return self._compile(self._updates)

    def _compile(self, updates: Sequence[Update]) -> dict[str, Passes]:
        from lunco.fields.passes import Passes

        passes, problems = {}, Diagnostics()
        for update in updates:
            try:
                passes[update.path] = Passes(update, self._parameters[update.owner])
            except InputError as error:
                problems.extend(error.diagnostics)
        problems.raise_errors()
        return passes

    def prepare(self) -> None:
        for texture in self.textures.values():
            texture.present()
        _ = self._passes
        for step in (step for step in self._steps if isinstance(step, Draw)):
            cast(Painter, self.painter).prepare(step.target)

    def adoptable(self) -> object:
        return [update.kernel.source.text for update in self._updates]

    def adopt(self, newer: Self) -> bool:
        if any(isinstance(step, Draw) for step in self._steps):
            return False  # every look is then a part of the run

        def outline(fields: Fields) -> list[object]:
            ports = ([(f.name, f.numbers, f.default) for f in update.kernel.fields] for update in fields._updates)
            return [*ports, *((update.path, list(update.textures)) for update in fields._updates)]

        def images(fields: Fields) -> list[bytes]:
            return [each.image.tobytes() for each in fields.textures.values() if each.image is not None]

        if fits := outline(self) == outline(newer) and images(self) == images(newer):
            pairs = zip(self._updates, newer._updates, strict=True)
            self._passes = self._compile([replace(own, kernel=saved.kernel) for own, saved in pairs])
        return fits

    def start(self, frame: Frame) -> None:
        for texture in self.textures.values():
            texture.present()

    def initialize(self, frame: Frame) -> None:
        encoder = make_encoder()
        for texture in (texture for path, texture in self.textures.items() if path not in self._touched):
            texture.reset(encoder)
        for path, recipe in self.recipes.items():
            if path in self._touched:
                frame.slots[self._slots[path] + _STEP] = self._touched[path]
            else:
                encoder = self._run(encoder, recipe, frame, on_reset=True)
        submit(encoder)

    def _touch(self, path: str, frame: Frame) -> None:
        """A texture or a simulation has been changed between two ticks."""
        if not frame.tick:
            self._touched[path] = 0
            for recipe in self.recipes.values():
                if path in (paths := [recipe.path, *(texture.spec.path for texture in recipe.owned)]):
                    self._touched |= dict.fromkeys(paths, frame.slots[self._slots[recipe.path] + _STEP])

    def begin(self, frame: Frame) -> None:
        self._held = {path for path in self.recipes if frame.slots[self._slots[path] + _RESET] >= 0.5}

    def advance(self) -> Routine | None:
        def run(frame: Frame) -> None:
            held = self._held
            self.begin(frame)
            for path in sorted(self._held - held):
                self.reset(path, frame)
            encoder = make_encoder()
            for path, recipe in self.recipes.items():
                if frame.slots[self._slots[path] + _PAUSED] < 0.5:
                    encoder = self._run(encoder, recipe, frame)
            self.courier.end_tick(encoder, frame)

        measured = (slot for gauge in self.courier.gauges for slot in gauge.slots)
        return Routine(run, [*(self._slots[path] + _STEP for path in self.recipes), *measured])

    def reset(self, path: str, frame: Frame) -> None:
        encoder = make_encoder()
        for texture in self.recipes[path].owned:
            texture.reset(encoder)
        submit(self._run(encoder, self.recipes[path], frame, on_reset=True))
        if path in self._touched:
            self._touch(path, frame)

    def restart(self, frame: Frame) -> None:
        """Resets every simulation. The gauges start again too, since what they hold may be of another size."""
        for path in self.recipes:
            self.reset(path, frame)
        for gauge in self.courier.gauges:
            gauge.initialize(frame)

    def step(self, path: str, frame: Frame) -> None:
        """Once, even if it is paused."""
        submit(self._run(make_encoder(), self.recipes[path], frame))
        self._touch(path, frame)

    def write(self, path: str, texels: NDArray[np.floating], frame: Frame) -> None:
        """As `Texture.write`, but it outlasts a new start at time 0."""
        self.textures[path].write(texels)
        self._touch(path, frame)

    def spoilt(self) -> str:
        owned = dict.fromkeys(texture for recipe in self.recipes.values() for texture in recipe.owned)
        return " ".join(filter(None, (texture.spoilt() for texture in owned)))

    def _run(self, encoder: Any, recipe: Recipe, frame: Frame, *, on_reset: bool = False) -> Any:
        """Gives the encoder to go on with."""
        counter = self._slots[recipe.path] + _STEP
        count = 0 if on_reset else int(frame.slots[counter])
        self.stopwatch.start(encoder, timed := "" if on_reset else recipe.path)
        for step in recipe.steps:
            if step.on_reset == on_reset and frame.slots[self._slots[step.path]] >= 0.5:
                encoder = self._encode(encoder, step, frame, count)
        self.stopwatch.stop(encoder, timed)
        frame.slots[counter] = 0 if on_reset else count + 1
        return encoder

    def _encode(self, encoder: Any, step: Step, frame: Frame, count: int) -> Any:
        match step:
            case Update():
                self._passes[step.path].encode(encoder, frame, count)
            case Clear():
                step.target.clear(encoder)
            case Copy():
                step.target.copy_from(encoder, step.source.present())
            case Draw():
                submit(encoder)
                cast(Painter, self.painter).paint(step.camera, frame.slots, frame.time, step.target)
                return make_encoder()
        return encoder

    def save(self) -> object:
        encoder = make_encoder()
        copies = {path: texture.duplicate(encoder) for path, texture in self.textures.items()}
        submit(encoder)
        return copies, self._held, dict(self._touched)

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        texels = {f"texels of {path}": texture.read() for path, texture in self.textures.items() if within(path)}
        return {**texels, **{f"reset of {path}": path in self._held for path in self.recipes if within(path)}}

    def restore(self, state: object) -> None:
        copies, self._held, touched = cast(tuple[dict[str, Any], set[str], dict[str, float]], state)
        self._touched, encoder = dict(touched), make_encoder()
        for path, copy in copies.items():
            self.textures[path].copy_from(encoder, copy)
        submit(encoder)

    def carry(self, previous: Self, frame: Frame) -> None:
        self.start(frame)
        encoder = make_encoder()
        for path, texture in self.textures.items():
            if (earlier := previous.textures.get(path)) and earlier.spec == texture.spec:
                texture.copy_from(encoder, earlier.present())
        submit(encoder)
        self._held = previous._held & self.recipes.keys()
        self._touched = {path: n for path, n in previous._touched.items() if path in {*self.recipes, *self.textures}}
        self._new = [path for path in self.recipes if path not in previous.recipes]

    def resume(self, frame: Frame) -> None:
        for path in self._new:
            self.reset(path, frame)
        self.courier.resume(frame)
        self._held |= {path for path in self._new if frame.slots[self._slots[path] + _RESET] >= 0.5}

    def close(self) -> None:
        self._touched = {}
