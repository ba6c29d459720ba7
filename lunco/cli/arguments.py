"""The commands, their options and their `--help`. Each command names the module and the function that run it."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import TypeAlias

from lunco.text import Typed

_Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_Add: TypeAlias = Callable[..., object]

_AT = "seconds to run first (default: 0)"
_UNTIL = "seconds to run (default: the stage's time range)"
_JSON = "print JSON in place of text"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lunco",
        description="Run a USD stage as a co-simulation. Try `lunco verify lander`, or `lunco COMMAND --help`.",
        epilog="Exit status: 0 good; 1 a failed verdict or a fault during the run; 2 bad input; 3 unverified; "
        "130 or 143 interrupted.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for add_commands in (_starting, _inspecting, _running, _judging, _exchanging):
        add_commands(commands)
    return parser


def _command(commands: _Commands, name: str, module: str, summary: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name.split()[-1], help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(module=module, command=name.replace(" ", "_"))
    return parser


def _stage_command(commands: _Commands, name: str, module: str, summary: str) -> _Add:
    """Gives the function that adds the command's own options."""
    parser = _command(commands, name, module, summary)
    kinds = "a USD file, a name from `lunco examples`, a .lunco pack, or a folder with a twin.toml"
    parser.add_argument("stage", type=Path, metavar="STAGE", help=kinds)
    add = parser.add_argument_group("stage options").add_argument
    held = "hold an input or set a parameter; =1,0,0 for a vector"
    _repeatable(add, "--set", _setting, "ADDRESS=VALUE", held)
    _repeatable(add, "--inputs", Path, "FILE", "play a CSV table of values over time into inputs")
    _repeatable(add, "--layer", Path, "FILE", "add a USD layer that overrides the stage")
    every = ", or verify each one with 'set=*'" * (name == "verify")
    _repeatable(add, "--variant", str, "CHOICE", f"choose a variant, as set=choice or '/Prim{{set=choice}}'{every}")
    _repeatable(add, "--library", Path, "DIR", "search a folder for lunco:// and twin:// paths and Modelica packages")
    add("--dt", type=_seconds, metavar="S", help="seconds in a tick (default: the stage's lunco:tickRate, else 1/60)")
    trust = "load .fmu files and a pack's binaries in this process, and not in workers; a crash then ends lunco"
    add("--trust-fmus", action="store_true", help=trust)
    add("--verbose", action="store_true", help="show all of the FMUs' logging, and each thing that is not run")
    runner = "run ticks in compiled C or in Python, with the same results (default: C if it can be built)"
    add("--runner", choices=("auto", "c", "python"), default="auto", help=runner)
    add("--threads", type=int, metavar="N", help="step heavy models on N threads (default: one a core, up to 8)")
    return parser.add_argument


def _repeatable(add: _Add, flag: str, read: Callable[[str], object], metavar: str, what: str) -> None:
    add(flag, type=read, action="append", default=[], metavar=metavar, help=f"{what} (repeatable)")


def _output(add: _Add, what: str, metavar: str = "FILE", *, required: bool = True) -> None:
    add("-o", "--output", type=Path, required=required, metavar=metavar, help=what)


def _starting(commands: _Commands) -> None:
    _command(commands, "doctor", "doctor", "try the GPU, the compilers and the cache, and say how to mend them")
    _command(commands, "examples", "examples", "list the shipped stages, which run by name")

    add: _Add = _command(commands, "new", "examples", "copy an example into a folder, to edit it").add_argument
    add("folder", type=Path, metavar="DIR", help="the folder to write in; no file is overwritten")
    example = "a name from `lunco examples` (default: %(default)s)"
    add("--from", dest="example", default="starter/hotplate", metavar="EXAMPLE", help=example)


def _inspecting(commands: _Commands) -> None:
    add = _stage_command(commands, "check", "commands", "report every problem of a stage, without running it")
    add("--strict", action="store_true", help="exit with 2 on warnings too")

    add = _stage_command(commands, "ports", "commands", "list ports with their values, units and sources")
    add("prim", nargs="?", metavar="PRIM", help="a prim's path, or a glob such as '/Lander/*' (default: all)")
    add("--at", type=_seconds, default=0.0, metavar="S", help=_AT)
    add("--json", action="store_true", help=_JSON)

    add = _stage_command(commands, "why", "explain", "trace a port's value back to the solver that made it")
    add("port", metavar="PORT", help="an address, such as /Lander/LegPX_Strut.inputs:load_frac")
    add("--at", type=_seconds, default=0.0, metavar="S", help=_AT)
    add("--json", action="store_true", help=_JSON)

    add = _stage_command(commands, "graph", "explain", "draw a diagram of the wires")
    add("prim", nargs="?", metavar="PRIM", help="only wires with an end at or below this prim (default: all)")
    _output(add, "the .svg or .dot file to write")


