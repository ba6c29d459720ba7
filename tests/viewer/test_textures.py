"""The Textures panel, on an offscreen canvas. Its pictures are compared with what NumPy makes of the texels."""

from pathlib import Path

import numpy as np
import pytest

import lunco
from lunco.fields.stopwatch import Stopwatch
from lunco.live_textures import FORMATS
from tests.fields.kit import HERE, rule, simulation, texture, update
from tests.helpers import body, gravity, prim, program, wire
from tests.viewer.test_panels import view  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error")

MAGENTA = [255, 0, 255]
#: From 300 K at the left, a kelvin more in each column, and another for each pass.
PLATE = texture("Heat", (8, 4)) + simulation(
    update("Start", "Heat", on_reset=True), update("Warm", "Heat", "int lunco:step:repeat = 2")
)
FILES = {"Start.wgsl": rule("300.0 + f32(texel.x)"), "Warm.wgsl": rule(f"{HERE} + 1.0")}


@pytest.fixture
def look(view, stage):  # noqa: F811
    def open_viewer(prims=PLATE):
        stage("", FILES)
        return view(prims, size=(1200, 380))

    return open_viewer


def seen(user, path):
    """The pixels of a texture's picture."""
    left, top, right, bottom = (round(each) for each in user.widget(f"texture {path}")["rect"])
    return user.picture[top:bottom, left:right, :3].astype(float)


def middles(user, path, size):
    """The pixel in the middle of each texel."""
    pixels = seen(user, path)
    rows, columns = (((np.arange(n) + 0.5) * pixels.shape[axis] / n).astype(int) for axis, n in enumerate(size[::-1]))
    return pixels[np.ix_(rows, columns)]


def put(user, path, texels):
    user.live.touch(lambda fields, frame: fields.write(path, texels, frame))
    user.send(user.mouse("move", (5, 5)))


def hover(user, path, across, down):
    user.send(user.mouse("move", user.point(f"texture {path}", across, down)))
    found = user.text("texel").split("\n")
    user.send(user.mouse("move", (5, 5)))
    return found


def span(user, path="/Heat"):
    return float(user.text(f"low {path}")), float(user.text(f"high {path}"))


def save(user, name, text):
    generation = user.live.generation
    Path(name).write_text(text)
    user.until(lambda: user.live.generation > generation or user.live.errors)
    user.send()


def test_it_is_there_only_with_textures(look):
    user = look("")
    assert user.text("tab Textures") is None
    plain = Path("stage.usda").read_text()
    save(user, "stage.usda", plain + texture("Lone"))
    user.click("tab Textures")
    assert user.text("shape /Lone") == "8×8 r32float"
    save(user, "stage.usda", plain)
    assert user.text("tab Textures") is None


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_shown_and_pointed_at(look, format):
    user, (channels, dtype) = look(texture("T", (5, 3), format)), FORMATS[format]
    levels = np.random.default_rng(1).integers(20, 200, (3, 5, channels))
    texels = levels / 255 if dtype == np.uint8 else levels - 100.0
    put(user, "/T", texels)
    colours = texels[..., :3]
    expected = np.zeros((3, 5, 3))
    expected[..., : 2 if channels == 2 else 3] = 255 * (colours - colours.min()) / np.ptp(colours)
    assert np.abs(middles(user, "/T", (5, 3)) - expected).max() <= 1
    assert len(np.unique(seen(user, "/T").reshape(-1, 3), axis=0)) <= 15  # nothing is blended
    place, *values = hover(user, "/T", 0.7, 0.1)
    assert place == "texel 3, 0"
    assert [float(value[2:]) for value in values] == pytest.approx(texels[0, 3], rel=1e-4)
    if channels == 4:
        user.click("channels /T")
        user.click("channels /T a")
        alpha = texels[..., 3:]
        assert np.abs(middles(user, "/T", (5, 3)) - 255 * (alpha - alpha.min()) / np.ptp(alpha)).max() <= 1


