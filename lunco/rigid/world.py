"""The rigid solver as a participant: one MuJoCo model, and the parts that act in its steps."""

from __future__ import annotations

import ctypes
import functools
import logging
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import mujoco
import numpy as np
from numpy.typing import NDArray

from lunco.errors import RunError
from lunco.graph import INCLUDE, Alarm, Frame, Participant, PortRegistry, Role, Routine
from lunco.native import Struct, address_of, indices, load_library
from lunco.rigid.carry import carry_world
from lunco.rigid.faults import explain_failure
from lunco.rigid.fingerprint import Fingerprint
from lunco.rigid.model import build_model
from lunco.rigid.part import HOOKS, Part
from lunco.rigid.parts import all_parts
from lunco.rigid.parts.motion import Motion
from lunco.rigid.poses import Array
from lunco.rigid.scene import Scene

_HERE, _MUJOCO = Path(__file__).parent, Path(mujoco.__file__).parent
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_PART_FAILED = 4

#: Sets the state of a MuJoCo model's data.
Change = Callable[[Any, Any], None]
P = TypeVar("P", bound=Part)


@functools.cache
def _finder() -> Any:
    """What `MJ` of step.h looks MuJoCo's functions up with."""
    engine = ctypes.CDLL(str(next(path for path in _MUJOCO.glob("*mujoco*") if path.is_file())))
    return ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(lambda name: address_of(getattr(engine, name.decode())))


@functools.cache
def load_hooks(code: Path) -> ctypes.CDLL:
    """The library of C that includes step.h."""
    own = (code,) if code.is_dir() else ()
    library = load_library(code, (INCLUDE, _HERE / "include", _MUJOCO / "include", *own))
    library.find_with(_finder())
    return library


def _warning_of_no_convergence() -> Any:
    """A C function that warns the first time that it is called."""
    times: list[float] = []

    def warn(time: float) -> None:
        if not times:
            times.append(time)
            logging.getLogger("lunco").warning(
                "warning: the rigid solver did not converge at t = %.6g s, so its forces there are inexact"
                "\n    More lunco:substeps, or masses that are nearer each other, make it easier.",
                time,
            )

    return ctypes.CFUNCTYPE(None, ctypes.c_double)(warn)


@dataclass(frozen=True)
class _Built:
    model: Any
    data: Any
    context: Struct
    #: The parts' contexts, which must stay alive, and their states at time 0.
    contexts: list[Struct]
    initial: list[object]
    #: Each part's `state` as `bind` left it.
    bound: list[list[NDArray[Any]]]
    constrained: NDArray[np.int64]
    failure: NDArray[np.int64]


