"""`lunco doctor`. Each trial has a process of its own, since a broken driver or library may crash or hang."""

from __future__ import annotations

import json
import os
import platform
import subprocess
import sys
import tempfile
import textwrap
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from lunco.cli.main import FAILED, GOOD, UNVERIFIED
from lunco.cli.trials import ANSWER, TRIALS, Finding, Trial

_PATIENCE = 180  # seconds; zig builds its own runtime library when it is first used


def doctor(_: Namespace) -> int:
    print(f"lunco in {Path(__file__).parents[1]}, on Python {platform.python_version()}, {platform.platform()}\n")
    lacking = []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for (name, trial), found in zip(TRIALS.items(), pool.map(_run, TRIALS, TRIALS.values()), strict=True):
            word = "ok" if found.works else "warning" if trial.status == GOOD else "FAILED"
            lines = [found.text]
            if not found.works:
                lacking.append(trial.status)
                lines += [f"Needed for {trial.purpose}.", found.remedy or trial.remedy]
            print(f"{word:7} {name:13}", textwrap.indent("\n".join(lines), " " * 22).lstrip(), flush=True)
    if FAILED in lacking:
        print("\nlunco cannot run.")
        return FAILED
    if UNVERIFIED in lacking:
        print("\nlunco can run models and bodies on the CPU, but cannot draw.")
        return UNVERIFIED
    print("\nlunco can run.")
    return GOOD


def _run(name: str, trial: Trial) -> Finding:
    try:
        with tempfile.TemporaryDirectory(prefix="lunco-doctor-", ignore_cleanup_errors=True) as scratch:
            done = subprocess.run(
                [sys.executable, "-P", "-m", trial.run.__module__, name, scratch],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE,
                check=False,
            )
            with suppress(OSError, ValueError):
                if not done.returncode:
                    return Finding(*json.loads(Path(scratch, ANSWER).read_bytes()))
    except subprocess.TimeoutExpired:
        return Finding(False, f"it gave no answer in {_PATIENCE:g} s")
    except OSError as error:
        return Finding(False, f"it cannot be tried: {error}", "Set TMPDIR to a folder that you can write to.")
    said = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
    return Finding(False, ": ".join([f"it crashed with status {done.returncode}", *said]))
