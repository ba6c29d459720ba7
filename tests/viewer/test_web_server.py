"""The server and its page, around a viewer that only logs what reaches it."""

import http.client
import io
import json
import signal
import socket
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from lunco import InputError
from lunco.viewer.web import serve
from tests.processes import PATIENCE, until
from tests.viewer.browser import Tab, chromium, served


@pytest.fixture
def server(tmp_path):
    Path("events.jsonl").touch()
    with served(tmp_path, Path(__file__).with_name("logging_viewer.py")) as process:
        yield process
    assert "Traceback" not in process.log.read_text()
    assert process.url.partition("=")[2] not in process.log.read_text()


def events(kind, **fields):
    logged = map(json.loads, Path("events.jsonl").read_text().split("\n")[:-1])
    return [event for event in logged if event.items() >= {"event_type": kind, **fields}.items()]


def after(count, kind):
    first = len(events(kind))
    until(lambda: len(events(kind)) >= first + count)


def get(server, target, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(server.url).port, timeout=PATIENCE)) as link:
        link.request("GET", target, headers=headers)
        response = link.getresponse()
        return response.status, response.headers, response.read().decode()


def dial(server, host=None, origin="http://{}", query=None):
    """Whatever `host` the request claims, it goes to the server's own port."""
    url = urlsplit(server.url)
    host, query = host or url.netloc, url.query if query is None else query
    own = socket.create_connection(("127.0.0.1", url.port))
    return connect(
        f"ws://{host}/socket?{query}", sock=own, origin=origin and origin.format(host), open_timeout=PATIENCE
    )


def picture(link, shown=True):
    while isinstance(message := link.recv(PATIENCE), str):
        pass
    if shown:
        link.send("shown")
    return Image.open(io.BytesIO(message))


def test_the_guards(server):
    url = urlsplit(server.url)
    token = url.query.removeprefix("token=")
    status, headers, _ = get(server, f"/?{url.query}")
    assert (status, headers["Referrer-Policy"]) == (200, "no-referrer")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    for target, headers in [
        *((target, {}) for target in ("/", "/page.js", "/?token=", f"/?token={token[:-1]}", "/?token=%C3%A9%ff")),
        (f"/?{url.query}", {"Origin": "http://other.invalid"}),
        (f"/?{url.query}", {"Host": f"other.invalid:{url.port}"}),
        (f"/?{url.query}", {"Host": "localhost.other.invalid"}),
    ]:
        status, _, text = get(server, target, **headers)
        assert status == 403 and token not in text
    assert get(server, f"/../gate.py?{url.query}")[0] == 404
    for wrong in [
        {"query": ""},
        {"query": url.query + "x"},
        {"host": f"other.invalid:{url.port}"},
        *({"origin": origin} for origin in (None, "null", "http://other.invalid", "http://127.0.0.1:1")),
    ]:
        with pytest.raises(InvalidStatus, match="403"), dial(server, **wrong):
            pass
    assert not events("before_draw")
    with dial(server, host="localhost:9000") as tunnelled:
        assert picture(tunnelled).size == (1280, 720)


def test_bad_messages_are_dropped_and_what_was_held_is_let_go(server):
    bad = [
        *("", "{", "[]", "null", "[" * 9000, "9" * 9000, b"\xff\x00", "shown", "shown", "shown", '{"type": "close"}'),
        '{"type": {}}',
        '{"type": "resize", "width": 0, "height": 5, "ratio": 1}',
        '{"type": "resize", "width": 1e9, "height": 5, "ratio": 1}',
        '{"type": "pointer_move", "x": NaN, "y": 1}',
        '{"type": "pointer_move", "x": 1, "y": 1, "modifiers": 3}',
        '{"type": "pointer_down", "x": 1, "y": 1, "button": 99}',
        '{"type": "wheel", "x": 1, "y": 1, "dx": "1", "dy": Infinity}',
        '{"type": "key_down", "key": ["a"]}',
        '{"type": "key_down", "key": "AudioVolumeUp"}',
        r'{"type": "text", "text": "\ud800\u0000"}',
    ]
    with dial(server) as link:
        for message in bad:
            link.send(message)
        link.send('{"type": "resize", "width": 100000, "height": 100, "ratio": 16}')
        link.send('{"type": "pointer_down", "x": 3, "y": 4, "button": 2}')
        until(lambda: picture(link).size == (4096, 4) and events("pointer_down"))
        assert len(events("pointer_down")) == 1
        assert not any(map(events, ["pointer_move", "pointer_up", "wheel", "key_down", "char", "close"]))
        with pytest.raises(ConnectionClosed, match="1009"):
            link.send("x" * 20000)
            until(lambda: not picture(link))
    with dial(server):
        until(lambda: events("pointer_up", button=2, buttons=[]))


