"""The public object."""

from __future__ import annotations

import fnmatch
import logging
import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from pxr import Tf, Usd

from lunco.errors import Diagnostic, InputError, LuncoError, Place, refusal
from lunco.graph import Engine, Event, Participant, Port, PortRegistry, Role, SimConnection, Snapshot
from lunco.graph.hashing import digest_of
from lunco.render import view_from
from lunco.simulation.display import Picture, port_table
from lunco.simulation.handles.queries import Physics, Vector
from lunco.simulation.handles.textures import Texture, TextureProbe, TextureSimulation
from lunco.simulation.provenance.manifest import manifest
from lunco.simulation.recordings.recorder import Recorder, series_of
from lunco.simulation.recordings.recording import Kept, Recording, select
from lunco.simulation.spawning import belongs_to, with_prim, with_quality, without_prim
from lunco.simulation.twin import PathLike, Runner, Twin, assemble
from lunco.simulation.values import Reading, Value, checked_write, reading
from lunco.tables.description import Description
from lunco.tables.rows import Series
from lunco.text import counted, suggest

MOST_TICKS = 10**15

if TYPE_CHECKING:
    from lunco.rigid.queries import RayHit
    from lunco.simulation.handles.bodies import Bodies


def open(
    stage: PathLike | Usd.Stage,
    *,
    dt: float | None = None,
    values: Mapping[str, Value] | None = None,
    inputs: PathLike | Sequence[PathLike] = (),
    layers: Iterable[PathLike] = (),
    variants: Iterable[str] = (),
    libraries: Iterable[PathLike] = (),
    trust_fmus: bool = False,
    runner: Runner = "auto",
    threads: int | None = None,
    participants: Iterable[Callable[[Usd.Stage], Iterable[Participant]]] = (),
) -> Simulation:
    """Open a stage at time 0. The stage is never modified. Warnings go to the `lunco` logger.

    Args:
        stage: A USD file, a `.lunco` pack, the name of a shipped example, or a stage in memory.
        dt: Seconds in a tick. By default the stage's `lunco:tickRate` decides, else 1/60.
        values: Inputs and parameters by address, held from time 0.
        inputs: CSV files with a column for time and one for each input, which follows it.
        layers: Override layers. A later one is stronger.
        variants: Each `/Prim{set=choice}`, or `set=choice` for every prim with that set.
        libraries: Folders for `lunco://` paths and Modelica packages.
        trust_fmus: Load `.fmu` files and a pack's binaries into this process.
        runner: The C kernel, the Python reference, or the kernel where it can be compiled.
        threads: The most that step heavy models at once; by default one for each core, up to 8. It changes no result.
        participants: Functions that read the composed stage and give participants of your own.

    Raises:
        InputError: With every problem that was found.
    """
    twin = assemble(
        stage,
        dt=dt,
        values=values,
        inputs=inputs,
        layers=layers,
        variants=variants,
        libraries=libraries,
        trust_fmus=trust_fmus,
        threads=threads,
        participants=participants,
    )
    _warn(twin.stage.diagnostics)
    return Simulation(twin, twin.start(runner))


def _warn(diagnostics: Iterable[Diagnostic]) -> None:
    for found in diagnostics:
        if found.severity == "warning":
            logging.getLogger("lunco").warning("%s", found)


