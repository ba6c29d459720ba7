"""Each case runs lunco and a peer on the same work, checks that they agree, and prints the ratio of their times."""

import os
import subprocess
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
    paths = filter(None, [str(Path(__file__).resolve().parents[2]), os.environ.get("PYTHONPATH")])
    os.environ.update(LUNCO_CACHE=str(Path(scratch, "cache")), PYTHONPATH=os.pathsep.join(paths))
    for name in sys.argv[1:] or CASES:
        module, function = CASES[name].split(".")
        # A process for each, so that its peak is its own.
        code = f"from tools.benchmarks.{module} import {function}; {function}()"
        with subprocess.Popen([sys.executable, "-c", code], cwd=scratch) as case:
            _, status, usage = os.wait4(case.pid, 0)
        if status:
            sys.exit(f"{name} has failed")
        mebibytes = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
        print(f"{name}: peak memory {mebibytes:,.0f} MiB, in its largest process", flush=True)
