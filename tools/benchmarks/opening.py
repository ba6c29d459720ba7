"""How long a user waits for a stage to open: a fleet of landers, and one lander from the command line."""

from __future__ import annotations

import json
import math
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import lunco
from lunco.native.cache import cache_folder
from lunco.text import SHIPPED
from tools.benchmarks.timing import show

LANDER = SHIPPED / "stages/lander.usda"
FLEETS = (10, 100, 1000)
_HEAVY = ("pxr", "numpy", "fmpy", "mujoco")
#: Bytecode is kept, as an installed package's is.
_ENVIRONMENT = {
    "PYTHONPATH": str(Path(__file__).parents[2]),
    "PYTHONDONTWRITEBYTECODE": "",
}


def fleet(count: int) -> Path:
    """A stage of referenced landers, 12 m apart over one site."""
    side = math.isqrt(count - 1) + 1
    landers = "".join(
        f'def "Lander{n}" (references = @lunco://stages/lander.usda@) {{\n'
        f"    double3 xformOp:translate = ({12 * (n % side)}, 62.3, {12 * (n // side)})\n}}\n"
        for n in range(count)
    )
    site = 'def Xform "Site" (references = @lunco://stages/components/site.usda@) {\n}\n'
    (file := Path(f"fleet{count}.usda")).write_text(f'#usda 1.0\n(metersPerUnit = 1; upAxis = "Y")\n{site}{landers}')
    return file


def _python(*arguments: str) -> tuple[float, str]:
    """The CPU time of a new process, and all that it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=False, env=os.environ | _ENVIRONMENT
    )
    assert done.returncode == 0, done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), done.stdout + done.stderr


def _built() -> set[Path]:
    return {*cache_folder().glob("models/*"), *cache_folder().glob("fmus/*")}


def _peak() -> int:
    """In bytes. `getrusage` would count the parent's memory too."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _open(count: int) -> None:
    """Prints the CPU time and the further memory from `open` to the first read, in a process that has opened one."""
    with lunco.open(fleet(1)) as sim:
        alone = sim.read("/Lander0/Tank.outputs:propellant")
    memory, start = _peak(), time.process_time()
    with lunco.open(fleet(count)) as sim:
        assert sim.read(f"/Lander{count - 1}/Tank.outputs:propellant") == alone
        print(json.dumps([time.process_time() - start, _peak() - memory]))


def fleets() -> None:
    """Each in a process of its own. No fleet may build a model that one lander does not."""
    if sys.platform != "linux":
        print("opening: skipped, since it reads the memory from Linux's /proc")
        return
    with lunco.open(fleet(1)) as sim:
        sim.step(0)  # compiles the models
    built, each = _built(), []
    for count in FLEETS:
        seconds, memory = json.loads(_python("-m", __name__, str(count))[1].splitlines()[0])
        each.append((seconds / count, memory / count))
        print(
            f"opening: {count} landers, {seconds:.3g} s, and for each {each[-1][0]:.3g} s and {each[-1][1]:,.0f} bytes"
        )
    assert _built() == built
    times, sizes = zip(*each, strict=True)
    print(f"opening: most over least, time {max(times) / min(times):.3g}, memory {max(sizes) / min(sizes):.3g}")


def warm_ports() -> None:
    """In CPU time, by turns."""
    ours, theirs = ("-m", "lunco", "ports", str(LANDER)), ("-c", "import pxr.Usd, numpy, fmpy, mujoco")
    assert "/Lander/Tank.outputs:propellant" in _python(*ours)[1]
    turns = [(_python(*ours)[0], _python(*theirs)[0]) for _ in range(9)]
    show("ports", min(turn[0] for turn in turns), "importing its libraries", min(turn[1] for turn in turns))
    seconds, listed = _python("-X", "importtime", "-m", "lunco", "--help")
    imported = {line.rpartition("|")[2].strip() for line in listed.splitlines()}
    assert "argparse" in imported and imported.isdisjoint(_HEAVY)
    print(f"ports: --help takes {seconds:.3g} s, and imports none of them")


if __name__ == "__main__":
    _open(int(sys.argv[1]))
