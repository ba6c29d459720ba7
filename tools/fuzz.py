"""Fuzzes lunco's parsers under a cap on time and memory: `python tools/fuzz.py [TARGET...] --seconds 60`."""

import argparse
import contextlib
import itertools
import logging
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.files.mutants import TARGETS, is_read, mutate

SECONDS_EACH, BYTES, REPEATS = 2, 2 << 30, 10_000


class Slow(BaseException):
    """No parser catches it."""


def _stop(*_):
    raise Slow


def fuzz(target, first, seconds):
    """Prints the first seed that fails at each line of code. Gives the number of such lines."""
    failures, read, end = set(), 0, time.process_time() + seconds
    for seed in itertools.count(first):
        text = mutate(TARGETS[target][0], seed, REPEATS)
        try:
            signal.setitimer(signal.ITIMER_PROF, SECONDS_EACH)
            read += is_read(target, text)
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, Slow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((each for each in reversed(frames) if "/lunco/" in each.filename), frames[-1])
            if (where := f"{frame.filename}:{frame.lineno}") not in failures:
                print(f"{target} seed {seed}: {where}: {error!r:.200}", flush=True)
            failures.add(where)
        if time.process_time() > end:
            break
    print(f"{target}: {seed - first + 1} inputs, {read} read, {len(failures)} faults", flush=True)
    return len(failures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="of processor time for each target")
    parser.add_argument("--seed", type=int, default=0, help="the first")
    arguments = parser.parse_args()
    logging.disable()
    signal.signal(signal.SIGPROF, _stop)
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(any([fuzz(each, arguments.seed, arguments.seconds) for each in arguments.targets or TARGETS]))  # noqa: C419
