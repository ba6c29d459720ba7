"""`lunco pack`."""

from __future__ import annotations

import sys
from argparse import Namespace

from lunco.cli.commands import warned_twin
from lunco.cli.main import GOOD, output_file
from lunco.native import PLATFORM
from lunco.simulation.packs.reading import SUFFIX
from lunco.simulation.packs.writing import write_pack


def pack(arguments: Namespace) -> int:
    file = output_file(arguments.output, SUFFIX)
    for found in write_pack(warned_twin(arguments), file):
        print(found, file=sys.stderr)
    print(f"{file}: {file.stat().st_size / 1e6:.2f} MB, with binaries for {PLATFORM}")
    return GOOD
