"""The public handle on a crowd or a GPU body."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lunco.errors import Place, refusal
from lunco.swarm.control.cpu import states_on_cpu
from lunco.swarm.crowd import Crowd
from lunco.swarm.hooks.history import Events
from lunco.swarm.hooks.log import EventLog
from lunco.swarm.participant import Swarm
from lunco.swarm.states import States, decode
from lunco.text import suggest

if TYPE_CHECKING:
    from lunco.simulation.simulation import Simulation


class Bodies:
    """The bodies of a crowd, or the one of a GPU body prim. Get it from `Simulation.bodies`.

    It knows them by their path, so it stays valid across spawns.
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
        """Of now. It waits for the device, and never changes the run."""
        if isinstance(owner := self._owner(), Crowd):
            return states_on_cpu(owner, self._sim.ports, self._sim._engine.settled(), self._sim.tick)
        swarm = self._swarm()
        return decode(swarm.layout, swarm.solver.rows(swarm.layout.span(self.path)), self._sim.tick)
