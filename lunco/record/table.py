"""A run as CSV: `time`, then a column for each address."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from lunco.simulation import Simulation


def _cell(text: bytes, content: str) -> str:
    """A binary is hexadecimal. A string that a spreadsheet would run as a formula gets an apostrophe in front."""
    if content == "binary":
        return text.hex()
    return "'" * text.startswith((b"=", b"+", b"-", b"@", b"\t", b"\r", b"'")) + text.decode(errors="backslashreplace")


@contextmanager
def record_csv(sim: Simulation, addresses: Sequence[str], stream: TextIO) -> Iterator[None]:
    """Write a row for every tick in the block, with all digits. A vector has the columns `address[0]` and so on."""
    header = ["time"]
    for address in addresses:
        width = sim.ports[address].width
        header += [address] if width == 1 else [f"{address}[{index}]" for index in range(width)]
    contents = [port.spec.content for port in map(sim.ports.__getitem__, addresses) for _ in port.slots]
    texts = [(column, content) for column, content in enumerate(contents, 1) if content != "number"]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(header)

    def write(times: NDArray[np.float64], rows: NDArray[np.float64]) -> None:
        table = np.column_stack([times, rows]).tolist()
        for column, content in texts:
            for row in table:
                row[column] = _cell(sim.ports.texts[row[column]], content)
        writer.writerows(table)
        stream.flush()

    with sim.observe(addresses, write):
        yield
