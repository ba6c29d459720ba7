import numpy as np
import pytest

from tests.helpers import program
from tests.ssp.systems import component, ssp, system


def test_a_system_goes_on_and_can_be_copied(simulate):
    name = ssp(system("S", component("L", "Lag.fmu")))
    sim = simulate(program("S", name))
    sim.run(1)
    sim.spawn("/T", "/S")
    sim.run(1)
    assert [sim.read(f"/{each}/L.outputs:y") for each in "ST"] == pytest.approx(np.exp([-2, -1]), abs=1e-5)
