"""Runs a Python scenario, which may stimulate a twin and judge it, but not paint it."""

from __future__ import annotations

import runpy
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from lunco.errors import Diagnostics, InputError, Place, RunError, refusal
from lunco.graph import Port, Role
from lunco.simulation import Simulation, Twin
from lunco.simulation.values import Value
from lunco.verify.verdicts import Status, Verdict


class Scenario:
    """What `def scenario(sim)` is given: the stepping and reading of a `Simulation`, `write`, and `check`."""

    def __init__(self, twin: Twin, sim: Simulation) -> None:
        self.run, self.release = sim.run, sim.release
        self.read, self.read_ports, self.dt = sim.read, sim.read_ports, sim.dt
        self._twin, self._sim = twin, sim
        self.verdicts: list[Verdict] = []
        #: The ticks that it has asked for by their number.
        self.stepped = 0
        #: The slots that it has written.
        self.written: set[int] = set()
        self._readers: dict[int, list[Port]] = defaultdict(list)
        for wire in twin.wiring.connections:
            for source in wire.sources:
                self._readers[source.slot].append(wire.sink)

    @property
    def time(self) -> float:
        return self._sim.time

    @property
    def tick(self) -> int:
        return self._sim.tick

    def step(self, ticks: int = 1) -> None:
        self._sim.step(ticks)
        self.stepped += int(ticks)

    def write(self, address: str, value: Value) -> None:
        port = self._twin.ports[address]
        ends = self._ends(port)
        judged = {requirement.address for requirement in self._twin.requirements}
        shown = [end for end in ends if end.role is Role.SINK or end.address in judged]
        # An unwired relay that also feeds a model is a command, which a lamp may show.
        if shown and (len(shown) == len(ends) or self._twin.wiring.feeding(port)):
            what = "render-side sink" if shown[0].role is Role.SINK else "requirement"
            message = f"a scenario cannot write {address}: that would set the {what} {shown[0].address}"
            raise refusal(message, "Write an input of a model, body or joint, and let the result follow.")
        self._sim.write(address, value)
        self.written.update(port.slots)

    def _ends(self, port: Port) -> list[Port]:
        """The ports other than relays that a value reaches by wires alone."""
        reached = [port]
        for each in reached:  # the graph has no cycle of wires alone
            reached += self._readers[each.slot]
        return [each for each in reached if each.role is not Role.RELAY]

    def check(self, name: str, holds: bool, detail: str = "") -> None:
        """Record a verdict."""
        if isinstance(holds, str) or not isinstance(name, str):
            raise refusal("check takes a name, then a condition", 'Write sim.check("name", value < limit).')
        status = Status.PASS if holds else Status.FAIL
        self.verdicts.append(Verdict("scenario", name, "check", status, str(detail) or f"at t = {self.time:.4g} s"))


def load_scenario(file: Path) -> Callable[[Scenario], None]:
    """A failed `assert` in it is a failed verdict. Any other exception is bad input, at the line that raised it."""
    if not file.is_file():
        raise refusal("no such file", "Give the path of a Python scenario.", Place(str(file)))
    with _placed(file):
        function = runpy.run_path(str(file)).get("scenario")
    if not callable(function):
        raise refusal("defines no scenario", "Write `def scenario(sim):` in it.", Place(str(file)))

    def play(sim: Scenario) -> None:
        with _placed(file):
            try:
                if function(sim) is not None:
                    raise refusal("scenario(sim) returns a value", "Record verdicts with sim.check(name, holds).")
            except AssertionError as error:
                sim.check(str(_place(file, error)), False, f"assertion failed at t = {sim.time:.4g} s: {error}")

    return play


def _place(file: Path, error: BaseException) -> Place:
    lines = [step.lineno for step in traceback.extract_tb(error.__traceback__) if step.filename == str(file)]
    return Place(str(file), error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None)


@contextmanager
def _placed(file: Path) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):
            yield
    except RunError:
        raise
    except InputError as error:
        placed = Diagnostics()
        placed.extend(error.diagnostics, _place(file, error))
        raise InputError(*placed) from None
    except (Exception, SystemExit) as error:
        raise refusal(f"{type(error).__name__}: {error}", "Correct the scenario.", _place(file, error)) from None
