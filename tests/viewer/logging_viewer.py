"""Serves a viewer that logs its events. Its red counts its draws while `p` is held, and its green the clicks."""

import json
from pathlib import Path

import numpy as np

from lunco.viewer.web import serve


class LoggingViewer:
    def __init__(self, canvas):
        self.canvas, self.context = canvas, canvas.get_bitmap_context()
        self.red = self.green = self.playing = 0
        canvas.add_event_handler(self.note, "*")
        canvas.set_title("<title>")

    def note(self, event):
        self.green += event["event_type"] == "pointer_down"
        if event.get("key") == "p":
            self.playing = event["event_type"] == "key_down"
        with Path("events.jsonl").open("a") as log:
            log.write(json.dumps(event) + "\n")

    def poll(self):
        self.note({"event_type": "poll"})
        return self.playing

    def draw(self):
        self.red += self.playing
        width, height = self.canvas.get_physical_size()
        self.context.set_bitmap(np.full((height, width, 4), (self.red % 256, self.green, 7, 255), np.uint8))

    def close(self):
        Path("closed").touch()


serve(LoggingViewer, 0)
