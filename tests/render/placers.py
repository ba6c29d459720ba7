"""A placer whose rows the tests give by hand."""

import numpy as np
from scipy.spatial.transform import Rotation

import lunco
from lunco.gpu import make_buffer
from lunco.placements import PLACEMENT, Placed, Placer


class Puppet(lunco.Participant, Placer):
    """Its rows move at `velocity`, from where they are given. It has none until it is started."""

    name = "/Puppet"
    layout = lunco.PortLayout([lunco.PortSpec("time", lunco.Role.OUTPUT, "s")])

    def __init__(self, positions, turns=None, scales=1.0, shown=1.0, velocity=(0, 0, 0), fails_at=None, **placed):
        self.placed, self.positions, self.velocity = Placed(**placed), np.array(positions, float), np.array(velocity)
        self.rows, self.fails_at = np.zeros(len(self.positions), PLACEMENT), fails_at
        self.rows["quat"] = (turns or Rotation.identity()).as_quat()
        self.rows["scale"], self.rows["shown"] = scales, shown

    def declare(self, ports):
        self.slot = ports.declare(self.name, self.layout)

    def start(self, frame):
        self.time = 0.0

    def advance(self):
        def run(frame):
            self.time = frame.slots[self.slot] = self.time + frame.dt
            if frame.tick == self.fails_at:
                raise lunco.RunError("the strings broke")

        return lunco.Routine(run, writes=[self.slot])

    def save(self):
        return self.time

    def restore(self, state):
        self.time = state

    def place(self, origin):
        self.rows["position"] = self.positions + self.time * self.velocity - origin
        return make_buffer(self.rows)


def puppet(*arguments, **options):
    """For `participants`."""
    return [lambda stage: [Puppet(*arguments, **options)]]
