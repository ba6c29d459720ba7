"""The public handle on a crowd or a GPU body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lunco.errors import Place, refusal
from lunco.rigid.poses import Array
from lunco.simulation.handles.queries import Physics
from lunco.stage.arrays import Indices
from lunco.swarm.control import orders
from lunco.swarm.control.commands import FORCE, READ, Command, Commands
from lunco.swarm.control.cpu import states_on_cpu, teleports
from lunco.swarm.control.mirror import PORTS, Mirror
from lunco.swarm.crowd import Crowd
from lunco.swarm.hooks.history import Events
from lunco.swarm.hooks.log import EventLog
from lunco.swarm.on_cpu import instance_path
from lunco.swarm.participant import Swarm
from lunco.swarm.states import States, decode
from lunco.text import suggest

if TYPE_CHECKING:
    from lunco.simulation.simulation import Simulation

#: An index, a slice, some indices, or a bool for each body. None is all.
Which = int | slice | Sequence[int] | NDArray[Any] | None
_LARGEST = 1e30  # GPU bodies are float32


class Bodies:
    """The bodies of a crowd, or the one of a GPU body prim. Get it from `Simulation.bodies`.

    It knows them by their path, so it stays valid across spawns. A command takes one value for all the bodies that
    `which` names, or a row for each, in the terms of `States`. It applies before the `tick` that it names advances,
    which by default is the present one.
    """

    def __init__(self, sim: Simulation, path: str) -> None:
        self._sim, self.path = sim, path
        self._owner()

    def __repr__(self) -> str:
        return f"<Bodies of {self.path}>"

    def _owner(self) -> Swarm | Crowd:
        twin = self._sim._twin
        for each in twin.participants:
            if isinstance(each, Swarm) and self.path in each.layout.numbers:
                return each
        for crowd in twin.ownership.on_cpu:
            if crowd.path == self.path:
                return crowd
        if self.path in twin.ownership.bodies:
            remedy = 'Use its ports, `teleport` and `impulse`, or author `token lunco:body:owner = "gpu"`.'
            raise refusal("is a body that the CPU owns", remedy, Place(subject=self.path))
        raise refusal(f"there is no crowd or GPU body {self.path}", suggest(self.path, twin.ownership.decisions))

    def _swarm(self) -> Swarm:
        """For what only the GPU can do."""
        if isinstance(owner := self._owner(), Crowd):
            message = f"runs on the CPU ({self._sim._twin.ownership.decisions[self.path].reason}), which cannot do this"
            raise refusal(message, 'Author `token lunco:body:owner = "gpu"`.', Place(subject=self.path))
        self._sim._engine.settled()
        return owner

    def events(self, name: str | None = None, since: int = 0) -> Events:
        """What hooks and watch rules have given for them and has arrived, from the tick `since` on.

        Raises:
            InputError: If some of those ticks' events were lost, or are no longer kept.
        """
        return self._swarm().service(EventLog).events(self.path, name, since)

    def __len__(self) -> int:
        """With those that are not alive, so that an index always means the same body."""
        owner = self._owner()
        return len(owner.alive if isinstance(owner, Crowd) else owner.layout.span(self.path))

    def state(self) -> States:
        """Of now, after the commands for now. It waits for the device, and never changes the run."""
        if isinstance(owner := self._owner(), Crowd):
            return states_on_cpu(owner, self._sim.ports, self._sim._engine.settled(), self._sim.tick)
        swarm = self._swarm()
        return decode(swarm.layout, swarm.solver.rows(swarm.layout.span(self.path)), self._sim.tick)

    def latest(self) -> States:
        """What the sync mode `state` or `full` has last brought back. It waits for nothing."""
        if isinstance(self._owner(), Crowd):
            return self.state()
        swarm = self._swarm()
        if (sync := swarm.layout.groups[swarm.layout.numbers[self.path]].sync) not in PORTS:
            remedy = 'Author `token lunco:gpu:sync = "state"`, or use `request` or `state`.'
            raise refusal(f"sends no states back, since lunco:gpu:sync is {sync}", remedy, Place(subject=self.path))
        return swarm.service(Mirror).latest(self.path)

    def request(self, *, which: Which = None, tick: int | None = None) -> Request:
        """Ask for their state once. It is ready after the stage's delay."""
        command = Command(self.path, self._tick(tick), self._chosen(which), READ)
        self._give(command)
        return Request(self._sim, command, self._swarm())

    def teleport(
        self,
        position: ArrayLike | None = None,
        quat: ArrayLike | None = None,
        *,
        velocity: ArrayLike | None = None,
        angvel: ArrayLike | None = None,
        which: Which = None,
        tick: int | None = None,
    ) -> None:
        """Set their state. What is not given is kept."""
        chosen, when = self._chosen(which), self._tick(tick)
        given = {"position": position, "quat": quat, "velocity": velocity, "angvel": angvel}
        values = [None if each is None else _rows(name, each, len(chosen)) for name, each in given.items()]
        if crowd := self._on_cpu_now(when):
            physics = Physics(self._sim._twin, self._sim._engine)
            for path, *own in teleports(crowd, self.state(), chosen, values):
                physics.teleport(path, *own)
            return
        bits = orders.POSITION, orders.QUAT, orders.VELOCITY, orders.SPIN
        what = sum(bit for bit, each in zip(bits, values, strict=True) if each is not None)
        values[1] = None if values[1] is None else np.roll(values[1], -1, axis=1)
        self._give(Command(self.path, when, chosen, what, *values))

    def set_velocity(
        self,
        velocity: ArrayLike | None = None,
        angvel: ArrayLike | None = None,
        *,
        which: Which = None,
        tick: int | None = None,
    ) -> None:
        """In m/s of their origins, and in rad/s. What is not given is kept."""
        self.teleport(velocity=velocity, angvel=angvel, which=which, tick=tick)

    def impulse(
        self,
        impulse: ArrayLike = (0, 0, 0),
        at: ArrayLike | None = None,
        *,
        angular: ArrayLike = (0, 0, 0),
        which: Which = None,
        tick: int | None = None,
    ) -> None:
        """Strike them: N·s at a point of the world, by default each one's centre of mass, and N·m·s about that."""
        chosen, when = self._chosen(which), self._tick(tick)
        linear, moment = _rows("impulse", impulse, len(chosen)), _rows("angular", angular, len(chosen))
        point = None if at is None else _rows("at", at, len(chosen))
        if crowd := self._on_cpu_now(when):
            physics = Physics(self._sim._twin, self._sim._engine)
            for n in np.flatnonzero(crowd.alive[chosen]):
                physics.impulse(
                    instance_path(crowd, chosen[n]), linear[n], None if point is None else point[n], moment[n]
                )
            return
        what = orders.IMPULSE | orders.AT_A_POINT * (point is not None)
        self._give(Command(self.path, when, chosen, what, point, None, linear, moment))

    def force(
        self,
        force: ArrayLike = (0, 0, 0),
        torque: ArrayLike = (0, 0, 0),
        *,
        which: Which = None,
        tick: int | None = None,
    ) -> None:
        """Push them all through one tick: N at each one's centre of mass, and N·m. Forces add up."""
        chosen = self._chosen(which)
        values = _rows("force", force, len(chosen)), _rows("torque", torque, len(chosen))
        self._give(Command(self.path, self._tick(tick), chosen, FORCE, None, None, *values))

    def set_custom(self, custom: ArrayLike, *, which: Which = None, tick: int | None = None) -> None:
        """Their four custom values, which hooks and watches read."""
        chosen = self._chosen(which)
        self._give(
            Command(self.path, self._tick(tick), chosen, orders.VALUES, None, _rows("custom", custom, len(chosen)))
        )

    def remove(self, *, which: Which = None, tick: int | None = None) -> None:
        """For good. The others keep their indices."""
        self._give(Command(self.path, self._tick(tick), self._chosen(which), orders.REMOVAL))

    def _on_cpu_now(self, tick: int) -> Crowd | None:
        return owner if isinstance(owner := self._owner(), Crowd) and tick == self._sim.tick else None

    def _give(self, command: Command) -> None:
        self._sim._engine.require_idle("command GPU bodies")
        self._swarm().service(Commands).give(command, self._sim.tick)

    def _tick(self, tick: int | None) -> int:
        now = self._sim.tick
        if tick is not None and (not isinstance(tick, int | np.integer) or tick < now):
            remedy = f"Give a whole number, no less than the present tick, which is {now}."
            raise refusal(f"cannot be {tick!r}", remedy, Place(subject="tick"))
        return now if tick is None else int(tick)

    def _chosen(self, which: Which) -> Indices:
        count = len(self)
        try:
            if which is None or isinstance(which, slice):
                return np.arange(*(which or slice(None)).indices(count))
            given = np.atleast_1d(which)
            if given.dtype == bool and np.shape(which) == (count,):
                return np.flatnonzero(given)
            if given.shape == (0,):
                return np.zeros(0, np.int64)
            if given.ndim == 1 and given.dtype.kind in "iu" and -count <= given.min() <= given.max() < count:
                return np.asarray(given.astype(np.int64) % count)
        except (TypeError, ValueError):
            pass
        remedy = f"Give an index below {count:,}, a slice, an array of such indices, or a bool for each."
        raise refusal(f"does not name bodies of {self.path}", remedy, Place(subject="which"))