def _running(commands: _Commands) -> None:
    add = _stage_command(commands, "run", "commands", "run without pictures, and record ports or bake the motion")
    add("--until", type=_seconds, metavar="S", help=_UNTIL)
    ports = "record an address, a prim or a glob, in place of every output and wired input"
    _repeatable(add, "--record", str, "PORTS", ports)
    files = "the .csv or .parquet recording to write, or a bake of USD time samples: .usdc or .usda"
    _output(add, f"{files} (default: CSV on stdout)", required=False)
    add("--fps", type=_frame_rate, metavar="N", help="a bake's frames per second (default: every tick)")
    add("--profile", action="store_true", help="say on stderr where a tick's time goes")

    add = _command(commands, "recover", "record", "make a whole file of a recording whose run was killed").add_argument
    add("file", type=Path, metavar="FILE", help="the .csv or .parquet file that the run was given")

    add = _stage_command(commands, "render", "commands", "draw a picture or a video")
    add("--at", type=_seconds, default=0.0, metavar="S", help=_AT)
    add("--until", type=_seconds, metavar="S", help="when a video ends (default: with the stage's time range)")
    add("--fps", type=_frame_rate, metavar="N", help="a video's frames per second (default: 30)")
    add("--camera", metavar="PRIM", help="the Camera to use (default: the first by path, else an automatic view)")
    add("--size", type=_size, default=(1280, 720), metavar="WxH", help="in pixels (default: 1280x720)")
    _output(add, "the .png picture to write, or a video: .mp4 or .webp")

    add = _stage_command(commands, "view", "view", "watch, inspect and edit the running twin; saved files are reloaded")
    add("--web", action="store_true", help="serve the viewer to a browser, on 127.0.0.1 only; needs no display")
    add("--port", type=int, default=0, metavar="N", help="the TCP port for --web (default: any free one)")


def _judging(commands: _Commands) -> None:
    add = _stage_command(commands, "verify", "commands", "judge requirements and driven visuals, and write a report")
    add("--scenario", type=Path, metavar="FILE", help="a Python file whose scenario(sim) writes inputs and adds checks")
    until = "seconds to run (default: the stage's time range, else 10 or to the end of the last requirement)"
    add("--until", type=_seconds, metavar="S", help=until)
    add("--convergence", action="store_true", help="run again at half the tick, to estimate each margin's error")
    _output(add, "the folder for the report and the pictures (default: evidence/STAGE)", "DIR", required=False)
    add("--json", action="store_true", help=_JSON)

    add = _stage_command(commands, "determinism", "determinism", "run in four ways, and compare them tick by tick")
    add("--until", type=_seconds, metavar="S", help=_UNTIL)
    add("--json", action="store_true", help=_JSON)

    sweep = _command(commands, "sweep", "sweep", "judge requirements over grids and random samples")
    add, where, what = sweep.add_argument, sweep.add_mutually_exclusive_group(), sweep.add_mutually_exclusive_group()
    file = "a .toml file with the stage, what to vary and what to measure; or the example, dispersion/landing"
    add("file", type=Path, metavar="FILE", help=file)
    _output(add, "the folder for the results (default: evidence/FILE)", "DIR", required=False)
    where.add_argument("-j", "--jobs", type=int, metavar="N", help="local processes (default: one for each core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, such as tcp://HOST:8786")
    what.add_argument("--restart", action="store_true", help="drop the folder's results, in place of resuming")
    what.add_argument("--case", type=int, metavar="N", help="run one case again, and print a command that opens it")
    add("--trust-fmus", action="store_true", help="load .fmu files in the cases' own processes, and not in workers")
    add("--json", action="store_true", help=_JSON)


def _exchanging(commands: _Commands) -> None:
    def actions(name: str, summary: str) -> _Commands:
        return _command(commands, name, name, summary).add_subparsers(required=True, title="actions", metavar="ACTION")

    add = _stage_command(commands, "pack", "pack", "write the twin as one file that runs elsewhere")
    _output(add, "the .lunco file to write", "FILE.lunco")

    fmu = actions("fmu", "build a standalone FMU")
    add = _command(fmu, "fmu build", "fmu", "compile a Modelica model to an FMU that other tools can run").add_argument
    add("file", type=Path, metavar="FILE.mo", help="the Modelica file")
    add("--model", metavar="CLASS", help="the class (default: the model that is named as the file is, else the first)")
    _repeatable(add, "--library", Path, "DIR", "search a folder for Modelica packages")
    platforms = "also build for linux, windows or darwin, or for one processor, as in aarch64-linux"
    _repeatable(add, "--platform", str, "NAME", platforms)
    _output(add, "the .fmu file to write", "FILE.fmu")

    ssp = actions("ssp", "import or export an SSP system of FMUs")
    add = _command(ssp, "ssp import", "ssp", "turn an SSP system into a stage").add_argument
    add("file", type=Path, metavar="FILE", help="an .ssp or .ssd file")
    _output(add, "the .usda file to write; its FMUs go in a folder beside it", "FILE.usda")
    add = _stage_command(ssp, "ssp export", "ssp", "write a stage's models and the wires between them as an SSP system")
    _output(add, "the .ssp file to write", "FILE.ssp")


def _seconds(text: str) -> float:
    top, slash, bottom = text.partition("/")
    try:
        if 0 <= (value := float(top) / (float(bottom) if slash else 1)) < math.inf:
            return value
    except (ValueError, ZeroDivisionError):
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds, such as 2.5 or 1/120")


def _frame_rate(text: str) -> Fraction:
    if re.fullmatch(r"\d{1,6}(\.\d{1,3}|/[1-9]\d{0,3})?", text) and 0 < Fraction(text) <= 1000:
        return Fraction(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a frame rate above 0 and up to 1000, such as 30 or 30000/1001")


def _size(text: str) -> tuple[int, int]:
    if found := re.fullmatch(r"([1-9]\d{0,8})[xX×]([1-9]\d{0,8})", text):
        return int(found[1]), int(found[2])
    raise argparse.ArgumentTypeError(f"'{text}' is not a width and height, such as 1280x720")


def _setting(text: str) -> tuple[str, Typed]:
    address, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(
            f"'{text}' is not ADDRESS=VALUE, such as /Engine.inputs:throttle=0.8, or =1,0,0 for a vector"
        )
    return address.strip(), Typed(value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"lunco {version('lunco')}")
        parser.exit()
