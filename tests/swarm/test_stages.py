"""Every stage of GPU bodies is clean, and meets its requirements."""

import json

import pytest

from tests.helpers import ROOT

STAGES = sorted(ROOT.glob("stages/swarm/*.usda"))


@pytest.mark.parametrize("path", STAGES, ids=lambda path: path.stem)
def test_it_verifies(cli, path):
    done = cli("verify", path, "--json")
    assert (done.status, done.err) == (0, ""), done.out
    assert "LunCoRequirement" in path.read_text() and json.loads(done.out)["verdict"] == "PASS"
