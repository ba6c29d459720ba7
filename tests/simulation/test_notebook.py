"""Recordings, and what a notebook shows."""

import io

import numpy as np
import pytest
from lxml import html
from PIL import Image

import lunco
from tests.helpers import RED, body, front_camera, gravity, material, program, shaded, wire

CHAIN = program("C", "Clock.mo") + program("G", "Gain.mo", wire("u", "/C.outputs:y"))


def test_a_picture_shows_and_is_otherwise_an_array(simulate):
    look = material("Look", "red.wgsl", "float inputs:level = 1")
    picture = simulate(look + shaded("Box") + front_camera(), {"red.wgsl": RED}).render((32, 16))
    assert np.array_equal(Image.open(io.BytesIO(picture._repr_png_())), picture)
    assert picture[8, 16].tolist() == [255, 0, 0, 255]
    assert {type(each) for each in (picture[2:], picture // 2, picture > 0, picture.mean(axis=0))} == {np.ndarray}
    assert (type(picture.max()), type(picture.mean())) == (np.uint8, np.float64)
    assert picture.astype(float)._repr_png_() is picture.ravel()._repr_png_() is None


def test_a_recording_has_every_tick_by_address(simulate):
    sim = simulate(CHAIN + gravity(2) + body("Sphere", "Ball"), dt=0.001)
    sim.run(0.5)
    with sim.record(["/G.outputs:*", "/Ball.outputs:velocity_y", "/G.outputs:y"]) as recording:
        sim.run(1)
    sim.run(1)
    assert isinstance(recording, lunco.Recording)
    assert recording.times == pytest.approx(np.linspace(0.5, 1.5, 1001))
    assert recording["/G.outputs:y"] == pytest.approx(2 * recording.times)
    assert dict(recording)["/Ball.outputs:velocity_y"] == pytest.approx(-2 * recording.times)
    assert recording.units == {"/G.outputs:y": "", "/Ball.outputs:velocity_y": "m/s"}
    with pytest.raises(lunco.InputError, match="was not recorded"):
        recording["/C.outputs:y"]

    figure = recording.plot()
    assert [panel.get_ylabel() for panel in figure.axes] == ["", "m/s"]
    assert figure.axes[1].lines[0].get_xydata()[-1] == pytest.approx([1.5, -3])
    assert Image.open(io.BytesIO(figure._repr_png_())).format == "PNG"


def test_a_recording_outlives_a_fault(simulate):
    model = 'model F output Real y; equation y = time; assert(time < 0.55, "late"); end F;'
    sim = simulate(program("F", "F.mo"), {"F.mo": model}, dt=0.1)
    with pytest.raises(lunco.RunError), sim.record() as recording:
        sim.run(1)
    assert recording["/F.outputs:y"][:5] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_a_simulation_shows_its_wires_and_keeps_text_as_text(stage, tmp_path):
    (tmp_path / stage(CHAIN)).rename("a&lt;b.usda")
    with lunco.open("a&lt;b.usda") as sim:
        sim.run(1.5)
    page = html.fromstring(sim._repr_html_())
    assert "a&lt;b.usda at 1.5 s (tick 90), 1 wire" in page.text_content() and "tick 90" in repr(sim)
    assert [[cell.text for cell in row[:2]] for row in page.iter("tr")] == [
        ["/C.outputs:y", "1.5"],
        ["/G.inputs:u", "1.5"],
    ]
