"""Every physics stage is clean, and meets its requirements."""

import json

import pytest

from tests.helpers import ROOT

STAGES = sorted(path for path in ROOT.glob("stages/physics/*.usda") if path.stem != "studio")


@pytest.mark.parametrize("path", STAGES, ids=lambda path: path.stem)
def test_it_verifies(cli, path):
    done = cli("verify", path, "--json")
    assert (done.status, done.err) == (0, ""), done.out
    assert "LunCoRequirement" in path.read_text() and json.loads(done.out)["verdict"] == "PASS"


@pytest.mark.parametrize(
    ("name", "setting", "failing"),
    [
        ("ragdoll", "/Doll.inputs:tone=1", ["LiesWhenLimp", "NoDriveActsWhenLimp"]),
        (
            "fields",
            "/Planet/Well.inputs:gravity_scale=1.001",
            ["BackAfterKeplersPeriod", "HalfWayAfterHalfAPeriod", "OrbitIsCircular"],
        ),
    ],
)
def test_it_fails_with_its_subject_spoilt(cli, name, setting, failing):
    checks = json.loads(cli("verify", ROOT / f"stages/physics/{name}.usda", "--set", setting, "--json").out)["checks"]
    assert [each["subject"].rpartition("/")[2] for each in checks if each["status"] == "FAIL"] == failing
