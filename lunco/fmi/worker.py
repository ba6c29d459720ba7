"""The process in which an isolated FMU lives. It has no file of its own, so it can leave none behind."""

from __future__ import annotations

import mmap
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_PROGRAM = Path(__file__).with_name("host") / "serve.py"


class Worker:
    def __init__(self, library: str, size: int, environment: Mapping[str, str]) -> None:
        """It runs `serve` of the host `library`, and shares `size` bytes of memory."""
        self.socket, far = socket.socketpair()
        in_memory = hasattr(os, "memfd_create")
        with far, open(os.memfd_create("lunco"), "rb+") if in_memory else tempfile.TemporaryFile() as file:  # noqa: PTH123
            file.truncate(size)
            self.memory = mmap.mmap(file.fileno(), size)
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", _PROGRAM, library, *map(str, (file.fileno(), size, far.fileno()))],
                stdin=subprocess.PIPE,
                stdout=2,  # what an FMU prints is a diagnostic, not a result
                pass_fds=(file.fileno(), far.fileno()),
                env={**os.environ, **environment} if environment else None,
                start_new_session=True,
            )

    def stop(self, patience: float) -> str:
        """After `patience` seconds, kill it and all that it has started. Says how it ended, if it did by itself."""
        process, ending = self._process, ""
        if process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(patience)
        if (code := process.returncode) is not None:
            names = {-each.value: each.name for each in signal.Signals}
            ending = f"crashed with signal {names.get(code, -code)}" if code < 0 else f"called exit({code})"
        if process.stdin and not process.stdin.closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.stdin.close()
            process.wait()
        return ending

    def close(self, patience: float) -> None:
        self.stop(patience)
        self.socket.close()
        self.memory.close()
