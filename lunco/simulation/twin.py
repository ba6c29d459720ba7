"""Reads a stage into participants, ports, wires and a schedule. No binary is loaded and nothing runs."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pxr import Sdf, Usd

from lunco import fmi, render, ssp
from lunco.cores import default_threads
from lunco.errors import InputError, refusal
from lunco.fields import Fields, read_fields
from lunco.fmi.prebuilt import Builds
from lunco.garbage import uncollected
from lunco.graph import Engine, Participant, Port, PortRegistry, Schedule
from lunco.native import NoCompilerError
from lunco.placements import Placer
from lunco.simulation.assembly.drivetrains import set_aside
from lunco.simulation.assembly.following import Following
from lunco.simulation.assembly.physics import read_physics
from lunco.simulation.assembly.restating import expand
from lunco.simulation.assembly.unread import game_prims, report_unread
from lunco.simulation.packs.reading import SUFFIX, Pack, open_pack
from lunco.simulation.participants.allocation import read_allocators
from lunco.simulation.participants.events import read_triggers
from lunco.simulation.participants.requirements import Requirement, read_requirements
from lunco.simulation.provenance.inputs import Inputs
from lunco.simulation.values import Value, checked_write, numeric_settings
from lunco.simulation.wires.lint import lint_wires
from lunco.simulation.wires.order import order
from lunco.simulation.wires.stimulus import Track, addresses_in, find_tracks, play, read_tables
from lunco.simulation.wires.wiring import Wiring, link
from lunco.stage import AuthoredPort, Stage, compose, read_authored_ports
from lunco.stage.examples import find_stage
from lunco.swarm.ownership import Ownership, decide
from lunco.tables.measured import Measured
from lunco.text import noting_files

if TYPE_CHECKING:
    from lunco.render.renderer import Renderer

PathLike = str | os.PathLike[str]
Runner = Literal["auto", "c", "python"]


@dataclass(frozen=True)
class Recipe:
    """What it takes to compile a twin again after a spawn."""

    #: The stage as it was opened.
    base: Stage
    variants: Sequence[str]
    settings: Mapping[str, Value]
    trust_fmus: bool
    participants: Sequence[Callable[[Usd.Stage], Iterable[Participant]]]
    inputs: Inputs
    builds: Builds
    #: The override layers and the tick that were given.
    layers: Sequence[Path] = ()
    dt: float | None = None
    #: The most that may step models at once. By default, one for each core, up to 8.
    threads: int | None = None
    #: The tables of stimulus.
    tables: Sequence[Measured] = ()
    #: The pack that it is from. Its options are among those here.
    pack: Pack | None = None
    #: Whether the caller gave a `Usd.Stage`.
    from_memory: bool = False
    #: Whether a device may be opened to learn if there is a GPU. If not, one is taken for granted.
    probe: bool = True
    #: The `Sdf.Layer` with every spawn and despawn so far, if there has been one.
    spawned: Sdf.Layer = None
    #: The level that was last chosen during the run, if any was.
    quality: str = ""

    @property
    def library_names(self) -> list[str]:
        return [*(library.name for library in self.base.assets.libraries), *(self.pack.libraries if self.pack else ())]


@dataclass(frozen=True)
class Twin:
    """Everything that is compiled from a stage. `stage.diagnostics` says whether it can run."""

    stage: Stage
    ports: PortRegistry
    authored: Mapping[str, AuthoredPort]
    wiring: Wiring
    schedule: Schedule
    participants: tuple[Participant, ...]
    sinks: render.Sinks
    #: The caller's values, held from time 0.
    held: tuple[tuple[Port, tuple[float, ...]], ...]
    recipe: Recipe
    ownership: Ownership
    #: The texture simulations, if the stage has any textures.
    fields: Fields | None
    #: What the tables give.
    tracks: Sequence[Track] = ()

    @property
    def requirements(self) -> list[Requirement]:
        return [each for each in self.participants if isinstance(each, Requirement)]

    @functools.cached_property
    def prim_paths(self) -> frozenset[str]:
        return frozenset(str(prim.GetPath()) for prim in self.stage.prims)

    @functools.cached_property
    def renderer(self) -> Renderer:
        """Opens the GPU and compiles the shaders."""
        from lunco.render.renderer import Renderer

        return Renderer(self.sinks)

    def start(self, runner: Runner = "auto") -> Engine:
        if runner not in ("auto", "c", "python"):
            raise refusal(f"there is no runner '{runner}'", "Choose auto, c or python.")
        self.stage.diagnostics.raise_errors()
        self.ownership.require_adapter()
        threads = self.recipe.threads or default_threads()
        make = functools.partial(
            Engine, self.ports, self.participants, self.schedule, self.wiring.stimuli, self.stage.dt, threads=threads
        )
        try:
            engine = make(native=runner != "python")
        except NoCompilerError:
            if runner == "c":
                raise
            engine = make(native=False)
        for port, value in self.held:
            engine.hold(port, value)
        return engine


def assemble(
    source: PathLike | Usd.Stage,
    *,
    dt: float | None = None,
    values: Mapping[str, Value] | None = None,
    inputs: PathLike | Sequence[PathLike] = (),
    layers: Iterable[PathLike] = (),
    variants: Iterable[str] = (),
    libraries: Iterable[PathLike] = (),
    trust_fmus: bool = False,
    threads: int | None = None,
    participants: Iterable[Callable[[Usd.Stage], Iterable[Participant]]] = (),
    probe: bool = True,
) -> Twin:
    """Problems are collected, not raised, unless the stage cannot be opened at all."""
    if not isinstance(source, str | os.PathLike | Usd.Stage):
        raise refusal(f"cannot open a {type(source).__name__}", "Give a path or a Usd.Stage.")
    if not isinstance(values or {}, Mapping) or isinstance(variants, Mapping):
        raise refusal("`values` must be a dictionary, and `variants` a list", "Write variants=['set=choice'].")
    tables: Sequence[Any] = inputs if isinstance(inputs, list | tuple) else [] if inputs is None else [inputs]
    if not all(isinstance(table, str | os.PathLike) for table in tables):
        raise refusal("`inputs` must be the path of a table, or a list of them", "Constants go in `values`.")
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise refusal(f"cannot run on {threads!r} threads", "Give a whole number, 1 or more.")
    given = source if isinstance(source, Usd.Stage) else find_stage(Path(source))
    pack = open_pack(given) if isinstance(given, Path) and given.suffix.lower() == SUFFIX else None
    return read_twin(
        pack.stage if pack else given,
        pack,
        dt=dt,
        values={str(address): value for address, value in (values or {}).items()},
        inputs=[Path(table) for table in tables],
        layers=[Path(layer) for layer in _several(layers)],
        variants=list(map(str, _several(variants))),
        libraries=[Path(library) for library in _several(libraries)],
        trust_fmus=trust_fmus,
        threads=threads,
        participants=tuple(participants),
        probe=probe,
    )


def read_twin(
    source: Path | Usd.Stage,
    pack: Pack | None,
    *,
    dt: float | None = None,
    values: Mapping[str, Value] | None = None,
    inputs: Sequence[Path] = (),
    layers: Sequence[Path] = (),
    variants: Sequence[str] = (),
    libraries: Sequence[Path] = (),
    trust_fmus: bool = False,
    threads: int | None = None,
    participants: Sequence[Callable[[Usd.Stage], Iterable[Participant]]] = (),
    probe: bool = True,
) -> Twin:
    """The options come on top of those that a `pack` was made with."""
    settings = dict(values or {})
    if pack:
        dt, layers, variants = pack.dt if dt is None else dt, [*pack.layers, *layers], [*pack.variants, *variants]
        inputs = [*pack.tables, *inputs]
        settings = {address: value for address, value in pack.values.items() if address not in settings} | settings
    packed = pack.assets if pack else None
    stage = compose(source, layers=layers, variants=variants, libraries=libraries, dt=dt, expand=expand, packed=packed)
    ready, warnings = pack.binaries(trusted=trust_fmus, libraries=bool(libraries)) if pack else ({}, [])
    stage.diagnostics.extend(warnings)
    recipe = Recipe(
        stage,
        variants,
        settings,
        trust_fmus,
        participants,
        Inputs(stage, pack.names if pack else None),
        Builds(ready),
        layers=[layer.resolve() for layer in layers],
        dt=dt,
        tables=read_tables(stage, inputs),
        pack=pack,
        from_memory=not isinstance(source, Path),
        probe=probe,
        threads=threads,
    )
    return compile_twin(stage, recipe)


def reread(twin: Twin, variants: Sequence[str]) -> Twin:
    """A twin from the same files and options, with further variants chosen."""
    recipe, pack = twin.recipe, twin.recipe.pack
    return read_twin(
        recipe.base.layers.root_file(recipe.base.usd),
        pack and replace(pack, layers=(), variants=(), tables=()),  # the recipe has those
        dt=recipe.dt,
        values=recipe.settings,
        inputs=[table.file for table in recipe.tables],
        layers=recipe.layers,
        variants=[*recipe.variants, *variants],
        libraries=recipe.base.assets.libraries,
        trust_fmus=recipe.trust_fmus,
        threads=recipe.threads,
        probe=False,
    )


def compile_twin(stage: Stage, recipe: Recipe, previous: Twin | None = None) -> Twin:
    """`previous` is the twin before a spawn, which is not changed."""
    with noting_files(stage.assets.files), uncollected():
        twin = _compile(stage, recipe, previous)
    recipe.inputs.update(stage)
    return twin


def _compile(stage: Stage, recipe: Recipe, previous: Twin | None) -> Twin:
    settings = recipe.settings
    authored = read_authored_ports(stage)
    written = [*settings, *addresses_in(recipe.tables)]
    ownership = decide(stage, authored, previous.ownership if previous else None, written=written, probe=recipe.probe)
    world, physics = read_physics(stage, ownership, previous.ownership.substeps if previous else (0, 0))
    systems = {str(prim.GetPath()) for prim in stage.prims if ssp.is_system(stage, prim)}
    numbers = numeric_settings(settings)
    parameters = ssp.pass_parameters(stage, authored, numbers)
    programs = fmi.read_programs(stage.without(systems), authored, numbers, recipe.builds, trusted=recipe.trust_fmus)
    fields = read_fields(stage)
    # Where two want one name on one prim, the first has it.
    owners = (
        *physics,
        *programs,
        *parameters,
        *([fields, *fields.courier.gauges] if fields else []),
        *(participant for make in recipe.participants for participant in make(stage.usd)),
        *read_allocators(stage, world.scene.actuators if world else ()),
        *read_triggers(stage),
        *read_requirements(stage),
    )
    ports = PortRegistry()
    if previous:
        ports.texts, running_now = previous.ports.texts, set(map(id, previous.participants))
        if reused := [each.name for each in owners if id(each) in running_now]:
            remedy = "Have its function in `participants` make a new one each time that it is called."
            raise refusal(f"the participant {reused[0]} cannot be declared twice", remedy)
    for participant in owners:
        ports.turn_to(participant.name)
        participant.declare(ports)
    placers = [each for each in owners if isinstance(each, Placer)]
    textures = fields.textures if fields else {}
    scene = render.read_scene(stage, placers, textures)
    if world:
        sinks = render.Sinks(scene, world.poses(), world.placed(), world.deformed(), world.torn(), placers, textures)
    else:
        sinks = render.Sinks(scene, {}, (), placers=placers, textures=textures)
    ports.turn_to(sinks.name)
    sinks.declare(ports)
    ports.turn_to("")
    if fields and fields.courier.gauges:
        following = Following(sinks, world.poses() if world else {}, placers)
        for gauge in fields.courier.gauges:
            gauge.attach(following.follow)
    everyone = (*owners, sinks)
    _report_shadowed(stage, ports, programs)
    report_unread(stage, ports, ownership.hidden.values())

    unbuilt = [program for program in programs if isinstance(program, fmi.UnbuiltProgram)]
    running = [program for program in programs if isinstance(program, fmi.Program)]
    stage.refused.update(prim for program in unbuilt if program.errors for prim in program.prims)
    ownership.excuse_missing_ports(stage, authored, ports)
    authored = set_aside(stage, authored, ports)
    wiring = link(
        stage,
        authored,
        ports,
        programs={prim for program in running for prim in program.placements} | systems,
        skipped={prim for each in unbuilt for prim in each.prims} | game_prims(stage, authored),
        absorbed={address for program in running for address in program.absorbed},
    )
    held = []
    for address, value in settings.items():
        try:
            if address.partition(".")[0] not in stage.refused:
                held.append(checked_write(ports, address, value))
        except InputError as error:
            stage.diagnostics.extend(error.diagnostics)
    tracks = previous.tracks if previous else find_tracks(stage, recipe.tables, ports, wiring)
    play(stage, tracks, ports, wiring, authored, [port for port, _ in held])
    lint_wires(stage, authored, ports, wiring, sinks.uniform_slots(), world.caveats() if world else {})
    schedule = order(stage, ports, everyone, wiring)
    twin = Twin(
        stage, ports, authored, wiring, schedule, everyone, sinks, tuple(held), recipe, ownership, fields, tracks
    )
    if fields:
        fields.painter = render.Cameras(lambda: twin.renderer)
    return twin


def _several(given: Iterable[PathLike]) -> Iterable[PathLike]:
    return [given] if isinstance(given, str | os.PathLike) else given


def _report_shadowed(stage: Stage, ports: PortRegistry, programs: Sequence[Participant]) -> None:
    for program in programs:
        if isinstance(program, fmi.Program) and (names := program.shadowed(ports)):
            message = f"the rigid solver has {', '.join(names)}, so the model's ports of those names cannot be reached"
            stage.diagnostics.warning(stage.place(program.name), message, "Put the program on a child prim.")