def test_a_range_is_typed(look):
    user = look()
    assert span(user) == (300, 307)
    for name, text in (("high", "304"), ("low", "302"), ("low", "warm"), ("low", "304"), ("high", "1e40")):
        user.click(f"{name} /Heat")
        user.type(text)
    assert span(user) == (302, 304)
    assert [text[:14] for _, text in user.viewer.desk.log] == ["/Heat: 'warm' ", "/Heat: black a", "/Heat: '1e40' "]
    assert np.abs(middles(user, "/Heat", (8, 4))[0, :, 0] - [0, 0, 0, 127.5, 255, 255, 255, 255]).max() <= 1
    user.click("auto /Heat")
    assert span(user) == (300, 307)
    put(user, "/Heat", np.full((4, 8, 1), 300.0))
    assert span(user) == (0, 300) and middles(user, "/Heat", (8, 4)).min() == 255
    put(user, "/Heat", np.tile([[-3e38], [0], [3e38], [0]], (4, 2, 1)))
    assert np.abs(middles(user, "/Heat", (8, 4))[0, :3, 0] - [0, 127.5, 255]).max() <= 1


def test_one_nan_shows_in_a_large_texture(look):
    user, texels = look(texture("T", (1501, 999))), np.indices((999, 1501, 1)).sum(axis=0) % 2 + 5.0
    texels[500, 750], texels[-1, -1] = np.nan, -np.inf
    put(user, "/T", texels)
    assert (span(user, "/T"), user.text("not finite /T")[2:]) == ((5, 6), "2")
    pixels = seen(user, "/T")
    loud = (pixels == MAGENTA).all(axis=2)
    assert loud.sum() == 2
    assert np.abs(pixels[~loud] - 127.5).max() < 9  # the mean of at least 16 texels
    user.wheel("texture /T", 30)
    x, y = (int(each) for each in user.text("texel").split("\n")[0][6:].split(","))
    assert abs(x - 750) <= 5 and abs(y - 499) <= 5
    assert hover(user, "/T", 0.99, 0.5)[0].startswith((f"texel {x + 1},", f"texel {x + 2},"))  # 4 texels across


def test_the_controls(look):
    user = look()
    assert [user.text(f"kind /Sim/{name}") for name in ("Start", "Warm")] == ["update, on reset", "update ×2"]

    def is_at(steps, low):
        assert (user.text("steps /Sim"), span(user)) == (f"step {steps}", (low, low + 7))

    user.click("step /Sim")
    is_at(1, 302)
    assert user.live.tick == 0
    user.click("step")
    is_at(2, 304)
    user.click("pause /Sim")
    user.click("step")
    is_at(2, 304)
    user.click("step /Sim")
    is_at(3, 306)
    user.click("enabled /Sim/Warm")
    assert user.live.edits == {"/Sim.inputs:paused": 1, "/Sim/Warm.inputs:enabled": 0}
    user.click("pause /Sim")
    user.click("step")
    is_at(4, 306)
    user.click("enabled /Sim/Warm")
    user.click("reset /Sim")
    is_at(0, 300)
    assert (user.live.tick, user.live.edits) == (3, {})


def test_a_seed_is_the_same_each_time_and_the_run_goes_on_from_it(look):
    user = look(texture("Heat", (100, 100), "rgba16float") + simulation(update("Warm", "Heat")))
    user.click("seed /Sim")
    first = user.live.fields.textures["/Heat"].read()
    assert set(np.unique(first)) == {0, 1} and first[..., 3].all() and (first[..., :3] == first[..., :1]).all()
    assert first[..., 0].mean() == pytest.approx(0.35, abs=0.02)  # 4 standard deviations
    user.click("step")
    assert np.array_equal(user.live.fields.textures["/Heat"].read(), first + 1)
    user.click("seed /Sim")
    assert np.array_equal(user.live.fields.textures["/Heat"].read(), first)
    assert span(user) == (0, 1)


def test_it_follows_the_run_through_saves_a_reset_and_a_fault(look):
    user = look(PLATE + program("Spring", "Spring.mo"))
    user.click("step")
    save(user, "Warm.wgsl", rule(f"{HERE} + 10.0"))
    assert user.live.twin.fields is not user.live.fields
    user.click("step /Sim")
    assert (user.text("steps /Sim"), span(user)) == ("step 2", (322, 329))
    user.click("reset")
    user.click("step")
    assert span(user) == (320, 327)
    save(user, "stage.usda", Path("stage.usda").read_text().replace("(8, 4)", "(16, 4)"))
    assert (user.text("shape /Heat"), span(user)) == ("16×4 r32float", (300, 315))
    user.click("step")
    user.live.edit("/Spring.inputs:extra", 2e6)
    user.click("step")
    user.shows("state", "ended")
    assert all(user.widget(f"{name} /Sim")["greyed"] for name in ("pause", "step", "reset", "seed"))
    assert hover(user, "/Heat", 0.01, 0.5) == ["texel 0, 2", f"r {span(user)[0]:g}"]
    user.live.revert("/Spring.inputs:extra")
    user.click("reset")
    user.click("step /Sim")
    assert span(user) == (320, 335)


