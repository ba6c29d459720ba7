"""Checks a sweep against its stage before any case runs, and says what each case is to do."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lunco.errors import Diagnostic, Diagnostics, InputError, Place, refusal
from lunco.fmi import Program
from lunco.fmi.mailbox import host_library
from lunco.simulation import Twin, assemble
from lunco.simulation.provenance.manifest import manifest
from lunco.simulation.values import checked_write
from lunco.sweep.attributes import Attribute, find_attribute, override_layer, refuse_overridden, split_index
from lunco.sweep.draws import Choice, Grid, Uniform, Value
from lunco.sweep.journal import Columns
from lunco.sweep.process import Task
from lunco.sweep.software import software
from lunco.sweep.spec import NO_LAYER, Metric, Parameter, Sweep
from lunco.toml import Entry

#: A case's override layers and variant choices.
_Key = tuple[tuple[str, ...], tuple[str, ...]]


@dataclass
class _Setup:
    """The stage with one choice of layers and variants."""

    manifest: dict[str, Any]
    attributes: dict[str, Attribute] = field(default_factory=dict)
    metrics: dict[str, tuple[str, str, int, float]] = field(default_factory=dict)


def _is_port(parameter: Parameter) -> bool:
    return parameter.kind == "address" and parameter.target.partition(".")[2].startswith(("inputs:", "outputs:"))


def _telling_values(parameter: Parameter, cases: dict[int, dict[str, Value]]) -> list[tuple[int, Value]]:
    """All that are listed, drawn or not; of a distribution, the least and the most, with their cases."""
    if isinstance(parameter.spread, Grid | Choice):
        return [(0, value) for value in parameter.spread.values]
    drawn: dict[int, Any] = {number: values[parameter.name] for number, values in cases.items()}
    return [
        (number, drawn[number]) for number in (min(drawn, key=drawn.__getitem__), max(drawn, key=drawn.__getitem__))
    ]


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None


def assemble_task(task: Task) -> Twin:
    """Without its attributes' overrides, which change no model."""
    names = ("dt", "values", "layers", "variants", "libraries", "trust_fmus")
    return assemble(task["stage"], threads=1, **{name: task[name] for name in names})


def _build(twin: Twin) -> None:
    """Fills the cache, so that the cases compile no model. None of them runs here, where a crash would be the end."""
    for program in twin.participants:
        if isinstance(program, Program):
            program.folder()
            host_library()
    twin.start().close()


