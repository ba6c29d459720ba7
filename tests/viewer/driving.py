"""Drives a viewer as a user would, finding its widgets by name in the file that `LUNCO_VIEW_PROBE` names."""

import json
import time
from pathlib import Path

from tests.helpers import at, front_camera, material, program, shaded, wire
from tests.processes import until


class Probe:
    """`advance` is called between looks, for a viewer that does not run by itself."""

    def __init__(self, file, advance=lambda: time.sleep(0.02)):
        self.file, self.advance = Path(file), advance

    def report(self):
        """Of the last frame: `frame`, `paints`, `tick`, `idle`, and `widgets` with `rect`, `text` and `greyed`."""
        return json.loads(self.file.read_text()) if self.file.exists() else {"frame": 0, "idle": False, "widgets": {}}

    def until(self, condition, what="the condition"):
        """Waits for `condition()` to be true, and gives its value."""
        return until(condition, lambda: f"{what}: {self.report()}", self.advance)

    def widget(self, name):
        return self.until(lambda: self.report()["widgets"].get(name), name)

    def text(self, name):
        """None if the widget is not shown now."""
        return self.report()["widgets"].get(name, {}).get("text")

    def shows(self, name, text):
        self.until(lambda: text in (self.text(name) or ""), f"{text!r} in {name}")

    def point(self, name, across=0.5, down=0.5):
        """A place in a widget, in logical pixels."""
        left, top, right, bottom = self.widget(name)["rect"]
        return round(left + across * (right - left)), round(top + down * (bottom - top))

    def settle(self, after=0):
        """Waits for a frame later than `after` that is the last for now."""
        self.until(lambda: (report := self.report())["frame"] > after and report["idle"], "the viewer to rest")


#: A leg whose load grows by 400 N a second. The strut is in the middle of the picture.
#: Its red is its load, and its green is its `glow`.
LEG = (
    program("Spring", "Spring.mo")
    + material("Look", "strut.wgsl")
    + shaded("Strut", wire("load", "/Spring.outputs:force"), "float lunco:factor:load = 0.001", at(scale=(0.5, 2, 0.5)))
    + front_camera(width=16)
)
LEG_FILES = {
    "Spring.mo": """model Spring parameter Real rate(unit = "N/s", min = 0, max = 1000) = 400; input Real extra = 0;
        output Real force(unit = "N");
        equation force = rate*time + extra; assert(extra < 1e6, "torn off"); end Spring;""",
    "strut.wgsl": """//!@ui glow 0 1 "Glow"
//!@ui tint color "Tint"
//!@default tint 0, 0, 0.2
struct Material { tint: vec4<f32>, load: f32, glow: f32 }
@fragment fn fragment() -> @location(0) vec4<f32> {
    return vec4(material.tint.rgb + vec3(material.load, material.glow, 0.0), 1.0);
}
""",
}
