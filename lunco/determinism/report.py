"""The result of a comparison, as text and as JSON."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict, dataclass, field
from typing import Literal

from lunco.text import counted

Result = Literal["same", "differs", "fault", "crash", "unverified"]


@dataclass(frozen=True)
class Difference:
    #: The first tick at which it was seen, and the first at which it may have begun.
    tick: int
    earliest: int
    runs: tuple[str, str]
    #: Empty if the runs differ in how they end.
    participant: str
    #: The pieces of that participant's hidden state that differ.
    state: tuple[str, ...] = ()
    port: str | None = None
    #: In each run: the port's value with all its digits, or else how the run goes on.
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Incident:
    """A fault or a model's wish to stop in all runs, or the crash of one."""

    #: The last tick that was reached. None if it came before the run began.
    tick: int | None
    message: str
    run: str | None = None


@dataclass
class Report:
    stage: str
    dt: float
    #: How each run was made, by its name.
    runs: dict[str, str] = field(default_factory=dict)
    #: The last tick up to which no difference was seen, and the hash of the whole state there.
    ticks: int | None = None
    hash: str | None = None
    #: For each FMU: why only its variables are hashed, or nothing.
    fmus: dict[str, str] = field(default_factory=dict)
    not_compared: list[str] = field(default_factory=list)
    difference: Difference | None = None
    fault: Incident | None = None
    crash: Incident | None = None
    stopped: Incident | None = None

    @property
    def result(self) -> Result:
        if self.difference or self.crash or self.fault:
            return "differs" if self.difference else "crash" if self.crash else "fault"
        return "unverified" if self.not_compared else "same"

    def as_json(self) -> str:
        fmus = {name: {"hashed": "variables" if why else "state", "why": why} for name, why in self.fmus.items()}
        return json.dumps({"result": self.result, **asdict(self), "fmus": fmus}, indent=2)

    def as_text(self) -> str:
        lines = [f"{name:9}  {how}" for name, how in self.runs.items()]
        whole = [name for name, why in self.fmus.items() if not why]
        lines += [f"FMUs hashed with their serialised state: {', '.join(whole)}"] if whole else []
        lines += (f"{name} is hashed by its variables only: {why}" for name, why in self.fmus.items() if why)
        lines += (f"not compared: {what}" for what in self.not_compared)
        lines += [f"note: {self.stopped.message}"] if self.stopped else []
        head, *rest = self._verdict()
        return "\n".join([*lines, f"{self.result.upper()}  {head}", *(textwrap.indent(x, "    ") for x in rest)])

    def _when(self, tick: int | None) -> str:
        return "the start" if tick is None else f"tick {tick} (t = {tick * self.dt:.6g} s)"

    def _verdict(self) -> list[str]:
        if found := self.difference:
            return self._difference(found)
        if self.crash:
            when = "before it began" if self.crash.tick is None else f"after {self._when(self.crash.tick)}"
            how, *said = self.crash.message.splitlines()
            return [f"the run '{self.crash.run}' {how} {when}", *said]
        if self.fault:
            return ["all runs agree until they stop with a fault at the same tick", self.fault.message]
        if self.ticks is None:
            return ["the stage cannot run on this machine"]
        return [f"{counted(len(self.runs), 'run')} agree up to {self._when(self.ticks)}, with the hash {self.hash}"]

    def _difference(self, found: Difference) -> list[str]:
        lines = [f"first at {self._when(found.tick)}, in {found.participant or 'how the runs end'}"]
        if found.port:
            lines.append(found.port)
        elif found.participant:
            lines.append(f"no port shows it yet; the runs are '{found.runs[0]}' and '{found.runs[1]}'")
        lines += (f"  {run:9}  {value}" for run, value in zip(found.runs, found.values, strict=False))
        if found.state:
            lines.append(f"hidden state that differs: {', '.join(found.state)}")
        if found.earliest < found.tick:
            lines.append(
                f"It may have begun in hidden state from tick {found.earliest} on. Single steps did not show it."
            )
        if not found.port and found.state == ("serialised state",):
            lines.append("If that holds addresses or padding, author `bool lunco:program:hashState = 0`.")
        return lines
