"""Every solver's state survives a spawn and a despawn that renumber MuJoCo's bodies."""

from pathlib import Path

import pytest

import lunco
from tests.helpers import at, body, prim, usda
from tests.solvers.test_stages import STAGES

FAR = prim("Xform", "Root", body("Sphere", "Ball", at((300, 400, 500)), "vector3f physics:velocity = (0, 1, 0)"))


@pytest.mark.parametrize("path", STAGES, ids=lambda path: path.stem)
def test_bystanders_go_on(path):
    """Constraints are solved to a tolerance, whose scale is the mean inertia of all bodies."""
    Path("far.usda").write_text(usda(FAR))
    with lunco.open(path) as sim:
        sim.step(20)
        saved = sim.snapshot()
        sim.step(4)
        plain, events = sim.read_ports(), sim.events
        sim.restore(saved)
        sim.spawn("/A", "far.usda")
        sim.step(2)
        sim.despawn("/A")
        sim.step(2)
        found = sim.read_ports()
    assert [address for address in plain if found[address] != pytest.approx(plain[address], rel=1e-6, abs=1e-6)] == []
    assert sim.events == events