class World(Participant):
    """Its outputs describe the last completed step. Nothing is compiled until it starts."""

    name = "rigid solver"

    def __init__(self, scene: Scene, dt: float, further: Sequence[Part] = ()) -> None:
        self.scene, self._dt = scene, dt
        self.parts = all_parts(scene, further)
        self._unconverged = _warning_of_no_convergence()
        self._first_changes: tuple[Change, ...] = ()

    def part(self, kind: type[P]) -> P:
        return next(each for each in self.parts if isinstance(each, kind))

    def declare(self, ports: PortRegistry) -> None:
        for part in self.parts:
            part.declare(ports)
        ports.unlisted |= self.scene.members

    def poses(self) -> dict[str, tuple[int, Array]]:
        """For each body: the first of the seven slots with its position and quaternion, and its authored pose."""
        motion, prims = self.part(Motion), (body for body in self.scene.bodies if body.path not in self.scene.members)
        return {body.path: (motion.slot(body.path), body.pose) for body in prims}

    def prims(self) -> set[str]:
        return {path for part in self.parts for path in part.blocks}

    def placed(self) -> set[str]:
        return {path for part in self.parts for path in part.placed()}

    def deformed(self) -> dict[str, int]:
        return {path: slot for part in self.parts for path, slot in part.deformed().items()}

    def torn(self) -> dict[str, int]:
        return {path: slot for part in self.parts for path, slot in part.torn().items()}

    def caveats(self) -> Mapping[int, str]:
        return {slot: text for part in self.parts for slot, text in part.caveats().items()}

    def alarms(self) -> Iterator[Alarm]:
        return (alarm for part in self.parts for alarm in part.alarms())

    @functools.cached_property
    def built(self) -> _Built:
        config = mujoco.MjLogConfig.get()
        config.logto_console = config.logto_file = False  # its warnings become errors with a body and a tick
        config.set()
        load_hooks(_HERE / "world.c").catch_errors()
        model = build_model(self.scene, self._dt, self.parts)
        data = mujoco.MjData(model)
        contexts = [part.bind(model, data) for part in self.parts]
        rows = indices(
            address
            for part, context in zip(self.parts, contexts, strict=True)
            for library in [load_hooks(part.code) if part.code else None]
            for address in (context.address, *(address_of(getattr(library, hook, None)) for hook in HOOKS))
        )
        constrained, failure, before = indices([0]), indices([0, 0]), np.zeros(model.nq + model.nv)
        context = Struct(
            model._address,
            data._address,
            self.scene.substeps,
            model.opt.iterations,
            float(model.opt.tolerance),
            len(self.parts),
            rows,
            before,
            constrained,
            failure,
            address_of(self._unconverged),
        )
        initial, bound = [part.save() for part in self.parts], [list(map(np.copy, part.state)) for part in self.parts]
        return _Built(model, data, context, contexts, initial, bound, constrained, failure)

    def _call(self, function: str, frame: Frame) -> int:
        call = getattr(load_hooks(_HERE / "world.c"), function)
        return int(call(ctypes.c_void_p(self.built.context.address), ctypes.byref(frame)))

    def start(self, frame: Frame) -> None:
        built = self.built
        built.constrained[0] = 0
        for part, state in zip(self.parts, built.initial, strict=True):
            part.restore(state)
        mujoco.mj_resetData(built.model, built.data)
        for part in self.parts:
            part.reset(built.model, built.data, frame)
        for change in self._first_changes:
            change(built.model, built.data)
        self.publish(frame)

    def begin(self, frame: Frame) -> None:
        for part in self.parts:
            part.begin(frame)

    def change(self, frame: Frame, change: Change) -> None:
        """Between two steps. A change at time 0 is kept, since a write then starts everything afresh."""
        change(self.built.model, self.built.data)
        if not frame.tick:
            self._first_changes += (change,)
        self.publish(frame)

    @contextmanager
    def next_masses(self, frame: Frame) -> Iterator[None]:
        """Meanwhile the model has the mass properties that the next tick will take from the inputs."""
        motion, data = self.part(Motion), self.built.data
        masses, slots, velocities = motion.save(), frame.slots.copy(), data.qvel.copy()
        try:
            self._call("take_masses", frame)
            yield
        finally:
            motion.restore(masses)
            frame.slots[:], data.qvel = slots, velocities

    def publish(self, frame: Frame) -> None:
        """Write the outputs for a state that was set, not stepped to."""
        if status := self._call("publish_state", frame):
            raise RunError(self._explain(status))

    def advance(self) -> Routine:
        writes = [
            slot
            for part in self.parts
            for first, layout in part.blocks.values()
            for spec, offset in map(layout.entries.__getitem__, layout.listed)
            if spec.role is Role.OUTPUT
            for slot in range(first + offset, first + offset + len(spec.default))
        ]

        def native() -> tuple[int, Struct]:
            return address_of(load_hooks(_HERE / "world.c").advance), self.built.context

        return Routine(functools.partial(self._call, "advance"), writes, native, self._explain)

    def _explain(self, status: int) -> str:
        built = self.built
        if status == _PART_FAILED:
            return self.parts[int(built.failure[0])].explain(int(built.failure[1]), built.model, built.data)
        return explain_failure(status, built.model, built.data)

    def _mujoco_state(self) -> Array:
        built = self.built
        state = np.zeros(mujoco.mj_stateSize(built.model, _STATE))
        mujoco.mj_getState(built.model, built.data, state, _STATE)
        return state

    def save(self) -> object:
        states = [part.save() for part in self.parts]
        return self._mujoco_state(), int(self.built.constrained[0]), states, self._first_changes

    def restore(self, state: object) -> None:
        built = self.built
        values, built.constrained[0], states, self._first_changes = cast(
            tuple[Array, int, list[object], tuple[Change, ...]], state
        )
        mujoco.mj_resetData(built.model, built.data)
        mujoco.mj_setState(built.model, built.data, values, _STATE)
        for part, own in zip(self.parts, states, strict=True):
            part.restore(own)
        mujoco.mj_kinematics(built.model, built.data)  # for queries

    @functools.cached_property
    def _fingerprint(self) -> Fingerprint:
        return Fingerprint(self)

    def fingerprint(self, within: Callable[[str], bool]) -> Mapping[str, object]:
        shared = {"other state": (self._mujoco_state(), self.built.constrained)} if within("/") else {}
        return self._fingerprint.take(within) | shared

    def unnamed(self, ports: PortRegistry) -> Mapping[Hashable, Sequence[int]]:
        found: dict[Hashable, Sequence[int]] = {}
        for part in self.parts:
            for kind, firsts in (("points", part.deformed()), ("faces", part.torn())):
                found |= {(kind, path): range(at, at + ports.lengths.get(at, 0)) for path, at in firsts.items()}
            found |= {(part.name, key): slots for key, slots in part.unnamed(ports).items()}
        return found

    def carry(self, previous: World, frame: Frame) -> None:
        change = carry_world(previous, self, frame)
        self._first_changes = (change,) if previous._first_changes and not frame.tick else ()

    def close(self) -> None:
        for part in self.parts:
            part.close()
