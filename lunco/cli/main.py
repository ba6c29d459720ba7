"""Parses the command line and turns errors into exit statuses. Nothing heavy is imported for `--help`."""

from __future__ import annotations

import argparse
import gc
import importlib
import logging
import math
import os
import re
import sys
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from lunco.errors import InputError, Place, RunError, refusal
from lunco.garbage import uncollected
from lunco.signals import Terminated
from lunco.text import Typed

GOOD, FAILED, BAD_INPUT, UNVERIFIED, INTERRUPTED, TERMINATED = 0, 1, 2, 3, 130, 143


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    arguments.typed = ["lunco", *(sys.argv[1:] if argv is None else argv)]
    if getattr(arguments, "verbose", False):
        logging.getLogger("lunco").setLevel(logging.DEBUG)
        logging.getLogger("lunco").addHandler(logging.StreamHandler())
    try:
        with uncollected():
            module = importlib.import_module(f"lunco.cli.{arguments.module}")
            if argv is None:  # the process is ours, and its modules last as long as it does
                gc.freeze()
        status: int = getattr(module, arguments.command)(arguments)
        sys.stdout.flush()
        return status
    except InputError as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    except RunError as error:
        print(f"error: {error}", file=sys.stderr)
        return FAILED
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return GOOD
    except OSError as error:
        print(
            f"error: {error.filename or 'output'}: {error.strerror}\n    Check the path and the disk.", file=sys.stderr
        )
        return BAD_INPUT
    except KeyboardInterrupt as error:
        print("interrupted", file=sys.stderr)
        return TERMINATED if isinstance(error, Terminated) else INTERRUPTED


