"""Every stage of texture simulations is clean, and meets its requirements."""

import json

import numpy as np
import pytest
from scipy.special import j0

import lunco
from tests.fields.kit import red
from tests.helpers import ROOT, trace

FOLDER = ROOT / "stages/fields"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.usda")), ids=lambda path: path.stem)
def test_it_verifies(cli, path):
    done = cli("verify", path, "--json")
    assert (done.status, done.err) == (0, ""), done.out
    assert "LunCoRequirement" in path.read_text() and json.loads(done.out)["verdict"] == "PASS"


def test_life_equals_numpys_for_100_generations():
    with lunco.open(FOLDER / "life.usda") as sim:
        cells = np.stack([red(sim, "/Gun/Cells"), red(sim, "/Soup/Cells")])
        for _ in range(100):
            around = sum(np.roll(cells, (x, y), (1, 2)) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y)
            cells = ((around == 3) | ((around == 2) & (cells == 1))).astype(int)
            sim.step()
            np.testing.assert_array_equal([red(sim, "/Gun/Cells"), red(sim, "/Soup/Cells")], cells)
    assert cells.sum(axis=(1, 2)).min() > 40


def test_ripples_follow_the_exact_wave_at_every_level():
    k, radius, errors = np.linspace(0, 50, 2001), 0.2, {}
    waves = radius**2 * k * np.exp(-((k * radius) ** 2) / 2) * j0(2.5 * k)
    exact = np.trapezoid(waves * np.cos(np.outer(np.arange(169) / 60, k)), k)
    with lunco.open(FOLDER / "ripples.usda") as sim:
        sim.write("/Pond/Ripples/Rain.inputs:enabled", 0)
        sim.write("/Pond/Ripples/Light.inputs:enabled", 0)
        for level in ("low", "high", "medium"):
            sim.set_quality(level)
            heights = trace(sim, ["/Pond/Far.outputs:value_r"], 2.8)[1]
            # A wave of speed 1 + e is the exact one, e times its age ahead.
            ahead = np.gradient(exact, 1 / 60) * np.arange(169) / 60
            assert abs((heights - exact) @ ahead / (ahead @ ahead)) < 0.005
            errors[level] = np.abs(heights - exact).max()
    assert errors["high"] < errors["medium"] < errors["low"] < 0.05 * exact.max()


def test_ripples_that_are_2_percent_too_fast_fail(cli):
    options = "--variant", "quality=low", "--set", "/Pond/Ripples/Wave.inputs:speed=1.02", "--until", 2.8, "--json"
    checks = json.loads(cli("verify", FOLDER / "ripples.usda", *options).out)["checks"]
    assert "/Requirements/CrestIsFar" in {each["subject"] for each in checks if each["status"] == "FAIL"}
