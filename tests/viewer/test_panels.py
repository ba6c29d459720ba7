"""The viewer on an offscreen canvas, with made-up events."""

import logging
from pathlib import Path

import numpy as np
import pytest
import wgpu
from rendercanvas.offscreen import RenderCanvas

import lunco
from lunco.simulation import assemble
from lunco.viewer.app import Viewer
from lunco.viewer.live import Live
from lunco.viewer.panels.plots import thinned
from tests.helpers import at, body, gravity, prim, program, srgb, trace, wire
from tests.viewer.driving import LEG, LEG_FILES, Probe

FORCE, EXTRA, RATE = "/Spring.outputs:force", "/Spring.inputs:extra", "/Spring.inputs:rate"


class User(Probe):
    def __init__(self, path, ratio, size=(900, 560)):
        super().__init__("probe.json", self.draw)
        self.live = Live(lambda values, *variants: assemble(path, values=values, variants=variants))
        self.canvas = RenderCanvas(size=size, pixel_ratio=ratio)
        self.viewer = Viewer(self.canvas, self.live)
        self.canvas.request_draw(self.viewer.draw)
        self.send()

    def draw(self):
        self.picture = self.canvas.draw()

    def send(self, *events, **common):
        """And draw until the panels are at rest."""
        for kind, fields in events:
            self.canvas.submit_event({"event_type": kind, "modifiers": (), **common, **fields})
        self.canvas._process_events()
        self.draw()
        self.until(lambda: not self.viewer._screen.unsettled)

    def mouse(self, kind, point, button=1):
        return f"pointer_{kind}", {"x": point[0], "y": point[1], "button": button}

    def click(self, name, *place):
        point = self.point(name, *place)
        self.send(self.mouse("down", point), self.mouse("up", point))

    def drag(self, name, right, down, button=1):
        x, y = self.point(name)
        self.send(self.mouse("down", (x, y), button), self.mouse("up", (x + right, y + down), button))

    def wheel(self, name, notches):
        x, y = self.point(name)
        self.send(("wheel", {"x": x, "y": y, "dx": 0, "dy": -100 * notches}))

    def press(self, key, *modifiers):
        self.send(("key_down", {"key": key, "modifiers": modifiers}), ("key_up", {"key": key}))

    def type(self, text):
        self.send(("char", {"data": text}))
        self.press("Enter")

    def box(self, name="selection"):
        """Its middle and its size."""
        low, high = np.reshape(self.widget(name)["rect"], (2, 2))
        return (low + high) / 2, high - low

    def colour(self):
        x, y = (round(each * self.canvas.get_pixel_ratio()) for each in self.point("picture"))
        return self.picture[y, x, :3].astype(float)


@pytest.fixture
def view(stage, monkeypatch, capfd):
    monkeypatch.setenv("LUNCO_VIEW_PROBE", "probe.json")
    users = []

    def open_viewer(prims=LEG, ratio=1, size=(900, 560), **metadata):
        users.append(User(stage(prims, LEG_FILES, **metadata), ratio, size))
        return users[-1]

    yield open_viewer
    for user in users:
        user.viewer.close()
        user.live.close()
    assert capfd.readouterr() == ("", "")  # no panel failed, and imgui had no complaint


def test_the_numbers_are_the_same_with_the_viewer_on(view):
    user = view(LEG + gravity(1.62) + body("Sphere", "Ball", at((3, 0, 0))), endTimeCode=24)
    user.click("prim /Spring")
    user.click(f"plot {FORCE}")
    user.click(f"port {FORCE}")
    user.click("step")
    assert user.live.tick == 1
    user.press(" ")
    user.drag("picture", 30, 10)
    user.press("g")
    user.until(lambda: user.live.tick == 60)
    user.shows(f"legend {FORCE}", "400 N")
    user.shows(f"why value {FORCE}", "400 N")
    assert user.widget("chart N")
    addresses = [port.address for port in user.live.twin.ports]
    seen = np.hstack([user.live.series(user.live.twin.ports[address])[1] for address in addresses])
    with lunco.open("stage.usda") as sim:
        assert np.array_equal(seen.T, trace(sim, addresses, 1)[1:])
    user.press("]")
    user.press("r")
    assert (user.live.tick, user.text("speed")) == (0, "2×")


def test_at_rest_nothing_is_drawn_and_the_mouse_repaints_no_picture(view):
    user = view()
    user.settle()
    before = user.report()
    user.draw()
    assert user.report() == before
    user.click("picture")
    assert user.text("selection") == "/Strut" and user.text("no lights")
    assert user.report()["paints"] == before["paints"]
    user.click("picture", 0.05, 0.9)
    assert user.text("selection") is None