class Simulation:
    """A running stage. Get one from `lunco.open`, and close it or use it in a `with` block."""

    def __init__(self, twin: Twin, engine: Engine) -> None:
        self._twin, self._engine = twin, engine
        self._handles: dict[str, int] = {}
        #: Inputs of one real number that have been written: the slot, and the finite values that it takes.
        self._writable: dict[str, tuple[int, float, float]] = {}
        self._left_over = 0, 0.0
        #: The events of earlier ticks went to a file, and are no longer kept.
        self._events_from = 0
        self._listen()

    def _listen(self) -> None:
        self._edited = False
        self._listener = Tf.Notice.Register(Usd.Notice.ObjectsChanged, self._note_edit, self._twin.stage.usd)

    def _note_edit(self, *_: object) -> None:
        self._edited = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Simulation of {self._summary()}>"

    def _repr_html_(self) -> str:
        """For a notebook: the clock, and the values on the wires; or, with no wire, of the outputs."""
        wired = {port.address for wire in self.connections for port in (*wire.sources, wire.sink)}
        try:
            readings = [(self.ports[a], self.read(a)) for a in sorted(wired) or select(self.ports, (), ())]
        except LuncoError as error:
            return port_table(f"{self._summary()}: {error}", [])
        return port_table(self._summary(), readings)

    def _summary(self) -> str:
        wires = counted(len(self.connections), "wire")
        return f"{Path(self._twin.stage.file).name} at {self.time:g} s (tick {self.tick}), {wires}"

    def close(self) -> None:
        """Free the FMUs and their workers. The last values can still be read."""
        self._engine.close()

    @property
    def tick(self) -> int:
        """The number of ticks completed."""
        return self._engine.frame.tick

    @property
    def time(self) -> float:
        """Seconds: `tick × dt`."""
        return self._engine.frame.time

    @property
    def dt(self) -> float:
        """Seconds in a tick."""
        return self._engine.frame.dt

    @property
    def duration(self) -> float | None:
        """Seconds in the stage's time range, if it has one."""
        return self._twin.stage.duration

    @property
    def stopped(self) -> str:
        """Why a model has ended the run, as `terminate` does. Empty if none has."""
        return self._engine.ending

    @property
    def ports(self) -> PortRegistry:
        """Every port: `sim.ports[address].spec.unit`."""
        return self._twin.ports

    @property
    def connections(self) -> tuple[SimConnection, ...]:
        """Every wire."""
        return tuple(self._twin.wiring.connections)

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The warnings about the stage, with what has been spawned."""
        return tuple(self._twin.stage.diagnostics)

    @property
    def events(self) -> tuple[Event, ...]:
        """Every event so far, in the order of tick, prim and name."""
        if self._events_from:
            message = f"the events before tick {self._events_from} went to a file, and were too many to keep"
            raise refusal(message, "Read them with lunco.read_recording.")
        return self._engine.events()

    def step(self, ticks: int = 1) -> None:
        """Advance by whole ticks."""
        if not isinstance(ticks, (int, np.integer)) or not 0 <= ticks <= MOST_TICKS:
            raise refusal(f"cannot step {ticks!r} ticks", f"Give a whole number from 0 to {MOST_TICKS:.0e}.")
        self._engine.step(operator.index(ticks))

    def run(self, seconds: float | None = None) -> None:
        """Advance by the nearest whole number of ticks; by default, to the end of the stage's time range."""
        if seconds is None:
            if self.duration is None:
                remedy = "Author endTimeCode, or say how long to run."
                raise refusal("the stage has no time range", remedy, Place(self._twin.stage.file))
            seconds = max(0.0, self.duration - self.time)
        if not isinstance(seconds, int | float | np.number) or not 0 <= seconds < math.inf:
            raise refusal(f"cannot run for {seconds!r} seconds", "Give a finite number, 0 or more.")
        # What rounding left over is carried on, so that many short runs add up.
        ticks = float(seconds) / self.dt + (self._left_over[1] if self._left_over[0] == self.tick else 0)
        self.step(round(min(ticks, MOST_TICKS + 1)))
        self._left_over = self.tick, ticks - round(ticks)

    def read(self, address: str) -> Reading:
        """A port's value now: a float, or a tuple for a vector. An FMU's string is a str, and its binary bytes."""
        if (slot := self._handles.get(address)) is not None:
            return self._engine.settled().item(slot)
        port = self.ports[address]
        if port.width == 1 and port.spec.content == "number":
            self._handles[address] = port.slot
        return self._value(port)

    def _value(self, port: Port) -> Reading:
        return reading(self.ports, port, self._engine.settled())

    def read_ports(self, prim: str | None = None) -> dict[str, Reading]:
        """The value of every port, authored or not, by address: of one prim, of those a glob matches, or of all."""
        prims = self.ports.prims()
        if prim is not None and not (prims := [path for path in prims if fnmatch.fnmatchcase(path, str(prim))]):
            paths = {str(other.GetPath()) for other in self._twin.stage.prims}
            if str(prim) not in paths:
                raise refusal(f"there is no prim {prim}", suggest(str(prim), paths))
        return {port.address: self._value(port) for path in prims for port in self.ports.of(path)}

    def write(self, address: str, value: Value) -> None:
        """Hold an input at a value, over any wire or stimulus, until `release`. Fixed parameters only at time 0."""
        if isinstance(value, float) and (known := self._writable.get(str(address))) and known[1] <= value <= known[2]:
            return self._engine.hold_slot(known[0], value)
        port, numbers = checked_write(self.ports, address, value)
        self._require_changeable(port)
        spec, most = port.spec, sys.float_info.max
        if port.width == 1 and spec.content == "number" and not spec.integer and port.role is not Role.PARAMETER:
            self._writable[str(address)] = port.slot, max(spec.limits[0], -most), min(spec.limits[1], most)
        return self._engine.hold(port, numbers)

    def release(self, address: str) -> None:
        """Give an input back to its wire, its stimulus or its authored value."""
        port = self.ports[address]
        if port.role is not Role.OUTPUT:
            self._require_changeable(port)
            self._engine.release(port)

    def _require_changeable(self, port: Port) -> None:
        if port.role is Role.PARAMETER and ((self.tick and not port.spec.tunable) or port.spec.computed):
            why = "is compiled into its model" if port.spec.computed else "is a parameter, and the run has started"
            raise refusal(why, "Give it when the stage is opened: values={...} or --set.", Place(subject=port.address))

    def spawn(
        self,
        path: str,
        asset: PathLike,
        *,
        position: Vector | None = None,
        orientation: Vector | None = None,
        velocity: Vector | None = None,
        values: Mapping[str, Value] | None = None,
    ) -> None:
        """Add a prim, with all below it. Its bodies, models and wires start now, and everything else goes on.

        Args:
            path: Where it goes. Its parent must exist.
            asset: A USD file or a `lunco://` path, whose default prim is taken; or the path of a prim to copy.
            position: Of its origin in the world, in metres.
            orientation: A quaternion, w first, from its axes to the world's.
            velocity: Of each of its rigid bodies in the world, in m/s.
            values: Its inputs and parameters, held from now. An address may be relative: `Engine.inputs:throttle`.

        Raises:
            LuncoError: And then nothing has changed.
        """
        self._require_revisable()
        self._become(with_prim(self._twin, str(path), asset, position, orientation, velocity, values or {}), str(path))

    def despawn(self, path: str) -> None:
        """Remove a prim, with all below it. It is refused while anything else is wired or jointed to it."""
        self._require_revisable()
        self._become(without_prim(self._twin, str(path)), str(path))

    def set_quality(self, level: str) -> None:
        """Choose a variant of every `quality` set. Texture simulations are reset, and everything else goes on."""
        self._require_revisable()
        self._become(with_quality(self._twin, str(level)), None)
        if self._twin.fields:
            self._engine.change(self._twin.fields.restart)

    def _require_revisable(self) -> None:
        self._engine.require_idle()
        if self._edited:
            message = "has been edited since it was opened, and a spawn or despawn would bring the edits into the run"
            raise refusal(message, "Open it again.", Place(self._twin.stage.file))

    def _become(self, twin: Twin, path: str | None) -> None:
        held = [(port, numbers) for port, numbers in twin.held if path and belongs_to(port.address, path)]
        self._engine = self._engine.succeed(twin.ports, twin.participants, twin.schedule, twin.wiring.stimuli, held)
        known, self._twin, self._handles, self._writable = set(self._twin.stage.diagnostics), twin, {}, {}
        self._listen()
        _warn(found for found in twin.stage.diagnostics if found not in known)

    @contextmanager
    def observe(
        self, addresses: Sequence[str], observer: Callable[[NDArray[np.float64], NDArray[np.float64]], None]
    ) -> Iterator[None]:
        """Show `observer` every tick from now to the end of the `with` block, in batches.

        It gets n times and an (n, numbers) array, with a column for each number of each port. The array is
        reused, so copy what you keep. For a string or a binary it has a handle, which `sim.ports.texts[handle]`
        turns into bytes during the call.
        """
        slots = [slot for address in addresses for slot in self.ports[address].slots]
        with self._engine.observe(slots, lambda ticks, rows: observer(ticks.astype(np.float64) * self.dt, rows)):
            yield

    @contextmanager
    def record(self, addresses: str | Iterable[str] = ()) -> Iterator[Recording]:
        """Keep every tick from now to the end of the `with` block, or to a fault, in memory.

        Each address may also be a glob or a prim's path. By default: every output and every wired input.
        """
        series = self._series(addresses)
        try:
            kept = Kept(Description(series, manifest(self._twin)))
        except InputError as error:  # such as an input that was saved again, which does not spoil the numbers
            kept = Kept(Description(series, {"no_manifest": str(error)}))
        with Recorder(self, series, kept, streaming=False).running():
            yield Recording(kept)

    @contextmanager
    def record_to(self, path: PathLike, addresses: str | Iterable[str] = ()) -> Iterator[None]:
        """As `record`, but streamed to a .csv or .parquet file in constant memory. `lunco.read_recording` opens it."""
        from lunco.tables.writing import FileWriter

        description = Description(self._series(addresses), manifest(self._twin))
        with Recorder(self, description.series, FileWriter(Path(path), description), streaming=True).running():
            yield

    def _series(self, addresses: str | Iterable[str]) -> list[Series]:
        globs = [addresses] if isinstance(addresses, str) else list(map(str, addresses))
        return series_of(self.ports, select(self.ports, self.connections, globs))

    def render(self, size: tuple[int, int] = (640, 360), camera: str | None = None) -> NDArray[np.uint8]:
        """An sRGB picture of now, as height × width × 4. `size` is width and height. A notebook shows it.

        It is taken through the Camera prim at `camera`, else the first by path, else from an automatic view.
        """
        if np.shape(size) != (2,) or np.asarray(size).dtype.kind not in "iu" or min(size) < 1:
            raise refusal(f"cannot draw a picture of size {size!r}", "Give a width and a height in pixels.")
        sinks, slots = self._twin.sinks, self._engine.settled()
        view = view_from(sinks, slots, camera, size[0] / size[1])
        return self._twin.renderer.draw(slots, self.time, view, (int(size[0]), int(size[1]))).view(Picture)

    def raycast(
        self, origin: Vector, direction: Vector, max_distance: float = math.inf, *, ignore: Iterable[str] = ()
    ) -> RayHit | None:
        """The first collider along a ray, in the world and in metres. Those at or below `ignore` are passed."""
        return Physics(self._twin, self._engine).raycast(origin, direction, max_distance, ignore)

    def touching(self, prim: str, other: str | None = None) -> list[str]:
        """The colliders that touch one at or below `prim`; with `other`, only those at or below that."""
        return Physics(self._twin, self._engine).touching(prim, other)

    def bodies(self, path: str) -> Bodies:
        """A handle on a crowd or a GPU body, for its state and for commands."""
        from lunco.simulation.handles.bodies import Bodies

        return Bodies(self, str(path))

    def texture(self, path: str) -> Texture:
        """A `LunCoTexture`, to read or write its texels."""
        return Texture(self, path)

    def texture_simulation(self, path: str) -> TextureSimulation:
        """A `LunCoTextureSimulation`, to pause, step or reset it."""
        return TextureSimulation(self, path)

    def probe(self, path: str) -> TextureProbe:
        """A `LunCoTextureProbe`, to sample its window."""
        return TextureProbe(self, path)

    def teleport(
        self,
        body: str,
        position: Vector | None = None,
        quat: Vector | None = None,
        *,
        velocity: Vector | None = None,
        angvel: Vector | None = None,
    ) -> None:
        """Set a free body's state now, in the terms of its ports. What is not given is kept."""
        if self._is_on_gpu(body):
            self.bodies(body).teleport(position, quat, velocity=velocity, angvel=angvel)
        else:
            Physics(self._twin, self._engine).teleport(body, position, quat, velocity, angvel)

    def _is_on_gpu(self, body: str) -> bool:
        return any(group.path == str(body) and not group.crowd for group in self._twin.ownership.groups)

    def impulse(
        self, body: str, impulse: Vector = (0, 0, 0), at: Vector | None = None, *, angular: Vector = (0, 0, 0)
    ) -> None:
        """Strike a body now: N·s at a point of the world, by default its centre of mass, and N·m·s about it."""
        if self._is_on_gpu(body):
            self.bodies(body).impulse(impulse, at, angular=angular)
        else:
            Physics(self._twin, self._engine).impulse(body, impulse, at, angular)

    def state_hash(self, prim: str | None = None) -> str:
        """64 hex digits for the whole state, hidden state included, or for that of the prims at and below `prim`.

        On one machine and build, equal states have equal hashes in every process. Taking one changes nothing.
        """
        root = "/" if prim is None else str(prim)
        if root != "/" and root not in self._twin.prim_paths:
            raise refusal(f"there is no prim {root}", suggest(root, self._twin.prim_paths))
        return digest_of(self._engine.digests(root)).hex()

    def snapshot(self) -> Snapshot:
        """The whole state, writes included, for `restore` on this simulation."""
        return self._engine.snapshot()

    def restore(self, saved: Snapshot) -> None:
        """Go back, or forward, to a snapshot. What follows is the same to the bit."""
        self._engine.restore(saved)
        self._left_over = 0, 0.0
