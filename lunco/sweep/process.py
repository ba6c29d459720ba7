"""Runs cases in processes of their own, so that a crash or a hang costs one row."""

from __future__ import annotations

import hashlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from lunco.errors import RunError

#: What `case.run_case` takes, and what it gives. Both travel as JSON.
Task = dict[str, Any]
Outcome = dict[str, Any]

_PROGRAM = "import sys; sys.path[:] = sys.argv[2:]; from lunco.sweep.serve import serve; serve(sys.argv[1])"


class CaseProcess:
    """Runs one case at a time, and is started again when it has ended."""

    def __init__(self) -> None:
        self._lock, self._closed = threading.Lock(), False
        self._start()

    def _start(self) -> None:
        with self._lock:
            if self._closed:
                raise RunError("the sweep has been stopped")
            self._ready, self._folder = False, Path(tempfile.mkdtemp(prefix="lunco-sweep-"))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, self._folder, *map(os.path.abspath, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the sweep, and must not look like a crash
            )

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            elif self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)

    def _reap(self) -> str:
        """Says how it ended. It gets a moment to do so by itself."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._kill()
        with suppress(OSError), self._process:
            pass
        shutil.rmtree(self._folder, ignore_errors=True)
        code, names = self._process.wait(), {-each.value: each.name for each in signal.Signals}
        return f"was ended by {names.get(code, -code)}" if code < 0 else f"exited with {code}"

    def _await_start(self) -> None:
        for _ in range(3):
            assert self._process.stdout
            if self._process.poll() is None and (self._ready or self._process.stdout.readline()):
                self._ready = True
                return
            ending = self._reap()
            self._start()
        raise RunError(f"a process for the cases cannot start: it {ending}")

    def run(self, task: Task, pack: bytes = b"") -> Outcome:
        """A process may be killed for reasons of others. So it is the case's crash only if a fresh one ends too.

        A `pack` stands in for the task's stage.
        """
        for _ in range(2):
            self._await_start()
            if pack:
                file = self._folder / f"{hashlib.sha256(pack).hexdigest()[:32]}.lunco"
                if not file.exists():
                    file.write_bytes(pack)
                task = {**task, "stage": str(file), "own_pack": True}
            line, late = self._ask(task)
            if line.endswith(b"\n") and not late:
                outcome: Outcome = json.loads(line)
                return outcome
            ending = self._reap()
            self._start()
            if late:
                return {"verdict": "TIMEOUT", "detail": f"it had not ended after {task['timeout']:g} s"}
        return {"verdict": "CRASH", "detail": f"its process {ending}"}

    def _ask(self, task: Task) -> tuple[bytes, bool]:
        process, late = self._process, threading.Event()
        assert process.stdin and process.stdout

        def give_up() -> None:
            late.set()
            self._kill()

        timer = threading.Timer(min(task["timeout"], threading.TIMEOUT_MAX), give_up)
        timer.daemon = True
        timer.start()
        try:
            with suppress(OSError):
                process.stdin.write(json.dumps(task).encode() + b"\n")
                process.stdin.flush()
            line = process.stdout.readline()
        finally:
            timer.cancel()
            timer.join()
        return line, late.is_set()

    def interrupt(self) -> None:
        """From any thread: `run` then raises."""
        with self._lock:
            self._closed = True
            self._kill()

    def close(self) -> None:
        """Once nothing runs."""
        with suppress(OSError):
            if self._ready and self._process.stdin:
                self._process.stdin.close()
            else:
                self._kill()
        self._reap()


class LocalPool:
    """Its processes start at once, and import what they need while the sweep is being checked."""

    def __init__(self, jobs: int) -> None:
        self._all = [CaseProcess() for _ in range(jobs)]
        self._idle = queue.SimpleQueue[CaseProcess]()
        for process in self._all:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(jobs)
        self._running: dict[Future[Outcome], int] = {}

    def _run(self, task: Task) -> Outcome:
        process = self._idle.get()
        try:
            return process.run(task)
        finally:
            self._idle.put(process)

    def run(self, tasks: Iterable[tuple[int, Task]]) -> Iterator[tuple[int, Outcome]]:
        """Each case's number and outcome, as they end."""
        for number, task in tasks:
            self._running[self._threads.submit(self._run, task)] = number
            yield from self._collect(2 * len(self._all))
        yield from self._collect(0)

    def _collect(self, leave: int) -> Iterator[tuple[int, Outcome]]:
        while len(self._running) > leave:
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                yield self._running.pop(future), future.result()

    def close(self) -> None:
        for process in self._all if self._running else ():
            process.interrupt()
        self._threads.shutdown(cancel_futures=True)
        with ThreadPoolExecutor(len(self._all)) as closing:
            list(closing.map(CaseProcess.close, self._all))
