"""Recordings."""

from __future__ import annotations

import csv
import functools
from pathlib import Path

import numpy as np

import lunco
from tools.benchmarks.models import stage
from tools.benchmarks.timing import show, timed

TICKS = 5000


def thousand_ports() -> None:
    """A tick of 1,000 outputs that need all their digits: alone, into each format, and through Python's csv."""
    outputs = "".join(f"output Real y{n} = sin(time + {n});" for n in range(1000))
    Path("Waves.mo").write_text(f"model Waves {outputs} end Waves;")
    with lunco.open(stage({"W": "Waves.mo"}, "")) as sim:
        start, addresses = sim.snapshot(), [f"/W.outputs:y{n}" for n in range(1000)]

        def ours(name: str) -> None:
            sim.restore(start)
            with sim.record_to(name, addresses):
                sim.step(TICKS)

        def theirs() -> None:
            sim.restore(start)
            with Path("peer.csv").open("w", newline="") as file:
                write = csv.writer(file).writerows
                with sim.observe(addresses, lambda times, rows: write(np.column_stack([times, rows]).tolist())):
                    sim.step(TICKS)

        peer, alone = timed(theirs) / TICKS, timed(lambda: (sim.restore(start), sim.step(TICKS))) / TICKS
        print(f"record: a tick that is not recorded takes {alone:.3g} s")
        for name in ("run.csv", "run.parquet"):
            show(f"record, {name}", timed(functools.partial(ours, name)) / TICKS, "Python's csv", peer)
            found = np.column_stack(list(dict(lunco.read_recording(name)).values()))
            assert (found == np.loadtxt("peer.csv", delimiter=",")[:, 1:]).all()
