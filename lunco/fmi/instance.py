"""One FMU instance in this process, through FMPy. FMI 2 and FMI 3 look alike from outside."""

from __future__ import annotations

import ctypes
import logging
import os
import shutil
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fmpy import calloc, fmi2, fmi3, free
from fmpy.fmi1 import FMICallException
from fmpy.logging import addLoggerProxy

from lunco.errors import RunError
from lunco.fmi.description import Description, Feedthrough

_PROBE = 1e-9  # of a communication step: what a rollback advances by to make outputs follow inputs
_EVENT_ITERATIONS = 1000
_OK, _WARNING, _DISCARD, _ERROR, _FATAL = range(5)


class Instance:
    """Variables are named by their index in the description."""

    def __init__(self, name: str, folder: Path, description: Description, *, alone: bool = False) -> None:
        """`alone` says that it has the process to itself."""
        self._name, self._description = name, description
        self._messages: deque[str] = deque(maxlen=5)
        self._initializing = False
        self._worst = _OK  # the worst status so far
        self._ending = ""  # why the FMU has asked to stop
        self._copy = Path(tempfile.mkdtemp(prefix="lunco-")) if description.once_per_process and not alone else None
        if self._copy:
            folder = shutil.copytree(folder, self._copy / "fmu")
        slave = fmi2.FMU2Slave if description.version == 2 else fmi3.FMU3Slave
        here = Path.cwd()
        try:
            self.fmu = slave(
                guid=description.token,
                modelIdentifier=description.identifier,
                unzipDirectory=str(folder),
                instanceName=name,
                requireFunctions=False,
            )
        except Exception as error:  # FMPy raises plain Exception
            os.chdir(here)  # and stays in the binary's folder
            raise RunError(f"{name}: {error}") from None

    def said(self, otherwise: str) -> str:
        """The prim and the FMU's last errors."""
        return f"{self._name}: {'; '.join(self._messages) or otherwise}"

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except FMICallException as error:
            self._worst = max(self._worst, error.status)
            raise RunError(self.said(str(error).rstrip("."))) from None

    def _log(self, status: int, category: bytes | None, message: bytes | None) -> None:
        text = (message or b"").decode(errors="replace")
        if status == _WARNING:
            logging.getLogger("lunco").warning("warning: %s: %s", self._name, text)
        elif status:
            self._messages.append(text)
        elif category == b"logEvents" and self._description.feedthrough is Feedthrough.DIRECT:
            self._ending = f"terminate, {text}"  # the one event that lunco's FMUs log

    def _forget(self) -> None:
        self._messages.clear()
        self._worst, self._ending = _OK, ""

    def stopped(self) -> str:
        return self._ending and f"{self._name} ended the run: {self._ending}"

    def start(self, parameters: Sequence[int], values: Sequence[float]) -> None:
        """A fresh instance in Initialization Mode."""
        self._free()
        self._forget()
        try:
            self._instantiate()
        except Exception:  # FMPy raises plain Exception
            raise RunError(self.said("the FMU could not be instantiated")) from None
        with self._calling():
            self._set(parameters, values)
            if self._description.version == 2:
                self.fmu.setupExperiment(startTime=0.0)
            self.fmu.enterInitializationMode()
        self._initializing = True

    def _instantiate(self) -> None:
        if self._description.version == 3:
            self.fmu.instantiate(
                eventModeUsed=self._description.feedthrough is Feedthrough.EVENT_MODE,
                logMessage=lambda _environment, status, category, message: self._log(status, category, message),
            )
            return
        callbacks = fmi2.fmi2CallbackFunctions()
        self._logger = callbacks.logger = fmi2.fmi2CallbackLoggerTYPE(
            lambda _environment, _name, status, category, message: self._log(status, category, message)
        )
        callbacks.allocateMemory = fmi2.fmi2CallbackAllocateMemoryTYPE(calloc)
        callbacks.freeMemory = fmi2.fmi2CallbackFreeMemoryTYPE(free)
        addLoggerProxy(ctypes.byref(callbacks))  # formats the message's printf arguments
        self.fmu.instantiate(callbacks=callbacks)

    def begin(self) -> None:
        with self._calling():
            self.fmu.exitInitializationMode()
            if self._description.feedthrough is Feedthrough.EVENT_MODE:
                self._finish_event()
        self._initializing = False

    def settle(
        self, inputs: Sequence[int], values: Sequence[float], outputs: Sequence[int], time: float, step: float
    ) -> list[float]:
        """The outputs for these inputs at the present time, by calls that the standard allows."""
        how = self._description.feedthrough
        with self._calling():
            if self._initializing:
                self._set(inputs, values)
                early = [number for number in outputs if self._description.variables[number].early]
                known = dict(zip(early, self._get(early), strict=True))
                return [known.get(number, 0.0) for number in outputs]
            if not inputs or self._ending or how is Feedthrough.DIRECT:
                self._set(inputs if how is Feedthrough.DIRECT else (), values)
                return self._get(outputs)
            if how is Feedthrough.EVENT_MODE:
                self.fmu.enterEventMode()
                self._set(inputs, values)
                self._finish_event()
                return self._get(outputs)
            state = self._state("get")()
            self._set(inputs, values)
            self._do_step(time, _PROBE * max(step, 1e-3 * time))
            found = self._get(outputs)
            self._state("set")(state)
            self._state("free")(state)
            self._ending = ""
            return found

    def step(self, inputs: Sequence[int], values: Sequence[float], time: float, step: float) -> bool:
        """Says whether the FMU asks to stop."""
        with self._calling():
            events = self._description.feedthrough is Feedthrough.EVENT_MODE
            if inputs and events and not self._ending:
                self.fmu.enterEventMode()  # discrete inputs change only there
                self._set(inputs, values)
                self._finish_event()
            elif not events:
                self._set(inputs, values)
            if not self._ending and self._do_step(time, step) and events:
                self.fmu.enterEventMode()
                self._finish_event()
        return bool(self._ending)

    def _do_step(self, time: float, step: float) -> bool:
        """Whether an event must be handled."""
        if self._description.version == 3:
            event, terminate, _, reached = self.fmu.doStep(time, step, False)
        else:
            event = terminate = False
            try:
                self.fmu.doStep(time, step, False)
            except FMICallException as error:
                if not (terminate := error.status == _DISCARD and self.fmu.getBooleanStatus(fmi2.fmi2Terminated)):
                    raise
                reached = self.fmu.getRealStatus(fmi2.fmi2LastSuccessfulTime)
        if terminate:
            self._ending = self._ending or f"the FMU asked to stop at t = {reached:.9g} s"
        return bool(event and not terminate)

    def _finish_event(self) -> None:
        for _ in range(_EVENT_ITERATIONS):
            again, terminate, *_ = self.fmu.updateDiscreteStates()
            if terminate:
                self._ending = "the FMU asked to stop"
                return
            if not again:
                self.fmu.enterStepMode()
                return
        raise RunError(self.said("an event does not settle"))

    def _by_type(self, variables: Sequence[int]) -> Iterator[tuple[str, list[int], list[int]]]:
        """For each type, the positions in `variables` that have it, and their value references."""
        known = self._description.variables
        positions = defaultdict(list)
        for position, variable in enumerate(variables):
            positions[known[variable].type].append(position)
        for kind, found in positions.items():
            yield kind, found, [known[variables[position]].reference for position in found]

    def _set(self, variables: Sequence[int], values: Sequence[float]) -> None:
        for kind, positions, references in self._by_type(variables):
            given: list[Any] = [values[position] for position in positions]
            if kind == "Boolean":
                given = [value >= 0.5 for value in given]
            elif "Int" in kind:
                for position, value in zip(positions, given, strict=True):
                    if not (self._fits(kind, value) or self._initializing):
                        name = self._description.variables[variables[position]].name
                        raise RunError(f"{self._name}: the integer input {name} is out of range")
                given = [round(value) if self._fits(kind, value) else 0 for value in given]
            getattr(self.fmu, "set" + kind)(references, given)

    @staticmethod
    def _fits(kind: str, value: float) -> bool:
        bits = int("".join(filter(str.isdigit, kind)) or 32)
        return -0.5 < value < 2**bits - 0.5 if kind.startswith("U") else abs(value) < 2 ** (bits - 1) - 0.5

    def _get(self, variables: Sequence[int]) -> list[float]:
        values = [0.0] * len(variables)
        for kind, positions, references in self._by_type(variables):
            for position, value in zip(positions, getattr(self.fmu, "get" + kind)(references), strict=True):
                values[position] = float(value)
        return values

    def _state(self, verb: str) -> Any:
        return getattr(self.fmu, verb + ("FMUstate" if self._description.version == 2 else "FMUState"))

    def save(self) -> bytes:
        with self._calling():
            state = self._state("get")()
            data = bytes(self._state("serialize")(state))
            self._state("free")(state)
        return data

    def restore(self, data: bytes) -> None:
        with self._calling():
            state = self._state("deSerialize" if self._description.version == 2 else "deserialize")(data)
            self._state("set")(state)
            self._state("free")(state)
        self._initializing = False
        self._forget()

    def _free(self) -> None:
        if self.fmu.component and self._worst < _FATAL:
            getattr(self.fmu, f"fmi{self._description.version}FreeInstance")(self.fmu.component)
            self.fmu.component = None

    def close(self) -> None:
        if self.fmu.component and not self._initializing and self._worst < _ERROR:
            with suppress(FMICallException):  # an FMU that has failed may refuse
                self.fmu.terminate()
        self._free()
        self.fmu.freeLibrary()
        if self._copy:
            shutil.rmtree(self._copy, ignore_errors=True)