class Plan:
    def __init__(self, sweep: Sweep, *, trust_fmus: bool) -> None:
        self.sweep, self._trust_fmus = sweep, trust_fmus
        self.diagnostics = Diagnostics()
        self._setups: dict[_Key, _Setup] = {}
        self._units: dict[str, str] = {}
        self._requirements: set[str] = set()
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        cases: dict[_Key, list[int]] = {}
        for number in range(sweep.count):
            cases.setdefault(self._key(sweep.case(number)), []).append(number)
        for key, numbers in cases.items():
            self._check(key, numbers)

    def _key(self, values: dict[str, Value]) -> _Key:
        sweep, layers, variants = self.sweep, list(self.sweep.layers), list(self.sweep.variants)
        for each in sweep.parameters:
            value = values[each.name]
            if each.kind == "layer" and value != NO_LAYER:
                layers.append(sweep.path(str(value)))
            elif each.kind == "variant":
                variants.append(f"{each.target.rstrip('=}')}={value}{'}' * ('{' in each.target)}")
        return tuple(map(str, layers)), tuple(variants)

    def _settings(self, values: dict[str, Value]) -> list[tuple[Parameter, Value]]:
        fixed = [(each, each.spread.values[0]) for each in self.sweep.fixed if isinstance(each.spread, Grid)]
        return [*fixed, *((each, values[each.name]) for each in self.sweep.parameters if each.kind == "address")]

    def _opening(self, values: dict[str, Value]) -> Task:
        sweep, (layers, variants) = self.sweep, self._key(values)
        return {
            "stage": str(sweep.stage),
            "dt": sweep.dt,
            "layers": layers,
            "variants": variants,
            "libraries": list(map(str, sweep.libraries)),
            "trust_fmus": self._trust_fmus,
            "values": {each.target: value for each, value in self._settings(values) if _is_port(each)},
        }

    def task(self, number: int) -> Task:
        values = self.sweep.case(number)
        setup = self._setups[self._key(values)]
        attributes = [(setup.attributes[p.target], value) for p, value in self._settings(values) if not _is_port(p)]
        rest = {"until": self.sweep.until, "timeout": self.sweep.timeout, "metrics": setup.metrics}
        return {**self._opening(values), **rest, "overrides": override_layer(attributes)}

    def _check(self, key: _Key, numbers: list[int]) -> None:
        sweep, problems = self.sweep, Diagnostics()
        first = sweep.case(numbers[0])
        chosen = [each for each in sweep.parameters if each.kind != "address"]
        choice = ", ".join(f"{each.name} = {first[each.name]}" for each in chosen)

        @contextmanager
        def blaming(entry: Entry) -> Iterator[None]:
            try:
                yield
            except InputError as error:
                problems.extend(replace(found, place=entry.place) for found in error.diagnostics)

        try:
            twin = assemble_task(opening := self._opening(first))
            # What is wrong with a value is said below, with its line.
            own = [each for each in twin.stage.diagnostics if each.severity == "error"]
            if errors := [each for each in own if each.place.file]:
                raise InputError(*errors)
            setup = self._setups[key] = _Setup(manifest(twin))
            taken: dict[object, Parameter] = {}
            cases = {number: sweep.case(number) for number in numbers}
            for each, _ in self._settings(first):
                with blaming(each.entry):
                    self._check_parameter(twin, setup, each, taken)
                    for number, value in _telling_values(each, cases):
                        self._check_value(twin, setup, each, value, number)
            until = twin.stage.duration if sweep.until is None else sweep.until
            if until is None:
                problems.error(sweep.entry.place, "the stage has no time range", "Give `until`, in seconds.")
            for metric in sweep.metrics:
                with blaming(metric.entry):
                    setup.metrics[metric.name] = self._check_metric(twin, metric, until)
            problems.raise_errors()
            twin.stage.diagnostics.raise_errors()
            _build(twin)
        except InputError as error:
            notes = [Diagnostic("note", sweep.entry.place, f"with {choice}")] if choice else []
            raise InputError(*notes, *(self._placed(found) for found in error.diagnostics)) from None
        setup.manifest["options"]["set"] = {
            a: v for a, v in opening["values"].items() if a in sweep.entry.get("set", {})
        }
        self.diagnostics.extend(twin.stage.diagnostics)
        self._requirements.update(each.name for each in twin.requirements)
        self._stamps = {file: _stamp(file) for file in twin.recipe.inputs.hashes()} | self._stamps

    def _placed(self, found: Diagnostic) -> Diagnostic:
        """A variant's error speaks of a flag, where here it is a line of the file."""
        if not found.place.subject.startswith("--variant "):
            return found
        text = found.place.subject.removeprefix("--variant ")
        varied = (
            p.entry for p in self.sweep.parameters if p.kind == "variant" and text.startswith(p.target.rstrip("}"))
        )
        return replace(found, place=next(varied, self.sweep.entry.get("variants", [])).place)

    def _check_parameter(self, twin: Twin, setup: _Setup, each: Parameter, taken: dict[object, Parameter]) -> None:
        parts: list[object]
        if _is_port(each):
            port = twin.ports[each.target]
            self._units[each.name], parts = port.spec.unit, list(port.slots)
        else:
            found = setup.attributes[each.target] = find_attribute(twin.stage, each.target)
            refuse_overridden(found, twin)
            indices = range(len(found.authored) or 1) if found.index is None else [found.index]
            parts = [(found.path, index) for index in indices]
        for part in parts:
            if (other := taken.setdefault(part, each)) is not each:
                raise refusal(f"{'.'.join(other.entry.keys)} sets this too, as {other.target}", "Remove one of them.")

    def _check_value(self, twin: Twin, setup: _Setup, each: Parameter, value: Value, number: int) -> None:
        try:
            if _is_port(each):
                checked_write(twin.ports, each.target, value)
            else:
                override_layer([(setup.attributes[each.target], value)])
        except InputError as error:
            found, drawn = error.diagnostics[0], not isinstance(each.spread, Grid | Choice)
            message = f"{f'in case {number}, ' * drawn}{each.target}: {found.message}"
            hint = " A distribution takes `min` and `max`." * (drawn and found.remedy.startswith("Give a value from"))
            raise refusal(message, found.remedy + hint) from None

    def _check_metric(self, twin: Twin, metric: Metric, until: float | None) -> tuple[str, str, int, float]:
        address, index = (metric.address, None) if twin.ports.find(metric.address) else split_index(metric.address)
        port, dt = twin.ports[address], twin.stage.dt
        if port.spec.content != "number":
            raise refusal(f"{address} is a {port.spec.content}", "Measure a number.")
        if port.width > 1 if index is None else index >= port.width:
            raise refusal(f"{address} has a width of {port.width}", f"Name one of its numbers: {address}[0].")
        if until is not None and metric.at > until and metric.at / dt - 0.5 > round(min(until / dt, 1e18)):
            raise refusal(f"a case ends at {until:g} s, before {metric.at:g} s", "Give an earlier `at`.")
        self._units[metric.name] = port.spec.unit
        return metric.statistic, address, index or 0, metric.at

    @property
    def columns(self) -> Columns:
        sweep = self.sweep
        return Columns(
            {each.name: self._units.get(each.name, "") for each in sweep.parameters},
            {each.name: self._units[each.name] for each in sweep.metrics},
            sorted(self._requirements),
            list(sweep.grids),
            [each.name for each in sweep.parameters if isinstance(each.spread, Uniform) and each.spread.logarithmic],
            sweep.method,
        )

    @property
    def manifests(self) -> list[dict[str, Any]]:
        return [each.manifest for each in self._setups.values()]

    @property
    def basis(self) -> dict[str, str]:
        found = {"the sweep's file": hashlib.sha256(self.sweep.entry.text.encode()).hexdigest(), **software()}
        for each in self.manifests:
            found |= each["inputs"] | ({"the device": str(each["device"])} if each["device"] else {})
        return found

    def require_unchanged(self) -> None:
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                remedy = "Put it back and run the sweep again, which resumes it; or start afresh with --restart."
                raise refusal("was changed while the sweep ran", remedy, Place(str(file)))
