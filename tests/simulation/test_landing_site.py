"""The stage in which every kind of participant meets."""

import json

import lunco
from tests.helpers import ROOT
from tests.swarm.grains import bits

SITE = ROOT / "stages/landing_site.usda"


def test_it_verifies(cli):
    done = cli("verify", SITE, "--json")
    assert (done.status, done.err, json.loads(done.out)["verdict"]) == (0, "", "PASS"), done.out


def future(sim):
    """Every port, grain and texel, over more ticks than a readback is in flight."""
    with sim.record() as ports:
        sim.step(4)
    series = repr([ports[address].tolist() for address in ports])
    return series, bits(sim.bodies("/Site/Gravel").state()), sim.texture("/Site/Heat").read().tobytes()


def rewinds_to_the_bit(sim):
    """Forwards into an abandoned branch, twice, and backwards."""
    early, after_early = sim.snapshot(), future(sim)
    late, after_late = sim.snapshot(), future(sim)
    sim.restore(early)
    sim.write("/Lander/Engine.inputs:throttle", 0)
    assert all(one != other for one, other in zip(future(sim), after_early, strict=True))
    for saved, expected in [(late, after_late), (late, after_late), (early, after_early)]:
        sim.restore(saved)
        assert [one == other for one, other in zip(future(sim), expected, strict=True)] == [True] * 3


def test_only_thrust_stirs_and_heats_the_ground_and_all_of_it_rewinds():
    def after_a_while():
        sim.run(1.8)
        return sim.read("/Site/Erosion.outputs:lifted_count"), sim.read("/Site/Totals.outputs:maximum_r") - 250

    with lunco.open(SITE) as sim:
        start = sim.snapshot()
        assert min(after_a_while()) > 0
        rewinds_to_the_bit(sim)
        sim.restore(start)
        sim.write("/Lander/Engine.inputs:throttle", 0)
        assert after_a_while() == (0, 0)
