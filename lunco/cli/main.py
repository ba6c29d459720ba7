"""Runs a command, and turns its errors into exit statuses. Nothing heavy is imported for `--help`."""

from __future__ import annotations

import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from lunco.cli.arguments import make_parser
from lunco.errors import InputError, Place, RunError, refusal
from lunco.garbage import uncollected
from lunco.signals import Terminated

GOOD, FAILED, BAD_INPUT, UNVERIFIED, INTERRUPTED, TERMINATED = 0, 1, 2, 3, 130, 143


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help(sys.stderr)
        return BAD_INPUT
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
    finally:
        if argv is None:  # or Python would collect all that the command has made, just before it exits
            gc.freeze()


def output_file(path: Path, suffix: str) -> Path:
    if path.suffix.lower() != suffix:
        raise refusal(f"only {suffix} can be written", f"Name a {suffix} file.", Place(str(path)))
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
