"""A server in a process of its own, and headless Chromium driven by the DevTools protocol."""

import base64
import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from websockets.sync.client import connect

from tests.processes import PATIENCE, running, until

_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
    --disable-component-update --disable-dev-shm-usage --no-proxy-server --remote-debugging-port=0"""


@contextmanager
def served(folder, *arguments):
    """Runs Python with these arguments. The process gains the `url` that it prints, and its stderr as `log`."""
    log = folder / "stderr.txt"
    with (
        log.open("w") as errors,
        running(sys.executable, *arguments, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as own,
    ):
        own.url, own.log = own.stdout.readline().strip(), log
        assert own.url.startswith("http://127.0.0.1:"), log.read_text()
        yield own


@contextmanager
def chromium(folder):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    flags = [*_FLAGS.split(), f"--user-data-dir={folder}", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with running(program, *flags, "about:blank", stderr=subprocess.DEVNULL):
        file = folder / "DevToolsActivePort"
        until(lambda: file.exists() and len(file.read_text().split()) == 2)
        port, path = file.read_text().split()
        with connect(f"ws://127.0.0.1:{port}{path}", proxy=None, max_size=None, open_timeout=PATIENCE) as link:
            yield link


class Tab:
    def __init__(self, link, url, width, height, ratio=1):
        self._link, self._session = link, {}
        #: Script errors, and whatever the browser has logged, such as a breach of the content security policy.
        self.complaints = []
        self._target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **self._target, flatten=True)
        self.call("Log.enable")
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height, ratio)
        self.call("Page.navigate", url=url)
        self.wait_for_picture()

    def call(self, method, **params):
        self._link.send(json.dumps({"id": 1, "method": method, "params": params, **self._session}))
        while "id" not in (reply := json.loads(self._link.recv(PATIENCE))):
            if reply["method"] in ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
                self.complaints.append(reply["params"])
        return reply.get("result", {})  # a page that is being replaced gives none

    def close(self):
        self.call("Target.closeTarget", **self._target)

    def value(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True).get("result", {}).get("value")

    def wait_for_picture(self):
        until(lambda: self.value("!window.stale && document.getElementById('notice')?.hidden"))

    def reload(self):
        self.value("window.stale = true")
        self.call("Page.reload")
        self.wait_for_picture()

    def resize(self, width, height, ratio=1):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=ratio, mobile=False
        )

    def screenshot(self):
        data = base64.b64decode(self.call("Page.captureScreenshot", optimizeForSpeed=True)["data"])
        return np.array(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=float(x), y=float(y), **more)

    def drag(self, start, end, button="left"):
        held = {"left": 1, "right": 2, "middle": 4}[button]
        self.mouse("Moved", *start)
        self.mouse("Pressed", *start, button=button, buttons=held, clickCount=1)
        self.mouse("Moved", *end, button=button, buttons=held)
        self.mouse("Released", *end, button=button, buttons=0, clickCount=1)

    def click(self, x, y):
        self.drag((x, y), (x, y))

    def key(self, key, **more):
        text = {"text": key} if len(key) == 1 and not more else {}
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **text, **more)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key, **more)
