"""What runs on a Dask worker. Each of its threads hands cases to a process, which may crash or hang in its place."""

from __future__ import annotations

import json
import socket
import threading

from lunco.errors import refusal
from lunco.sweep.process import CaseProcess, Outcome
from lunco.sweep.software import software

SAME = "Install the same lunco and libraries on the scheduler and on every worker."

_lock = threading.Lock()
#: By sweep and thread.
_processes: dict[tuple[str, int], CaseProcess] = {}
_busy: set[CaseProcess] = set()


def versions() -> dict[str, str]:
    return software()


def require_same(worker: str, ours: dict[str, str], theirs: dict[str, str]) -> None:
    if names := [name for name in ours if ours[name] != theirs.get(name)]:
        said = "; ".join(f"{name} is {theirs.get(name, 'missing')} there and {ours[name]} here" for name in names)
        raise refusal(f"the worker {worker} has other software: {said}", SAME)


def run(sweep: str, task: str, pack: bytes, expected: str) -> Outcome:
    """A worker may have joined after the sweep began, so each case checks its software."""
    require_same(f"on {socket.gethostname()}", json.loads(expected), versions())
    with _lock:
        if (key := (sweep, threading.get_ident())) not in _processes:
            _processes[key] = CaseProcess()
        _busy.add(process := _processes[key])
    try:
        return process.run(json.loads(task), pack)
    finally:
        with _lock:
            _busy.discard(process)
            if key not in _processes:
                process.close()


def release(sweep: str) -> None:
    with _lock:
        for process in [_processes.pop(key) for key in list(_processes) if key[0] == sweep]:
            if process in _busy:
                process.interrupt()
            else:
                process.close()
