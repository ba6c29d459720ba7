"""What the steps of a texture simulation do, and in what order."""

import numpy as np
import pytest

from lunco.live_textures import FORMATS
from tests.fields.kit import HERE, rule, simulation, texture, update


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_swaps_after_each_pass(simulate, format):
    passes = simulation(update("Add", "T", "int lunco:step:repeat = 4"))
    source = rule(f"{HERE} + f32(run.pass_index) * parameters.unit", "struct Parameters { unit: f32 }")
    unit = 1 / 255 if "unorm" in format else 1 / 256
    body = texture("T", (37, 9), format) + passes
    sim = simulate(body, {"Add.wgsl": source}, values={"/Sim/Add.inputs:unit": unit})
    sim.step(3)
    expected = np.full((9, 37, FORMATS[format][0]), 3 * (0 + 1 + 2 + 3) * unit)
    np.testing.assert_allclose(sim.texture("/T").read(), expected, rtol=1e-6)
    assert sim.read("/Sim.outputs:step") == 3