def test_a_driven_switch_is_grey(look):
    driven = simulation(update("Warm", "Heat"), lines=[wire("paused", "/Spring.outputs:force")])
    user = look(texture("Heat") + driven + program("Spring", "Spring.mo"))
    assert [user.widget(name)["greyed"] for name in ("pause /Sim", "enabled /Sim/Warm")] == [True, False]


def test_a_quality_level_is_chosen(look):
    def scale(factor, more=""):
        return f'over "Heat" {{\nfloat lunco:texture:scale = {factor}\n{more}\n}}'

    levels = {
        "high": scale(1),
        "low": scale(0.5),
        "wrong": scale(2),
        "hot": scale(1, "float4 lunco:texture:clear = (9, 0, 0, 0)"),
    }
    variants = "\n".join(f'"{name}" {{\n{text}\n}}' for name, text in levels.items())
    meta = 'variants = {\nstring quality = "high"\n}\nvariantSets = "quality"'
    plate = prim("Scope", "P", texture("Heat", (8, 4)), f'variantSet "quality" = {{\n{variants}\n}}', meta=meta)
    others = program("Spring", "Spring.mo") + gravity(1.62) + body("Sphere", "Ball")
    user = look(plate + simulation(update("Warm", "P/Heat")) + others)

    def choose(level):
        user.click("quality")
        user.click(f"quality {level}")
        return user.text("quality")[9:], user.text("shape /P/Heat")[:3], user.live.tick, user.text("steps /Sim")

    def is_as_opened(*ports):
        with lunco.open("stage.usda") as sim:
            sim.step(user.live.tick)
            return all(user.live.read(user.live.twin.ports[a], user.live.slots()) == sim.read(a) for a in ports)

    ports = "/Spring.outputs:force", "/Ball.outputs:position"
    user.live.step(5)
    assert choose("wrong") == ("high", "8×4", 5, "step 5")
    assert "from 0.05 to 1" in user.viewer.desk.log[0][1]
    assert choose("low") == ("low", "4×2", 5, "step 0")
    user.live.step(2)
    assert is_as_opened(*ports)
    assert user.live.series(user.live.twin.ports[ports[0]])[1][:, 0] == pytest.approx(400 * np.arange(8) / 60)
    user.live.reset()
    user.live.step(3)
    assert is_as_opened(*ports)
    assert choose("hot") == ("hot", "8×4", 0, "step 0")  # it changes more than a run can take up
    save(user, "stage.usda", Path("stage.usda").read_text() + "\n")
    assert (user.text("quality"), span(user, "/P/Heat")) == ("Quality: hot", (0, 9))
    save(user, "stage.usda", Path("stage.usda").read_text().replace('"hot"', '"warm"'))
    assert (user.text("quality"), user.live.errors) == ("Quality: high", ())


def test_gpu_time_is_taken_only_while_it_is_shown_and_changes_nothing(look, monkeypatch):
    stamps, stamp = [], Stopwatch._stamp
    monkeypatch.setattr(Stopwatch, "_stamp", lambda *given: stamps.append(stamp(*given)))
    user = look()
    assert user.text("gpu time /Sim") == "GPU time: after a step"
    user.click("step")
    assert float(user.text("gpu time /Sim").split()[2]) > 0
    user.click("tab Edits")
    user.live.step(20)
    assert len(stamps) == 4  # around the step that was shown, and around the one after the last look
    with lunco.open("stage.usda") as sim:
        sim.step(21)
        assert np.array_equal(sim.texture("/Heat").read(), user.live.fields.textures["/Heat"].read())
    assert len(stamps) == 4
    monkeypatch.setattr(Stopwatch, "available", False)
    user.click("tab Textures")
    assert "not available" in user.text("gpu time /Sim")
