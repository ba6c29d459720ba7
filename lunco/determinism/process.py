"""A run in a process of its own. It waits whenever its pipe is full, so nothing piles up."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress

from lunco.determinism.messages import Begun, End, Job, Tick, Way

_LAST_BYTES, _LAST_LINES = 4096, 5


class Process:
    def __init__(self, job: Job, way: Way, stack: ExitStack) -> None:
        """It is killed when `stack` unwinds. Its FMUs' workers leave with it."""
        self.way = way
        self._said = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "lunco.determinism.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if job.verbose else self._said,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **way.environment},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        stack.callback(self._kill)
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(pickle.dumps((job, way)))
            process.stdin.flush()

    def next(self) -> Begun | Tick | End:
        assert self._process.stdout
        try:
            message: Begun | Tick | End = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return End("crash", self._last_words())
        return message

    def _last_words(self) -> str:
        code, names = self._process.wait(), {-each.value: each.name for each in signal.Signals}
        how = f"crashed with signal {names.get(code, -code)}" if code < 0 else f"exited with status {code}"
        self._said.seek(max(0, self._said.seek(0, os.SEEK_END) - _LAST_BYTES))
        return "\n".join([how, *self._said.read().decode(errors="replace").splitlines()[-_LAST_LINES:]])

    def _kill(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:  # closes the pipes, and waits
            pass
