"""Every stage of GPU bodies is clean, and meets its requirements."""

import json

import pytest

from tests.helpers import ROOT, at

STAGES = sorted(ROOT.glob("stages/swarm/*.usda"))


@pytest.mark.parametrize("path", STAGES, ids=lambda path: path.stem)
def test_it_verifies(cli, path):
    done = cli("verify", path, "--json")
    assert (done.status, done.err) == (0, ""), done.out
    assert "LunCoRequirement" in path.read_text() and json.loads(done.out)["verdict"] == "PASS"


def test_the_fan_fails_with_a_nearer_edge_and_a_ground_that_is_a_centimetre_low(cli, tmp_path):
    (layer := tmp_path / "low.usda").write_text(f'#usda 1.0\nover "Ground" {{\n{at((0, -0.01, 0))}\n}}\n')
    done = cli("verify", ROOT / "stages/swarm/fan.usda", "--layer", layer, "--set", "/Fan.inputs:edge=-0.95", "--json")
    failed = {each["subject"] for each in json.loads(done.out)["checks"] if each["status"] == "FAIL"}
    assert failed >= {"/Requirements/NoneLeavesEarly", "/Requirements/NoneSinks"}
