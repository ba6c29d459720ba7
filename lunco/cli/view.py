"""`lunco view`."""

from __future__ import annotations

import functools
import shlex
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import closing

from lunco.cli.commands import warned_twin
from lunco.cli.main import GOOD
from lunco.errors import refusal
from lunco.simulation import Twin
from lunco.simulation.values import Value
from lunco.viewer import window
from lunco.viewer.app import Viewer
from lunco.viewer.live import Live
from lunco.viewer.panels.editors import as_typed


def view(arguments: Namespace) -> int:
    def assemble(values: Mapping[str, Value], *variants: str) -> Twin:
        further = {"set": [*arguments.set, *values.items()], "variant": [*arguments.variant, *variants]}
        return warned_twin(Namespace(**vars(arguments) | further))

    if not arguments.web:
        if arguments.port:
            raise refusal("--port is for the viewer in a browser", "Add --web.")
        window.require_display()
    with closing(Live(assemble, arguments.runner, arguments.layer)) as live:
        make_viewer = functools.partial(Viewer, live=live)
        try:
            if arguments.web:
                from lunco.viewer.web import serve

                serve(make_viewer, arguments.port)
            else:
                window.show(make_viewer)
        finally:
            if live.unsaved:
                settings = (shlex.quote(f"{address}={as_typed(value)}") for address, value in live.edits.items())
                print("These edits were not saved:", *(f"--set {each}" for each in settings), file=sys.stderr)
    return GOOD
