"""The process in which cases run. It reads a task from each line of stdin, and answers with a line."""

from __future__ import annotations

import json
import os
import queue
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

#: Seconds without a task after which it ends, so that a cluster keeps none of a sweep that is over.
_PATIENCE = 120


def serve(folder: str) -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a model prints is a diagnostic
    tasks, busy = queue.SimpleQueue[bytes](), threading.Event()

    def listen() -> None:
        for line in requests:
            busy.set()
            tasks.put(line)
        shutil.rmtree(folder, ignore_errors=True)
        if busy.is_set():  # the sweep was killed, and the case may never end
            os.kill(os.getpid(), signal.SIGTERM)
        tasks.put(b"")

    from lunco.sweep.case import run_case

    threading.Thread(target=listen, daemon=True).start()
    with suppress(queue.Empty, BrokenPipeError):
        answers.write(b"\n")
        while (line := tasks.get(timeout=_PATIENCE)).endswith(b"\n"):
            outcome = run_case(json.loads(line), Path(folder))
            sys.stdout.flush()
            busy.clear()
            answers.write(json.dumps(outcome).encode() + b"\n")
    shutil.rmtree(folder, ignore_errors=True)