def test_inputs_are_typed_refused_explained_and_reverted(view):
    user = view()
    user.click("prim /Spring")
    user.click(f"value {EXTRA}")
    user.type("250.123456789")
    assert user.live.edits == {EXTRA: 250.123456789}
    assert user.colour() == pytest.approx(srgb([0.25, 0, 0.2]), abs=2)
    user.click(f"port {FORCE}")
    assert user.text(f"why reason {EXTRA}") == "edited in the viewer"
    user.click(f"value {EXTRA}")
    user.type("much")
    assert "'much' is not a number" in user.text("notice")
    assert user.live.edits == {EXTRA: 250.123456789}
    user.press("s", "Control")
    user.type("stage.usda")
    assert "one of the stage's own files" in user.text("save problem")
    user.click("save cancel")
    user.click(f"revert {EXTRA}")
    assert (user.live.edits, user.text(f"value {FORCE}")) == ({}, "0")


def test_a_parameter_restarts_the_run_only_when_its_slider_is_let_go(view):
    user = view()
    user.click("prim /Spring")
    user.press("ArrowRight")
    point = user.point(f"value {RATE}", 0.8)
    user.send(user.mouse("down", point))
    assert (user.live.tick, user.live.edits) == (1, {})
    user.send(user.mouse("up", point))
    assert (user.live.tick, user.live.edits) == (0, {RATE: pytest.approx(800, abs=50)})


def test_a_colour_is_picked_as_it_looks_and_retyping_keeps_hidden_digits(view):
    user, tint = view(), "/Strut.inputs:tint"
    user.click("picture")
    x, y = user.point(f"colour {tint}")
    assert user.picture[y, x, :3] == pytest.approx(user.colour(), abs=2)
    user.click(f"colour {tint}")
    user.send(user.mouse("down", (x + 30, y + 110)), user.mouse("up", (x + 30, y + 110)))
    assert user.live.edits[tint][0] > 0.01
    assert user.colour() == pytest.approx(srgb(user.live.edits[tint][:3]), abs=2)
    user.click("picture", 0.05, 0.9)
    user.live.edit(tint, (1 / 3, 0, 0, 1))
    user.click(f"value {tint}")
    user.type("0.3333333,0.5,0,1")
    assert user.live.edits[tint] == (1 / 3, 0.5, 0, 1)


