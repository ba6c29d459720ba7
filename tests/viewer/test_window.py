"""The real window, on an X server of the test's own."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

import lunco
from tests.helpers import srgb
from tests.processes import LUNCO, PATIENCE, environment, running
from tests.viewer.driving import LEG, LEG_FILES, Probe


def x11(display=None, **more):
    return environment(DISPLAY=display, WAYLAND_DISPLAY=None, XDG_SESSION_TYPE="x11", **more)


class Window(Probe):
    def __init__(self, display):
        super().__init__("probe.json")
        self.display = display

    def xdotool(self, *words):
        before = self.report()["frame"]
        subprocess.run(["xdotool", *map(str, words)], env=x11(self.display), check=True)
        self.until(lambda: self.report()["frame"] > before, f"a frame after {words}")

    def click(self, name, *place):
        self.xdotool("mousemove", *self.point(name, *place), "click", 1)

    def colour(self):
        """In the middle of the picture, as the X server shows it."""
        return np.array(ImageGrab.grab(xdisplay=self.display).getpixel(self.point("picture")))


@pytest.fixture
def window():
    server = "Xvfb", "-displayfd", "1", "-screen", "0", "1000x640x24", "-nolisten", "tcp", "-noreset"
    with running(*server, stdout=subprocess.PIPE) as xvfb:
        yield Window(f":{int(xvfb.stdout.readline())}")


def test_a_users_session(stage, window):
    command = *LUNCO, "view", stage(LEG, LEG_FILES, endTimeCode=12)
    variables = x11(window.display, LUNCO_VIEW_PROBE="probe.json")
    files = set(Path().iterdir())

    def shows(*linear):  # all are below where tone mapping bends
        window.until(lambda: np.abs(window.colour() - srgb(linear)).max() <= 2, f"the colour {linear}")

    with running(*command, env=variables, stderr=subprocess.PIPE) as viewer:
        wait = window.advance
        window.advance = lambda: wait() if viewer.poll() is None else pytest.fail(viewer.stderr.read())
        window.settle()
        shows(0, 0, 0.2)
        window.click("play")
        window.until(lambda: window.report()["tick"] == 30 and window.text("state") == "paused")
        shows(0.2, 0, 0.2)

        window.click("picture")
        window.shows("selected", "/Strut")
        load, glow = window.widget("value /Strut.inputs:load"), window.widget("value /Strut.inputs:glow")
        assert (load["greyed"], load["text"], glow["greyed"]) == (True, "0.2", False)
        window.click("source /Strut.inputs:load /Spring.outputs:force")
        window.shows("selected", "/Spring")
        assert (window.text("value /Spring.outputs:force"), window.text("unit /Spring.outputs:force")) == ("200", "N")

        window.click("prim /Strut")
        window.xdotool("mousemove", *window.point("value /Strut.inputs:glow", 0.7), "mousedown", 1)
        window.xdotool("mousemove", *window.point("value /Strut.inputs:glow", 0.4), "mouseup", 1)
        window.until(lambda: abs(float(window.text("value /Strut.inputs:glow")) - 0.4) < 0.05, "the slider to follow")
        glow = float(window.text("value /Strut.inputs:glow"))
        shows(0.2, glow, 0.2)

        Path("strut.wgsl").write_text(LEG_FILES["strut.wgsl"].replace("material.load,", "material.lode,"))
        window.shows("errors", "strut.wgsl:6")
        shows(0.2, glow, 0.2)
        Path("strut.wgsl").write_text(LEG_FILES["strut.wgsl"].replace("material.load,", "2 * material.load,"))
        shows(0.4, glow, 0.2)
        assert (window.report()["tick"], window.text("errors")) == (30, None)

        window.xdotool("key", "ctrl+s")
        window.widget("save file")
        window.settle()
        window.xdotool("type", "mine.usda")
        window.xdotool("key", "Return")
        window.until(Path("mine.usda").exists)
        subprocess.run(["xdotool", "key", "ctrl+q"], env=variables, check=True)
        assert (viewer.wait(PATIENCE), viewer.stderr.read()) == (0, "")

    assert {file.name for file in set(Path().iterdir()) - files} == {"mine.usda", "probe.json"}
    with lunco.open("stage.usda", layers=["mine.usda"]) as sim:
        assert sim.read("/Strut.inputs:glow") == pytest.approx(glow, abs=1e-5)


def test_without_a_display_it_suggests_the_web(stage):
    command = *LUNCO, "view", stage("")
    done = subprocess.run(command, env=x11(), capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr.count("\n")) == (2, 2)
    assert "no display" in done.stderr and "--web" in done.stderr
