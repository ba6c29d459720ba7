"""Textures that start from an image file."""

import numpy as np
import pytest
from PIL import Image

from tests.fields.kit import AFFINE, COUNT, red, simulation
from tests.helpers import prim, warnings_of

RANDOM = np.random.default_rng(1)


def pictured(file, *lines, format="rgba32float"):
    own = f'asset lunco:texture:image = @{file}@\ntoken lunco:texture:format = "{format}"'
    return prim("LunCoTexture", "T", own, "bool lunco:texture:doubleBuffered = 1", *lines)


@pytest.mark.parametrize(
    ("file", "stored", "unit"),
    [
        ("colour.png", RANDOM.integers(0, 256, (3, 5, 4), np.uint8), 255),
        ("deep.png", RANDOM.integers(0, 65536, (3, 5), np.uint16), 65535),
        ("deep.tif", RANDOM.integers(0, 65536, (3, 5), np.uint16), 65535),
        ("float.tif", RANDOM.normal(0, 1e5, (3, 5)).astype(np.float32), 1),
    ],
)
def test_values_are_as_stored_and_a_reset_restores_them(simulate, file, stored, unit):
    Image.fromarray(stored).save(file)
    sim = simulate(pictured(file) + simulation(COUNT), AFFINE)
    expected = (stored if stored.ndim == 3 else np.dstack([stored] * 3 + [np.full((3, 5), unit)])) / unit
    np.testing.assert_allclose(sim.texture("/T").read(), expected, rtol=1e-7)
    sim.step()
    np.testing.assert_allclose(sim.texture("/T").read(), expected + 1, rtol=2e-7)
    sim.texture_simulation("/Sim").reset()
    np.testing.assert_allclose(sim.texture("/T").read(), expected, rtol=1e-7)
    assert not sim.diagnostics


def test_at_another_size_a_texel_is_the_mean_over_its_area(simulate):
    Image.fromarray(stored := RANDOM.random((3, 5), np.float32)).save("a.tif")
    sim = simulate(pictured("a.tif", "int2 lunco:texture:size = (2, 4)"))
    fine = stored.repeat(4, axis=0).repeat(2, axis=1)
    np.testing.assert_allclose(red(sim), fine.reshape(4, 3, 2, 5).mean(axis=(1, 3)), rtol=1e-6)


@pytest.mark.parametrize(
    ("stored", "said"),
    [(np.float32(1e6), "r16float cannot hold"), (np.float32("nan"), "not finite"), (np.int32(5), "32-bit signed")],
)
def test_what_cannot_be_kept_is_refused(refused, stored, said):
    Image.fromarray(np.full((2, 2), stored)).save("a.tif")
    assert said in refused(pictured("a.tif", format="r16float"))


def test_a_format_that_rounds_is_warned_of(simulate):
    Image.fromarray(np.full((2, 2), 1000, np.uint16)).save("a.png")
    assert "16-bit values, which r8unorm rounds" in warnings_of(simulate(pictured("a.png", format="r8unorm")))