def test_frames_wait_for_the_page_and_stop_with_the_picture(server):
    with dial(server) as link:
        link.send('{"type": "key_down", "key": "p"}')
        picture(link, shown=False), picture(link, shown=False)
        after(10, "before_draw")
        with pytest.raises(TimeoutError):
            link.recv(0)
        link.send('{"type": "key_up", "key": "p"}')
        link.send("shown")
        while (last := picture(link)).format != "PNG":
            pass
        assert last.getpixel((0, 0))[0] >= 10  # the run went on meanwhile
        draws = len(events("before_draw"))
        after(3, "poll")
        assert len(events("before_draw")) == draws
        with pytest.raises(TimeoutError):
            link.recv(0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(server, number):
    with dial(server) as link, socket.create_connection(("127.0.0.1", urlsplit(server.url).port)):
        picture(link)
        server.send_signal(number)
        assert server.wait(PATIENCE) == 0
    assert Path("closed").exists()


def test_a_busy_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(InputError, match=r"in use\n.*--port"):
        serve(pytest.fail, busy.getsockname()[1])


def test_the_page_in_a_browser(server, tmp_path):
    with chromium(tmp_path / "profile") as browser:
        tab = Tab(browser, server.url, 300, 200, ratio=2)
        until(lambda: tab.value("[view.width, view.height, document.title]") == [600, 400, "<title>"])
        tab.drag((10, 20), (50, 60), "right")
        tab.mouse("Wheel", 70, 80, deltaX=0, deltaY=120)
        tab.key("A")
        tab.key("ArrowLeft")
        tab.key("s", modifiers=2)
        tab.call("Input.insertText", text="é月")
        until(lambda: [event["data"] for event in events("char")] == ["A", "é月"])
        assert events("pointer_down", x=10, y=20, button=2) and events("pointer_up", x=50, y=60, button=2)
        assert events("pointer_move", x=50, y=60, buttons=[2]) and until(lambda: events("wheel", x=70))[0]["dy"] > 0
        assert events("key_up", key="ArrowLeft") and events("key_down", key="s", modifiers=["Control"])
        tab.resize(200, 100, ratio=1.5)
        until(lambda: tab.value("[view.width, view.height]") == [300, 150])
        tab.value("keyboard.value = 'pasted'; keyboard.select()")
        tab.call("Runtime.evaluate", expression="document.execCommand('cut')", userGesture=True)
        tab.key("v", modifiers=2, commands=["paste"])
        until(lambda: events("char", data="pasted"))
        assert not events("key_down", key="v")
        tab.reload()
        until(lambda: (tab.screenshot() == (0, 1, 7)).all())

        # The link drops, and the page connects again by itself.
        tab.value("const send = WebSocket.prototype.send; WebSocket.prototype.send = function () { this.close() }")
        tab.mouse("Moved", 1, 1)
        until(lambda: "does not answer" in tab.value("words.textContent"))
        tab.value("WebSocket.prototype.send = send")
        tab.wait_for_picture()

        second = Tab(browser, server.url, 120, 90)
        second.click(5, 5)
        until(lambda: (second.screenshot() == (0, 2, 7)).all())
        until(lambda: "another tab" in tab.value("words.textContent"))
        tab.value("resume.click()")
        until(lambda: "another tab" in second.value("words.textContent"))
        tab.wait_for_picture()
        assert tab.complaints == second.complaints == []
        server.terminate()
        until(lambda: "does not answer" in tab.value("words.textContent"))
