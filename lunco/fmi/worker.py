"""Runs an `Instance` in a process of its own, so that a crash in foreign code is an error here."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lunco.errors import RunError
from lunco.fmi.description import Description
from lunco.fmi.instance import Instance


class Worker:
    """Has the methods of `Instance`, and forwards each call over a pipe."""

    def __init__(self, name: str, folder: Path, description: Description) -> None:
        self._name = name
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from lunco.fmi.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        try:
            self._ask(name, folder, description)
        except BaseException:
            self._stop()
            raise

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: self._ask(method, *arguments)

    def _ask(self, *message: object) -> Any:
        process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError):
            code = process.wait()
            how = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit status {code}"
            raise RunError(f"{self._name}: the FMU crashed its worker process ({how})") from None
        if isinstance(answer, RunError):
            raise answer
        return answer

    def close(self) -> None:
        self._stop()

    def _stop(self) -> None:
        """Closing its input tells the worker to free the instance and leave."""
        with suppress(subprocess.TimeoutExpired, OSError, ValueError):
            self._process.communicate(timeout=5)
        self._process.kill()
        self._process.wait()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the FMU prints is a diagnostic, not an answer
    instance: Instance | None = None
    with suppress(EOFError, BrokenPipeError):
        while True:
            first, *arguments = pickle.load(sys.stdin.buffer)
            try:
                if instance is None:
                    folder, description = arguments
                    instance, answer = Instance(first, folder, description, alone=True), None
                else:
                    answer = getattr(instance, first)(*arguments)
            except RunError as error:
                answer = error
            pickle.dump(answer, answers)
            answers.flush()
    if instance:
        instance.close()
