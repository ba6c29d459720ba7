"""Runs cases on a Dask cluster. Each gets a pack, so its workers need neither the files nor a compiler."""

from __future__ import annotations

import json
import logging
import sys
import tempfile
import uuid
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lunco.errors import InputError, Place, RunError, refusal
from lunco.fmi import Program
from lunco.simulation.packs.writing import write_pack
from lunco.sweep import remote
from lunco.sweep.case import refused
from lunco.sweep.plan import assemble_task
from lunco.sweep.process import Outcome, Task
from lunco.sweep.software import software


class _RefusedCaseError(InputError):
    """Its models do not compile with its values, so there is no pack to send."""


class Cluster:
    def __init__(self, address: str) -> None:
        self._place = Place(subject=f"--scheduler {address}")
        try:
            import distributed
        except ImportError:
            raise refusal("Dask is not installed", "Install it: pip install 'lunco[cluster]'.", self._place) from None
        self._dask, self._name = distributed, uuid.uuid4().hex
        #: By a case's layers and variants, the addresses whose values are compiled into its models.
        self._compiled: dict[str, set[str]] = {}
        self._packs: dict[str, Any] = {}
        #: The packs whose models would all run in lunco's own process here, and so may on a worker.
        self._trusted: set[str] = set()
        self._running: dict[Any, tuple[int, Task]] = {}
        #: Cases that were on a worker whenever one was lost. Dask cannot tell which of them was the cause.
        self._suspects: list[tuple[int, Task]] = []
        remedy = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        if not address.strip():  # Dask would start a cluster of its own
            raise refusal("the address is empty", remedy, self._place)
        for name in ("distributed", "distributed.client"):  # they log tracebacks for what is reported below
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(address, timeout=10)
        except (OSError, ValueError, ImportError) as error:
            raise refusal(f"cannot be reached: {error}", remedy, self._place) from None

    def _check_workers(self) -> None:
        found = self._client.run(remote.versions, on_error="return")
        if not found:
            print("note: the cluster has no worker yet, so the sweep waits for one", file=sys.stderr)
        for worker, theirs in sorted(found.items()):
            if isinstance(theirs, BaseException):
                raise refusal(f"the worker {worker} cannot run lunco: {theirs}", remote.SAME, self._place)
            remote.require_same(worker, software(), theirs)

    def _compiled_in(self, task: Task) -> set[str]:
        return self._compiled.setdefault(json.dumps([task["layers"], task["variants"]]), set())

    def _key(self, task: Task) -> str:
        values = {address: task["values"][address] for address in sorted(self._compiled_in(task))}
        return json.dumps([task["layers"], task["variants"], values])

    def _pack(self, task: Task) -> Any:
        """There is one for each choice of layers, variants and values that are compiled in."""
        if (known := self._packs.get(self._key(task))) and known.status != "error":  # lost with too many workers
            return known
        twin = assemble_task(task)
        if errors := [found for found in twin.stage.diagnostics if found.severity == "error"]:
            raise _RefusedCaseError(*errors)
        self._compiled_in(task).update(address for address in task["values"] if twin.ports[address].spec.computed)
        if not any(each.hosting.isolated for each in twin.participants if isinstance(each, Program)):
            self._trusted.add(self._key(task))
        with tempfile.TemporaryDirectory() as folder:
            write_pack(twin, file := Path(folder, "twin.lunco"))
            # The scheduler keeps a task's arguments, whereas data that is scattered is lost with its worker.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a large graph
                future = self._client.submit(bytes, file.read_bytes(), key=f"lunco-pack-{uuid.uuid4().hex}")
        self._packs[self._key(task)] = future
        return future

    def _submit(self, number: int, task: Task) -> Any:
        pack, trusted = self._pack(task), task["trust_fmus"] or self._key(task) in self._trusted
        packed = json.dumps({**task, "layers": [], "variants": [], "libraries": [], "trust_fmus": trusted})
        key = f"lunco-case-{number}-{uuid.uuid4().hex}"
        return self._client.submit(remote.run, self._name, packed, pack, json.dumps(software()), key=key)

    def run(self, tasks: Iterable[tuple[int, Task]]) -> Iterator[tuple[int, Outcome]]:
        """Each case's number and outcome, as they end."""
        with self._reporting_loss():
            self._check_workers()
            for number, task in tasks:
                try:
                    self._running[self._submit(number, task)] = number, task
                except _RefusedCaseError as error:
                    yield number, refused(error)
                yield from self._collect(2 * sum(self._client.nthreads().values()))
            yield from self._collect(0)
            for number, task in self._suspects:
                yield number, self._run_alone(number, task)

    def _run_alone(self, number: int, task: Task) -> Outcome:
        while True:
            try:
                outcome: Outcome = (future := self._submit(number, task)).result()
                return outcome
            except self._dask.KilledWorker as error:
                if error.task == future.key:
                    return {"verdict": "CRASH", "detail": "it ended each worker that ran it"}

    def _collect(self, leave: int) -> Iterator[tuple[int, Outcome]]:
        while len(self._running) > leave:
            for future in self._dask.wait(list(self._running), return_when="FIRST_COMPLETED").done:
                number, task = self._running.pop(future)
                try:
                    yield number, future.result()
                except self._dask.KilledWorker:
                    self._suspects.append((number, task))

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise refusal(f"a worker cannot run lunco: {error}", remote.SAME, self._place) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(
                error, CancelledError | self._dask.comm.CommClosedError
            ):
                raise
            raise RunError(f"{self._place}: the scheduler was lost. Run the sweep again to resume it.") from None

    def close(self) -> None:
        with suppress(OSError, RuntimeError):
            if self._client.status == "running":
                self._client.cancel(list(self._running))
                self._client.run(remote.release, self._name, on_error="ignore")
            self._client.close(timeout=2)
