"""Drives a viewer as a user would, finding its widgets by name in the file that `LUNCO_VIEW_PROBE` names."""

import json
import time
from pathlib import Path

PATIENCE = 120  # seconds; only a failing test waits so long


class Probe:
    """`advance` is called between looks, for a viewer that does not run by itself."""

    def __init__(self, file, advance=lambda: time.sleep(0.02)):
        self.file, self.advance = Path(file), advance

    def report(self):
        """Of the last frame: `frame`, `paints`, `tick`, `idle`, and `widgets` with `rect`, `text` and `greyed`."""
        return json.loads(self.file.read_text()) if self.file.exists() else {"frame": 0, "idle": False, "widgets": {}}

    def until(self, condition, what="the condition"):
        """Waits for `condition()` to be true, and gives its value."""
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, f"waited in vain for {what}: {self.report()}"
            self.advance()
        return found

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
