"""The program of one run. It takes its job from stdin and tells on stdout, and leaves at once when stdin closes."""

from __future__ import annotations

import itertools
import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from lunco.cores import default_threads
from lunco.determinism.messages import Begun, End, Job, Tick, Way
from lunco.errors import InputError, RunError
from lunco.fmi import Program
from lunco.graph import Engine
from lunco.graph.tape import kernel
from lunco.native import NoCompilerError
from lunco.simulation import Simulation, Twin, assemble

_PICTURE = (96, 54)


def _is_lack(error: InputError) -> bool:
    gpu = sys.modules.get("lunco.gpu")
    return isinstance(error, NoCompilerError) or bool(gpu and isinstance(error, gpu.NoAdapterError))


class _Run:
    def __init__(self, job: Job, way: Way, tell: Callable[[object], None]) -> None:
        self._job, self._way, self._tell = job, way, tell
        self._told = -1  # the last tick

    def go(self) -> End:
        try:
            options = dict(self._job.options)
            options["threads"] = (options.get("threads") or max(2, default_threads())) if self._way.threaded else 1
            twin, runner, missing = assemble(self._job.stage, **options), self._way.runner, []
            twin.stage.diagnostics.raise_errors()
            try:
                _ = runner == "c" and kernel()
            except NoCompilerError as error:
                runner = "python"
                missing.append(f"the C kernel: {error.diagnostics[0].message}")
            with closing(twin.start(runner)) as engine:
                return self._run(twin, engine, runner, missing)
        except InputError as error:
            if _is_lack(error):
                return End("unable", error.diagnostics[0].message)
            return End("refused", diagnostics=error.diagnostics)
        except RunError as error:
            return End("fault", str(error))

    def _run(self, twin: Twin, engine: Engine, runner: str, missing: list[str]) -> End:
        sim, way, renders = Simulation(twin, engine), self._way, self._way.renders
        slots = engine.settled()
        try:
            _ = renders and twin.renderer
        except InputError as error:
            if not _is_lack(error):
                raise
            renders = False
            missing.append(f"rendering: {error.diagnostics[0].message}")
        fmus = {each.name: each.unhashed for each in twin.participants if isinstance(each, Program)}
        self._tell(Begun(runner, renders, tuple(missing), fmus))
        texts = [slot for port in twin.ports if port.spec.content != "number" for slot in port.slots]

        def tell(row: NDArray[np.float64], digests: dict[tuple[str, str], bytes] | None = None) -> None:
            self._tell(Tick(row.tobytes(), digests, {each: twin.ports.texts[each] for each in row[texts].tolist()}))
            self._told += 1

        def observer(ticks: NDArray[np.int64], rows: NDArray[np.float64]) -> None:
            for row in rows[ticks > self._told]:
                tell(row)

        try:
            with engine.observe(range(len(slots)), observer):
                for batch in itertools.cycle(way.batches):
                    tell(slots, engine.digests())
                    if sim.stopped or sim.tick == self._job.ticks:
                        break
                    narrow = self._job.ticks if way.narrow_from is None else way.narrow_from
                    if renders and sim.tick <= narrow:
                        sim.render(_PICTURE)
                    sim.step(1 if sim.tick >= narrow else min(batch, self._job.ticks - sim.tick))
        except RunError:
            if self._told < sim.tick:
                self._tell(Tick(None))
            raise
        return End("stopped", sim.stopped) if sim.stopped else End("done")


def _leave_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    job, way = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    if job.verbose:
        logging.getLogger("lunco").setLevel(logging.DEBUG)
        logging.getLogger("lunco").addHandler(logging.StreamHandler())
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # what an FMU prints is no message

        def tell(message: object) -> None:
            pickle.dump(message, parent)
            parent.flush()

        tell(_Run(job, way, tell).go())


if __name__ == "__main__":
    main()