@pytest.mark.parametrize("up", "YZ")
def test_the_camera_far_from_the_origin(view, up):
    far = 1.7e6
    ball = body("Sphere", "Ball", at((far, far, far)))
    user = view(gravity(10) + ball + prim("Cube", "Cube", at((far + 9, far, far))), upAxis=f'"{up}"')
    centre, (width, _) = user.box("picture")
    user.click("prim /Ball")
    user.press("f")
    user.press("Escape")
    user.click("picture")
    assert user.text("selection") == "/Ball"
    user.drag("picture", 60, 20)
    middle, size = user.box()
    assert middle == pytest.approx(centre, abs=0.1 * size.max())  # perspective makes the nearer corners larger
    user.wheel("picture", -15)
    middle, smaller = user.box()
    assert smaller == pytest.approx(size / 1.15**15, rel=0.25)
    user.drag("picture", width // 10, 0, button=2)
    assert user.box()[0] - middle == pytest.approx([width // 10, 0], abs=1)

    middle = user.box()[0]
    user.live.step(30)
    user.send()
    assert user.box()[0][1] > middle[1] + 5  # it falls down the picture
    user.press("l")
    middle = user.box()[0]
    user.live.step(120)
    user.send()
    assert user.box()[0] == pytest.approx(middle, abs=1e-3)


def test_leaving_a_stage_camera_keeps_the_view_and_it_can_be_taken_again(view):
    user = view(prim("Cube", "Cube") + prim("Camera", "Eye", at((4, 3, 20), (-5, 10, 0))))
    user.click("prim /Cube")
    rect = user.widget("selection")["rect"]
    user.press("c")
    assert user.text("camera").endswith("Free") and user.widget("selection")["rect"] == pytest.approx(rect)
    user.drag("picture", 80, 0, button=3)
    assert user.widget("selection")["rect"] != pytest.approx(rect)
    user.click("camera")
    user.click("camera /Eye")
    assert user.widget("selection")["rect"] == rect


def test_ten_thousand_prims_are_searched_and_only_those_in_sight_are_drawn(view):
    groups = (prim("Scope", f"G{n}", *(prim("Scope", f"Item{n}_{k}") for k in range(100))) for n in range(100))
    user = view("".join(groups))

    def rows():
        return [name[5:] for name in user.report()["widgets"] if name.startswith("prim ")]

    assert 10 < len(rows()) < 30
    user.click("prim /G0", 0.03)
    assert rows()[:2] == ["/G0", "/G1"]
    user.press("f", "Control")
    user.press("g")
    assert user.widget("picture")  # typing is no shortcut
    user.type("item77_99")
    assert (rows(), user.text("selected")) == (["/G77", "/G77/Item77_99"], "/G77/Item77_99")


def test_the_graph_shows_values_pans_zooms_and_selects(view):
    user = view()
    user.live.step(30)
    user.click("graph")
    middle, size = user.box("box /Spring")
    user.drag("port graph", 20, 30)
    assert user.box("box /Spring")[0] - middle == pytest.approx([20, 30])
    user.wheel("port graph", 1)
    assert user.box("box /Spring")[1] == pytest.approx(size * 1.15)
    user.click("box /Spring", 0.8)
    assert user.text("selected") == "/Spring"
    user.press("f")
    assert user.text(f"row {FORCE}") == "200"


def test_messages_list_events(view):
    user = view('def LunCoEvent "Go" {\ndouble inputs:trigger = 1\n}\n')
    user.click("tab Messages")
    user.shows("message 0", "event at 0 s (tick 0): info: Go: /Go")


def test_messages_and_a_broken_stage(view):
    user = view(LEG + body("Sphere", "Ball"))
    user.click("tab Messages")
    assert "PhysicsScene" in user.text("message 0")
    logging.getLogger("lunco").warning("100%s hot ##", "%")
    user.shows("message 1", "100% hot ##")
    user.click("prim /Spring")
    user.click(f"port {FORCE}")
    good = Path("stage.usda").read_text()
    Path("stage.usda").write_text(good.replace('"Spring"', '"Sprung"'))
    user.shows("errors", "/Spring")
    user.press("g")
    user.press("ArrowRight")
    assert float(user.text(f"value {FORCE}")) == pytest.approx(400 / 60)
    Path("stage.usda").write_text(good)
    user.shows("notice", "Reloaded")
    user.click(f"value {EXTRA}")
    user.type("2e6")
    user.press("ArrowRight")
    user.shows("ending", "torn off")
    assert user.widget("play")["greyed"]


def test_hidpi_resizing_and_help(view):
    user = view(ratio=1.5)
    user.settle()
    assert user.live.twin.renderer.target.size == pytest.approx(1.5 * user.box("picture")[1], abs=1)
    for size in (30, 20), (701, 503):
        user.canvas.set_logical_size(*size)
        user.send()
    user.click("picture")
    assert (user.text("selected"), user.picture.shape[:2]) == ("/Strut", (755, 1052))
    width = user.box("picture")[1][0]
    user.drag("splitter tree", -50, 0)
    assert user.box("picture")[1][0] == pytest.approx(width + 50, abs=3)
    user.press("h")
    assert user.text("help title")
    user.press("Escape")
    assert (user.text("help title"), user.text("selected")) == (None, "/Strut")


@pytest.mark.parametrize("broken", ["picture", "window"])
def test_a_failed_frame_does_not_lose_the_run(view, monkeypatch, capfd, broken):
    def fail(*_):
        raise wgpu.GPUInternalError("the device is lost")

    user = view(endTimeCode=12)
    user.live.edit(EXTRA, 7)
    with monkeypatch.context() as patch:
        owner = (user.live.twin.renderer, "paint") if broken == "picture" else (user.viewer._screen._backend, "render")
        patch.setattr(*owner, fail)
        user.live.playing = True
        user.until(lambda: user.live.tick == 30)
    assert capfd.readouterr().err.count("the device is lost") == 1
    user.send()
    user.click("prim /Spring")
    assert user.text(f"value {FORCE}") == "207"
    assert user.colour() == pytest.approx(srgb([0.207, 0, 0.2]), abs=2)


def test_thinning_a_plot_keeps_spikes_and_ends():
    times, values = np.arange(36_001.0), np.zeros(36_001)
    values[[777, 20_001]] = 5, -3
    kept = dict(zip(*thinned(times, values), strict=True))
    assert len(kept) < 2100 and {0: 0, 777: 5, 20_001: -3, 36_000: 0}.items() <= kept.items()


def test_a_link_scrolls_to_its_source_among_many_ports(view):
    Path("Many.mo").write_text("model Many " + "".join(f"output Real y{n:03} = {n};" for n in range(300)) + "end Many;")
    user = view(program("Many", "Many.mo") + program("One", "Gain.mo", wire("u", "/Many.outputs:y250")))
    user.click("prim /One")
    user.click("source /One.inputs:u /Many.outputs:y250")
    assert (user.text("value /Many.outputs:y250"), user.text("value /Many.outputs:y000")) == ("250", None)


def test_a_shortcut_counts_when_its_modifier_is_let_go_within_the_frame(view):
    user = view()
    user.send(("key_down", {"key": "Control"}), modifiers=("Control",))
    user.send(("key_down", {"key": "s", "modifiers": ("Control",)}), ("key_up", {"key": "Control"}))
    assert user.text("notice") == "There are no edits to save."


def test_the_free_components_of_a_partly_driven_colour_can_be_edited(view):
    user = view(LEG.replace("inputs:load.connect", "inputs:tint_r.connect").replace("factor:load", "factor:tint_r"))
    user.click("prim /Strut")
    assert user.widget("value /Strut.inputs:tint_r")["greyed"] and user.widget(f"source /Strut.inputs:tint_r {FORCE}")
    user.click("value /Strut.inputs:tint_g")
    user.type("0.5")
    user.settle()
    assert user.colour() == pytest.approx(srgb([0, 0.5, 0.2]), abs=1)


def test_a_stage_with_no_shapes_points_to_the_graph(view):
    view(program("Clock", "Clock.mo")).shows("no lights", "no shapes")