def _rows(name: str, given: ArrayLike, count: int) -> Array:
    """A copy with a row for each body. A quaternion is normalized."""
    width, place = 4 if name in ("quat", "custom") else 3, Place(subject=name)
    remedy = f"Give {width} finite numbers below {_LARGEST:g}, or such a row for each of the {count:,} bodies."
    try:
        array = np.array(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise refusal("is not an array of numbers", remedy, place) from None
    if array.shape not in ((width,), (1, width), (count, width)):
        raise refusal(f"has the shape {array.shape}", remedy, place)
    if not (good := np.abs(array) < _LARGEST).all():
        raise refusal(f"cannot hold {array[~good][0]:g}", remedy, place)
    if name == "quat":
        if not (length := np.linalg.norm(array, axis=-1, keepdims=True)).all():
            raise refusal("is zero, and so no rotation", "Give w, x, y and z.", place)
        array /= length
    return np.broadcast_to(array, (count, width))


class Request:
    """The state of some GPU bodies at one tick, which arrives after the stage's delay."""

    def __init__(self, sim: Simulation, command: Command, swarm: Swarm) -> None:
        self._sim, self._command, self._answers = sim, command, swarm.service(Commands).answers
        #: The tick that it describes, and the one from which it is ready.
        self.tick, self.ready_at = command.tick, command.tick + swarm.layout.settings.delay

    def __repr__(self) -> str:
        return f"<Request for {self._command.path} at tick {self.tick}>"

    @property
    def ready(self) -> bool:
        """Whether `result` can be had."""
        self._sim._engine.settled()
        return self._sim.tick >= self.ready_at and self._command in self._answers

    def result(self) -> States:
        """It is an error to ask before it is ready."""
        if self.ready:
            return self._answers[self._command].states
        now, place = self._sim.tick, Place(subject=self._command.path)
        if now < self.ready_at:
            message = f"its state of tick {self.tick} arrives at tick {self.ready_at}, and this is tick {now}"
            raise refusal(message, "Step until then, or use `state`, which waits for the device.", place)
        message = f"was not read at tick {self.tick}: it had been despawned, or a restore has undone the request"
        raise refusal(message, "Ask again.", place)
