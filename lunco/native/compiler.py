"""Compiles C with `$CC`, else the ziglang wheel, else `cc`."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from lunco.errors import NOWHERE, Diagnostic, InputError, refusal
from lunco.native import seal
from lunco.native.cache import cache_folder, cached, digest

_SYSTEM = {"win32": "windows", "darwin": "darwin"}.get(sys.platform, "linux")
_MACHINE = {"amd64": "x86_64", "arm64": "aarch64"}.get(platform.machine().lower(), platform.machine())
#: This machine, as FMI 3 names platforms.
PLATFORM = f"{_MACHINE}-{_SYSTEM}"
#: The platforms that can be compiled for, with zig's names for them.
TARGETS = {
    f"{machine}-{system}": f"{machine}-{target}"
    for system, target in (("linux", "linux-gnu"), ("windows", "windows-gnu"), ("darwin", "macos"))
    for machine in ("x86_64", "aarch64")
}

# Without fused multiply-add, C gives the same bits as Python's floats.
_FLAGS = ("-std=c11", "-O2", "-shared", "-fPIC", "-ffp-contract=off", "-fvisibility=hidden")
_FOREIGN = ("-std=gnu11", "-O2", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing", "-w")
_REMEDY = "Install one with `pip install ziglang`, or name yours in the CC environment variable."
#: The libraries in packs, by their keys: those that the caller trusts, and the packs of the others.
_TRUSTED: dict[str, Path] = {}
_WITHHELD: dict[str, str] = {}


class NoCompilerError(InputError):
    """This machine has no C compiler, and the cache does not hold what was asked for."""


def fmpy_folder() -> Path:
    """FMPy brings the FMI headers and CVODE. It is slow to import, and need not be."""
    found = importlib.util.find_spec("fmpy")
    assert found and found.origin
    return Path(found.origin).parent


def library_suffix(platform: str = PLATFORM) -> str:
    return {"windows": ".dll", "darwin": ".dylib"}.get(platform.partition("-")[2], ".so")


def compiler_for(target: str) -> list[str]:
    if target == PLATFORM and (command := shlex.split(os.environ.get("CC", ""))):
        if shutil.which(command[0]):
            return command
        raise NoCompilerError(Diagnostic("error", NOWHERE, f"CC names {command[0]}, which is not found", _REMEDY))
    if (zig := importlib.util.find_spec("ziglang")) and zig.origin:
        portable = ["-target", TARGETS[target]] if target in TARGETS and target != PLATFORM else []
        return [str(Path(zig.origin).with_name("zig")), "cc", "-mcpu=baseline", "-s", *portable]
    if target == PLATFORM and shutil.which("cc"):
        return ["cc"]
    raise NoCompilerError(Diagnostic("error", NOWHERE, "no C compiler was found", _REMEDY))


def compile_library(
    sources: Sequence[Path], output: Path, includes: Sequence[Path] = (), target: str = PLATFORM
) -> None:
    """Build one shared library."""
    command = [*compiler_for(target), *_FLAGS, *(f"-I{folder}" for folder in includes), *map(str, sources)]
    done = subprocess.run(
        [*command, "-o", str(output), "-lm"], capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode or not output.is_file():
        raise refusal(f"{command[0]} failed on {sources[0].name}:\n{done.stderr.strip()[-2000:]}", _REMEDY)


def compile_foreign(units: Sequence[tuple[Path, Sequence[str]]], output: Path) -> str:
    """Build a shared library from others' C files, each with its options. Gives the compiler's errors, if it fails."""
    compiler = compiler_for(PLATFORM)

    def run(arguments: Sequence[str | Path]) -> str:
        done = subprocess.run([*compiler, *arguments], capture_output=True, text=True, errors="replace", check=False)
        return (done.stderr.strip()[:2000] or f"{compiler[0]} failed") if done.returncode else ""

    with tempfile.TemporaryDirectory(dir=output.parent) as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = [Path(scratch, f"{number}.o") for number in range(len(units))]
        steps = [
            [*_FOREIGN, *options, "-c", file, "-o", to] for (file, options), to in zip(units, objects, strict=True)
        ]
        # A name that the C library also has must still mean the FMU's own function.
        own_first = ["-Wl,-Bsymbolic", "-Wl,-z,defs"] if _SYSTEM == "linux" else []
        return next(filter(None, pool.map(run, steps)), "") or run(
            ["-shared", *own_first, *objects, "-o", output, "-lm"]
        )


def offer_libraries(folder: Path, pack: str, *, trusted: bool) -> None:
    """A pack's builds of lunco's own C. They are loaded from where they are, if `trusted`, and never cached."""
    for entry in folder.glob("*"):
        if trusted:
            _TRUSTED[entry.name] = entry
        else:
            _WITHHELD[entry.name] = pack


@functools.cache
def load_library(source: Path, includes: tuple[Path, ...] = ()) -> ctypes.CDLL:
    """The library built from one of lunco's own C files, or a folder of them, and any C in `includes`."""
    sources = sorted(source.glob("*.c")) or [source]
    headers = [header.read_bytes() for folder in includes for header in sorted(folder.rglob("*.[ch]"))]
    name = source.stem + library_suffix()
    key = digest(*(each.read_bytes() for each in sources), *headers, PLATFORM, *_FLAGS)
    if key in _TRUSTED and not seal.intact(cache_folder() / "native" / key):
        with suppress(OSError):  # this system's C library may be too old for it
            return ctypes.CDLL(str(_TRUSTED[key] / name))
    try:
        folder = cached("native", key, lambda scratch: compile_library(sources, scratch / name, includes))
    except NoCompilerError as error:
        if key in _TRUSTED:
            problem, remedy = f"the pack's {name} does not load on this system", _REMEDY
        elif key in _WITHHELD:
            problem = f"the routines in {_WITHHELD[key]} are native code, which is not loaded unless you trust it"
            remedy = "If you trust its maker, pass --trust-fmus. Or install a compiler with `pip install ziglang`."
        else:
            raise
        message = f"{error.diagnostics[0].message}, and {problem}"
        raise NoCompilerError(Diagnostic("error", NOWHERE, message, remedy)) from None
    return ctypes.CDLL(str(folder / name))
