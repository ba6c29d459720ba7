"""The viewer in a browser: frames go out over a WebSocket, and input comes back."""

from lunco.viewer.web.server import serve

__all__ = ["serve"]
