"""Each case runs lunco and a peer on the same work, checks that they agree, and prints the ratio of their times."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

#: The module and the function of each.
CASES = {
    "rigid": "rigid.rigid",
    "compile": "models.compile_time",
    "stiff": "models.stiff",
    "chain": "tick.chain",
    "wires": "tick.wires",
    "step": "tick.step",
    "isolation": "models.isolation",
    "threads": "threads.heavy_models",
    "record": "records.thousand_ports",
    "lander": "lander.whole_tick",
    "fleet": "lander.recorded_fleet",
    "endurance": "lander.million_ticks",
    "grains": "grains.beside_mujoco",
    "bed": "grains.large_beds",
    "sweep": "sweep.two_workers",
    "stencil": "fields.stencil",
    "site": "site.site",
    "opening": "opening.fleets",
    "ports": "opening.warm_ports",
    "frames": "frames.many_gprims",
}

if unknown := set(sys.argv[1:]) - CASES.keys():
    sys.exit(f"no such case: {', '.join(unknown)}. Choose from {', '.join(CASES)}.")
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ["LUNCO_CACHE"] = str(Path(scratch, "cache"))
    for name in sys.argv[1:] or CASES:
        module, function = CASES[name].split(".")
        getattr(importlib.import_module(f"tools.benchmarks.{module}"), function)()
