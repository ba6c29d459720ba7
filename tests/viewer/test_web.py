"""`lunco view --web`, used in a browser."""

import signal
from pathlib import Path

import numpy as np

from tests.helpers import at, front_camera, material, program, shaded, srgb, wire
from tests.processes import until
from tests.viewer.browser import Tab, chromium, served
from tests.viewer.driving import Probe

SHADER = """//!@ui glow 0 1
struct Material { load: f32, glow: f32 }
@fragment fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    return vec4(material.load, material.glow, 0.0, 1.0);
}
"""
RIG = (
    program("Spring", "Gain.mo", "double inputs:u = 0.25")
    + material("Look", "strut.wgsl")
    + shaded("Strut", wire("load", "/Spring.outputs:y", kind="float"), at(scale=(1, 3, 1)))
    + front_camera()
)


def test_a_strut_is_selected_explained_edited_and_reshaded(stage, tmp_path, monkeypatch):
    monkeypatch.setenv("LUNCO_VIEW_PROBE", "probe.json")
    probe, command = Probe("probe.json"), ("-m", "lunco", "view", stage(RIG, {"strut.wgsl": SHADER}), "--web")
    with served(tmp_path, *command) as server, chromium(tmp_path / "profile") as browser:
        tab = Tab(browser, server.url, 1000, 600)
        until(lambda: tab.value("view.width") == 1000)

        def strut_is(*linear):
            x, y = probe.point("picture", down=0.6)
            return np.abs(tab.screenshot()[y, x] - srgb(linear)).max() <= 1.5

        probe.shows("state", "paused")
        tab.key(" ")
        probe.until(lambda: probe.report()["tick"] > 0)
        tab.key(" ")
        probe.shows("state", "paused")
        until(lambda: strut_is(0.5, 0, 0))
        tick = probe.report()["tick"]

        tab.click(*probe.point("picture"))
        probe.shows("selected", "/Strut")
        probe.settle()
        row = probe.widget("value /Strut.inputs:load")
        assert (row["greyed"], row["text"]) == (True, "0.5")

        slider = "value /Strut.inputs:glow"
        assert not probe.widget(slider)["greyed"]
        tab.drag(probe.point(slider, 0.1), probe.point(slider, 1.2))
        until(lambda: strut_is(0.5, 1, 0))

        Path("strut.wgsl").write_text(
            SHADER.replace("material.load, material.glow, 0.0", "0.0, material.glow, material.load")
        )
        until(lambda: strut_is(0, 1, 0.5))
        tab.reload()
        until(lambda: strut_is(0, 1, 0.5))
        assert probe.report()["tick"] == tick

        tab.click(*probe.point("source /Strut.inputs:load /Spring.outputs:y"))
        probe.shows("selected", "/Spring")
        probe.settle()
        tab.click(*probe.point("value /Spring.inputs:u"))
        for key in ("0", ".", "1", "Enter"):
            tab.key(key)
        probe.shows("value /Spring.outputs:y", "0.2")
        until(lambda: strut_is(0, 1, 0.2))

        probe.settle()
        tab.drag(probe.point("timeline"), probe.point("timeline", -0.01))
        probe.until(lambda: probe.report()["tick"] == 0)
        until(lambda: strut_is(0, 1, 0.5))  # before the edit

        assert tab.complaints == []
        server.send_signal(signal.SIGINT)
        assert server.wait(90) == 0
    assert "--set /Strut.inputs:glow=1" in server.log.read_text() and "error" not in server.log.read_text()
