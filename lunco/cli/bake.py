"""`lunco run -o FILE.usdc`."""

from __future__ import annotations

import sys
from argparse import Namespace
from contextlib import closing

from lunco.cli.main import GOOD
from lunco.errors import Place, refusal
from lunco.signals import terminable
from lunco.simulation import Twin

_SUFFIXES = (".usdc", ".usda", ".usd")


def is_bake(arguments: Namespace) -> bool:
    """Whether `run` is to bake. An option of the other kind of output is refused."""
    baking = bool(arguments.output and arguments.output.suffix.lower() in _SUFFIXES)
    if baking and arguments.record:
        message = "--record chooses the columns of a table, and a bake has all that moves"
        raise refusal(message, "Leave it out, or name a .csv file.", Place(str(arguments.output)))
    if arguments.fps and not baking:
        raise refusal("--fps thins a bake, and a table has every tick", "Leave it out, or give -o FILE.usdc.")
    return baking


def run_bake(arguments: Namespace, twin: Twin, end: float) -> int:
    from lunco.record.bake import bake, unbaked

    with terminable(), closing(twin.start(arguments.runner)) as engine:
        engine.settled()
        for found in unbaked(twin):
            print(found, file=sys.stderr)
        try:
            bake(twin, engine, end, arguments.output, arguments.fps)
        finally:
            for event in engine.events():
                print(f"event at {event}", file=sys.stderr)
    return GOOD
