"""Who may come in, and the files of the page."""

from __future__ import annotations

import re
import secrets
from http import HTTPStatus
from importlib.resources import files
from urllib.parse import parse_qs

from websockets.datastructures import Headers
from websockets.http11 import Request, Response

# Any port, because a tunnel's near end may have another. A foreign name that resolves to loopback is refused.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?")
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Connection": "close",
}


class Gate:
    """Every request needs the token. It is no cookie, since a browser sends those to every port of a host."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)

    def answer(self, _connection: object, request: Request) -> Response | None:
        """A file or a refusal; or None, which lets the WebSocket open."""
        path, _, query = request.path.partition("?")
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
            return _response(HTTPStatus.FORBIDDEN, "The viewer answers only to localhost. Reach it with ssh -L.\n")
        if (origins or path == "/socket") and origins != [f"http://{hosts[0]}"]:
            return _response(HTTPStatus.FORBIDDEN, "The viewer answers only to its own page.\n")
        given = parse_qs(query).get("token", [""])[0]
        if not secrets.compare_digest(given.encode(errors="replace"), self.token.encode()):
            return _response(HTTPStatus.FORBIDDEN, "Open the whole address that `lunco view --web` printed.\n")
        if path == "/socket":
            return None
        if path not in _FILES:
            return _response(HTTPStatus.NOT_FOUND, "There is no such page.\n")
        name, kind = _FILES[path]
        text = files("lunco.viewer.web").joinpath(name).read_text(encoding="utf-8")
        return _response(HTTPStatus.OK, text.replace("$TOKEN", self.token), kind)


def _response(status: HTTPStatus, text: str, kind: str = "text/plain") -> Response:
    body = text.encode()
    headers = Headers({**_POLICY, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))})
    return Response(status.value, status.phrase, headers, body)
