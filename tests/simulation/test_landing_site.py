"""The stage in which every kind of participant meets."""

import json

import lunco
from tests.helpers import ROOT

SITE = ROOT / "stages/landing_site.usda"


def test_it_verifies(cli):
    done = cli("verify", SITE, "--json")
    assert (done.status, done.err, json.loads(done.out)["verdict"]) == (0, "", "PASS"), done.out


def test_only_thrust_stirs_and_heats_the_ground():
    def after_a_while():
        sim.run(1.8)
        return sim.read("/Site/Erosion.outputs:lifted_count"), sim.read("/Site/Totals.outputs:maximum_r") - 250

    with lunco.open(SITE) as sim:
        start = sim.snapshot()
        assert min(after_a_while()) > 0
        sim.restore(start)
        sim.write("/Lander/Engine.inputs:throttle", 0)
        assert after_a_while() == (0, 0)
