"""Serves one viewer to one tab at a time. Drawing and the sockets take turns on one thread."""

from __future__ import annotations

import asyncio
import io
import json
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from websockets.asyncio.server import ServerConnection
from websockets.asyncio.server import serve as serve_sockets
from websockets.exceptions import ConnectionClosed

from lunco.errors import refusal
from lunco.viewer.web.canvas import PageCanvas
from lunco.viewer.web.gate import Gate

_MOST_BYTES = 16384  # in a message from the page
_IN_FLIGHT = 2  # frames that the page has not yet shown
_REPLACED = 4000  # the close code for a tab that another has taken over from; page.js knows it
# Seconds.
_BUSY, _IDLE = 1 / 30, 1 / 5  # from one draw to the next, and from one poll to the next
_BREATH = 0.005  # left to the sockets, however long a draw takes
_PARTING = 1.0  # for a connection to close
_STILL = 0.5  # without change or input, after which the view is idle


class Viewer(Protocol):
    def poll(self) -> bool:
        """Says whether a new frame would look different."""

    def draw(self) -> object: ...

    def close(self) -> object: ...


def serve(make_viewer: Callable[[Any], Viewer], port: int | None = None) -> None:
    """Show `make_viewer(canvas)` on a loopback port, by default a free one, until Ctrl-C. Prints its address."""
    with _listen(port or 0) as listener, closing(PageCanvas()) as canvas, closing(make_viewer(canvas)) as viewer:
        canvas.request_draw(viewer.draw)
        with suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(_run(listener, _Screen(canvas, viewer)))


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise refusal(f"there is no port {port}", "Give a --port from 1 to 65535, or 0 for a free one.")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        why = os.strerror(error.errno or 0).lower()
        raise refusal(f"cannot listen on port {port}: {why}", "Give another --port, or 0 for a free one.") from None


async def _run(listener: socket.socket, screen: _Screen) -> None:
    gate, port = Gate(), listener.getsockname()[1]
    silent = logging.Logger("lunco.web", logging.CRITICAL)  # the library would log addresses, token and all
    drawing = asyncio.create_task(screen.keep_drawing())
    with suppress(NotImplementedError, RuntimeError):  # on Windows, or off the main thread
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, drawing.cancel)
    server = await serve_sockets(
        screen.attend,
        sock=listener,
        process_request=gate.answer,
        server_header=None,
        compression=None,
        max_size=_MOST_BYTES,
        ping_timeout=None,  # a model may take long to compile
        open_timeout=60,
        close_timeout=_PARTING,
        logger=silent,
    )
    try:
        print(f"http://127.0.0.1:{port}/?token={gate.token}", flush=True)
        tunnel = f"ssh -L {port}:127.0.0.1:{port} {socket.gethostname()}"
        print(f"Open that address in a browser; from another machine, after `{tunnel}`. Ctrl-C ends.", file=sys.stderr)
        await drawing
    finally:
        server.close()
        with suppress(TimeoutError):  # a browser opens spare connections, and may never use them
            await asyncio.wait_for(server.wait_closed(), _PARTING)


class _Screen:
    """The newest picture, and the tab that is shown it."""

    def __init__(self, canvas: PageCanvas, viewer: Viewer) -> None:
        self._canvas, self._viewer = canvas, viewer
        self._tab: ServerConnection | None = None
        self._picture: NDArray[np.uint8] | None = None
        self._stirred = 0.0  # when the picture last changed, or input came
        self._input, self._drawn = asyncio.Event(), asyncio.Event()

    @property
    def _still(self) -> bool:
        return time.monotonic() - self._stirred > _STILL

    async def keep_drawing(self) -> None:
        """At its own pace, so that a slow link drops frames and does not slow the run. With no tab, the run waits."""
        while not self._canvas.get_closed():
            with suppress(TimeoutError):
                async with asyncio.timeout(_IDLE if self._still else 0):
                    await self._input.wait()
            wanted = self._input.is_set() or self._canvas.waiting or not self._still or self._picture is None
            self._input.clear()
            began = time.monotonic()
            if self._tab and (wanted or self._viewer.poll()):
                self._draw()
            self._drawn.set()
            await asyncio.sleep(max(_BREATH, began + _BUSY - time.monotonic()))

    def _draw(self) -> None:
        picture = self._canvas.frame()
        if picture is not None and (self._picture is None or not np.array_equal(picture, self._picture)):
            self._picture, self._stirred = picture, time.monotonic()

    async def attend(self, tab: ServerConnection) -> None:
        """Take input from the newest tab. The one before it is told so, and may take the view back."""
        earlier, self._tab = self._tab, tab
        self._canvas.let_go()
        self._input.set()
        room = asyncio.BoundedSemaphore(_IN_FLIGHT)
        async with asyncio.TaskGroup() as tasks:
            if earlier:
                tasks.create_task(earlier.close(_REPLACED))
            sending = tasks.create_task(self._send(tab, room))
            with suppress(ConnectionClosed):
                async for message in tab:
                    if self._tab is tab:
                        self._receive(message, room)
            sending.cancel()
            if self._tab is tab:
                self._tab = None
                self._canvas.let_go()

    def _receive(self, message: str | bytes, room: asyncio.BoundedSemaphore) -> None:
        try:
            if message == "shown":
                room.release()
            elif isinstance(event := json.loads(message), dict):
                self._canvas.receive(event)
                self._stirred = time.monotonic()
                self._input.set()
        except (ValueError, RecursionError) as error:
            logging.getLogger("lunco").debug("dropped a message from the page: %s", error)

    async def _send(self, tab: ServerConnection, room: asyncio.BoundedSemaphore) -> None:
        """JPEG while the picture moves, once without loss when it has come to rest, and then nothing."""
        sent, exact, trim = None, False, None
        with suppress(ConnectionClosed):
            while True:
                await room.acquire()
                while True:
                    self._drawn.clear()
                    if trim != self._canvas.trim:
                        await tab.send(json.dumps(trim := dict(self._canvas.trim)))
                    if self._picture is not None and (self._picture is not sent or (self._still and not exact)):
                        break
                    await self._drawn.wait()
                sent, exact = self._picture, self._picture is sent
                await tab.send(await asyncio.to_thread(_encode, sent, exact))


def _encode(picture: NDArray[np.uint8], exact: bool) -> bytes:
    image, file = Image.fromarray(picture).convert("RGB"), io.BytesIO()
    if exact:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "JPEG", quality=85, subsampling=0)
    return file.getvalue()