def output_file(path: Path, suffix: str) -> Path:
    if path.suffix.lower() != suffix:
        raise refusal(f"only {suffix} can be written", f"Name a {suffix} file.", Place(str(path)))
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lunco",
        description="Run a USD stage as a co-simulation.",
        epilog="Exit status: 0 good; 1 a failed verdict or a fault during the run; 2 bad input; 3 unverified.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, module: str = "commands") -> argparse.ArgumentParser:
        return with_stage(plain(name, summary, module))

    def with_stage(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        kinds = "a USD file, a twin's folder, a .lunco pack or an example's name"
        sub.add_argument("stage", type=Path, metavar="STAGE", help=kinds)
        add = sub.add_argument_group("stage options").add_argument
        add("--set", type=_setting, action="append", default=[], metavar="ADDRESS=VALUE", help="hold an input")
        add("--inputs", type=Path, action="append", default=[], metavar="FILE", help="a CSV table of inputs over time")
        add("--dt", type=_seconds, metavar="S", help="the tick (default: the stage's rate, else 1/60)")
        add("--layer", type=Path, action="append", default=[], metavar="FILE", help="an override layer")
        choices = "'/Prim{set=choice}' or set=choice; verify runs every one with 'set=*'"
        add("--variant", action="append", default=[], metavar="CHOICE", help=choices)
        add("--library", type=Path, action="append", default=[], metavar="DIR", help="for asset paths and Modelica")
        add("--trust-fmus", action="store_true", help="load .fmu files, and a pack's binaries, in this process")
        add("--verbose", action="store_true", help="show all of the FMUs' logging, and each thing that is not run")
        add("--runner", choices=("auto", "c", "python"), default="auto", help="what runs the tape")
        return sub

    def plain(name: str, summary: str, module: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(module=module)
        return sub

    plain("doctor", "try the GPU, the compilers and the cache, and say how to mend them", "doctor")
    plain("examples", "list the shipped stages, which run by name", "examples")
    add = plain("new", "make a small twin to start from; no file is overwritten", "examples").add_argument
    add("folder", type=Path, metavar="DIR")
    add("--from", dest="example", default="starter/hotplate", metavar="EXAMPLE", help="copy this example")

    until = "seconds to run (default: the stage's time range)"
    add = command("check", "report every problem of a stage, without running it").add_argument
    add("--strict", action="store_true", help="exit with 2 on warnings too")

    add = command("ports", "list ports with their values, units and sources").add_argument
    add("prim", nargs="?", metavar="PRIM", help="a prim's path, or a glob such as '/Lander/*' (default: all)")
    add("--at", type=_seconds, default=0.0, metavar="S", help="run this long first")
    add("--json", action="store_true", help="print JSON")

    add = command("why", "trace a port's value back to the solver that made it", "explain").add_argument
    add("port", metavar="PORT", help="an address, such as /Lander/LegPX_Strut.inputs:load_frac")
    add("--at", type=_seconds, default=0.0, metavar="S", help="run this long first")
    add("--json", action="store_true", help="print JSON")

    add = command("graph", "draw the port graph", "explain").add_argument
    add("prim", nargs="?", metavar="PRIM", help="only wires at or below this prim (default: all)")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a .svg or .dot file")

    add = command("run", "run without pictures, and record ports and events").add_argument
    add("--until", type=_seconds, metavar="S", help=until)
    add("--record", action="append", default=[], metavar="GLOB", help="ports (default: outputs and wired inputs)")
    add("-o", "--output", type=Path, metavar="FILE", help=".csv, .parquet, or a bake: .usdc (default: stdout)")
    add("--fps", type=_frame_rate, metavar="N", help="a bake's frames per second (default: every tick)")
    add("--profile", action="store_true", help="say on stderr where a tick's time goes")

    summary = "make a whole file of a recording whose run was killed"
    sub = commands.add_parser("recover", help=summary, description=summary)
    sub.set_defaults(module="record")
    sub.add_argument("file", type=Path, metavar="FILE", help="the .csv or .parquet file that the run was given")

    add = command("render", "draw a picture, or a video").add_argument
    add("--at", type=_seconds, default=0.0, metavar="S", help="run this long first")
    add("--until", type=_seconds, metavar="S", help="when a video ends (default: with the stage's time range)")
    add("--fps", type=_frame_rate, metavar="N", help="a video's frames per second (default: 30)")
    add("--camera", metavar="PRIM", help="default: the first Camera by path, else an automatic view")
    add("--size", type=_size, default=(1280, 720), metavar="WxH", help="default: 1280x720")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="a .png file, or a video: .mp4 or .webp")

    add = command("view", "watch, inspect and edit the running twin; saved files are reloaded", "view").add_argument
    add("--web", action="store_true", help="serve the viewer to a browser, on this machine's loopback only")
    add("--port", type=int, default=0, metavar="N", help="for --web (default: any free port)")

    add = command("verify", "judge requirements and driven visuals, and write a report").add_argument
    add("--scenario", type=Path, metavar="FILE", help="Python with `def scenario(sim):`, for stimulus and checks")
    add("--until", type=_seconds, metavar="S", help=until)
    add("--convergence", action="store_true", help="run again at half the step, to estimate each margin's error")
    add("-o", "--output", type=Path, metavar="DIR", help="for the evidence (default: evidence/STAGE)")
    add("--json", action="store_true", help="print JSON")

    add = command("determinism", "repeat the run in several ways, and compare tick by tick", "determinism").add_argument
    add("--until", type=_seconds, metavar="S", help=until)
    add("--json", action="store_true", help="print JSON")

    add = command("pack", "write the twin as one file that runs elsewhere", "pack").add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE.lunco")

    summary = "run a stage over grids and random samples, and tabulate the verdicts"
    sub = commands.add_parser("sweep", help=summary, description=summary)
    sub.set_defaults(module="sweep")
    add, where, what = sub.add_argument, sub.add_mutually_exclusive_group(), sub.add_mutually_exclusive_group()
    add("file", type=Path, metavar="FILE.toml", help="names the stage, what to vary and what to measure")
    add("-o", "--output", type=Path, metavar="DIR", help="for the results (default: evidence/FILE)")
    where.add_argument("-j", "--jobs", type=int, metavar="N", help="local processes (default: one for each core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, such as tcp://HOST:8786")
    what.add_argument("--restart", action="store_true", help="drop the folder's results, in place of resuming")
    what.add_argument("--case", type=int, metavar="N", help="run one case again, and print a command that opens it")
    add("--trust-fmus", action="store_true", help="load .fmu files in the cases' own processes")
    add("--json", action="store_true", help="print the summary as JSON")

    fmu = commands.add_parser("fmu", help="work with FMUs").add_subparsers(required=True, metavar="ACTION")
    summary = "compile a Modelica model to a standalone FMI 3 FMU"
    build = fmu.add_parser("build", help=summary, description=summary)
    build.set_defaults(module="fmu", command="fmu_build")
    add = build.add_argument
    add("file", type=Path, metavar="FILE.mo")
    add("--model", metavar="CLASS", help="default: the model that is named as the file is, else the first")
    add("--library", type=Path, action="append", default=[], metavar="DIR", help="a folder of Modelica packages")
    add(
        "--platform",
        action="append",
        default=[],
        help="also build for linux, windows or darwin, or aarch64-darwin and so on",
    )
    add("-o", "--output", type=Path, required=True, metavar="FILE.fmu")

    ssp = commands.add_parser("ssp", help="work with SSP systems").add_subparsers(required=True, metavar="ACTION")
    summary = "turn an SSP system into a stage"
    sub = ssp.add_parser("import", help=summary, description=summary)
    sub.set_defaults(module="ssp", command="ssp_import")
    sub.add_argument("file", type=Path, metavar="FILE", help="an .ssp or .ssd file")
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.usda")
    summary = "write a stage's programs and the wires between them as an SSP system"
    sub = with_stage(ssp.add_parser("export", help=summary, description=summary))
    sub.set_defaults(module="ssp", command="ssp_export")
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.ssp")
    return parser
