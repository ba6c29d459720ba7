"""`lunco examples` and `lunco new`."""

from __future__ import annotations

import shlex
from argparse import Namespace

from lunco.cli.main import GOOD
from lunco.stage.examples import copy_example, list_examples


def examples(_: Namespace) -> int:
    found = list_examples()
    for name, summary in found.items():
        print(f"{name:{max(map(len, found))}}  {summary}")
    print("\nRun one by name, as in `lunco view lander`. To edit one, copy it: `lunco new DIR --from lander`.")
    print("There is a Monte Carlo sweep too: `lunco sweep dispersion/landing`.")
    return GOOD


def new(arguments: Namespace) -> int:
    files = copy_example(arguments.example, arguments.folder)
    stage = shlex.quote(str(files[0]))
    print(*files, "", "Next:", f"    lunco verify {stage}", f"    lunco view {stage}", sep="\n")
    return GOOD
