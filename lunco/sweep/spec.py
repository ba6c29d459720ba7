"""A sweep's file, and the cases that it describes. The stage is not opened here."""

from __future__ import annotations

import glob
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

from lunco.errors import Diagnostics, InputError
from lunco.sweep.draws import Choice, Grid, Normal, Spread, Uniform, Value, fraction, strata
from lunco.text import SHIPPED, suggest
from lunco.toml import Entry, read_toml

MOST_CASES = 1_000_000
NO_LAYER = "none"
_KEYS = ("stage", "until", "dt", "timeout", "layers", "variants", "libraries", "set", "samples", "vary", "metrics")
_TARGETS = ("address", "variant", "layer")
_SPREADS = ("grid", "uniform", "normal", "log_uniform", "choice")
_STATISTICS = ("min", "max", "final", "mean", "value")
_METHODS = ("monte_carlo", "latin_hypercube")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Parameter:
    name: str
    #: address, variant or layer.
    kind: str
    #: The address, or the variant set.
    target: str
    spread: Spread
    entry: Entry


@dataclass(frozen=True)
class Metric:
    name: str
    statistic: str
    address: str
    #: Seconds, for `value`.
    at: float
    entry: Entry


@dataclass(frozen=True)
class Sweep:
    entry: Entry
    stage: Path
    until: float | None
    dt: float | None
    timeout: float
    layers: list[Path]
    variants: list[str]
    libraries: list[Path]
    #: The addresses under `set`, each as a grid of one value.
    fixed: list[Parameter]
    parameters: list[Parameter]
    metrics: list[Metric]
    #: Empty if nothing is random.
    method: str
    samples: int
    seed: int

    @property
    def grids(self) -> dict[str, list[Value]]:
        return {each.name: each.spread.values for each in self.parameters if isinstance(each.spread, Grid)}

    @property
    def points(self) -> int:
        return math.prod(map(len, self.grids.values()))

    @property
    def count(self) -> int:
        return self.points * self.samples

    def case(self, number: int) -> dict[str, Value]:
        """Cases go through the grid, its last parameter fastest, once for each sample."""
        sample, point = divmod(number, self.points)
        values, rest = {}, point
        for each in reversed(self.parameters):
            if isinstance(each.spread, Grid):
                rest, index = divmod(rest, len(each.spread.values))
                values[each.name] = each.spread.values[index]
                continue
            share = fraction(self.seed, each.name, number)
            if self.method == "latin_hypercube":
                share = (strata(self.samples, self.seed, each.name, point)[sample] + share) / self.samples
            values[each.name] = each.spread.quantile(share)
        return dict(reversed(values.items()))

    def path(self, text: str) -> Path:
        return _path(self.entry, text)


def read_sweep(path: Path) -> Sweep:
    top, problems = read_toml(path).table(_KEYS), Diagnostics()

    def each_of(entries: Iterable[Entry], read: Callable[[Entry], _T]) -> list[_T]:
        found = []
        for entry in entries:
            try:
                found.append(read(entry))
            except InputError as error:
                problems.extend(error.diagnostics)
        return found

    parameters = each_of(top.get("vary", {}).entries(), _parameter)
    metrics = each_of(top.get("metrics", {}).entries(), _metric)
    fixed = each_of(top.get("set", {}).entries(), lambda e: Parameter("", "address", e.keys[-1], Grid([_value(e)]), e))
    stages = each_of([top["stage"]], _file)
    layers = each_of(top.get("layers", []).items(), _file)
    problems.raise_errors()
    if not parameters:
        raise top.refusal("varies nothing", "Add a table such as [vary.mass], with an address and a grid.")
    _require_distinct([*parameters, *metrics], [*fixed, *parameters])
    sweep = Sweep(
        top,
        stages[0],
        top["until"].number(0) if "until" in top else None,
        top["dt"].number(above=0) if "dt" in top else None,
        top.get("timeout", 600).number(above=0),
        layers,
        [each.string() for each in top.get("variants", []).items()],
        [_path(each, each.string()) for each in top.get("libraries", []).items()],
        fixed,
        parameters,
        metrics,
        *_samples(top, [each for each in parameters if not isinstance(each.spread, Grid)]),
    )
    if sweep.count > MOST_CASES:
        raise top.refusal(f"has {sweep.count} cases", f"Use coarser grids or fewer samples, for {MOST_CASES} at most.")
    return sweep


def _path(entry: Entry, text: str) -> Path:
    text = text.replace("\\", "/")
    if text.startswith("lunco://"):
        return SHIPPED / text.removeprefix("lunco://")
    return (Path(entry.file).parent / text).resolve()


def _file(entry: Entry) -> Path:
    if not os.path.isfile(path := _path(entry, entry.string())):  # noqa: PTH113 - a name may be too long to ask for
        beside = glob.glob("*.usd*", root_dir=path.parent)  # noqa: PTH207
        raise entry.refusal(f"there is no file {path}", f"Paths start beside this file. {suggest(path.name, beside)}")
    return path


def _samples(top: Entry, random: list[Parameter]) -> tuple[str, int, int]:
    if not random:
        if "samples" in top:
            raise top["samples"].refusal("no parameter is random", "Remove it, or give a parameter a distribution.")
        return "", 1, 0
    if "samples" not in top:
        raise random[0].entry.refusal("is random, but there is no [samples]", "Add one, with a count and a seed.")
    entry = top["samples"].table(("count", "seed", "method"))
    if (method := entry.get("method", _METHODS[0]).string()) not in _METHODS:
        raise entry["method"].refusal(f"there is no method '{method}'", suggest(method, _METHODS))
    return method, entry["count"].whole(1, MOST_CASES), entry["seed"].whole(0, 2**63 - 1)


def _require_distinct(columns: list[Parameter | Metric], setters: list[Parameter]) -> None:
    taken = {"case", "verdict", "detail"}
    for each in columns:
        if each.name in taken or each.name.startswith("/") or not each.name.strip():
            raise each.entry.refusal("cannot name a column", "Give it a name of its own, which starts with no /.")
        taken.add(each.name)
    seen: dict[str, Parameter] = {}
    for each in (each for each in setters if each.kind != "layer"):
        if (other := seen.setdefault(each.target, each)) is not each:
            raise each.entry.refusal(f"{'.'.join(other.entry.keys)} sets {each.target} too", "Remove one of them.")


def _parameter(entry: Entry) -> Parameter:
    kind = entry.table((*_TARGETS, *_SPREADS, "weights")).one_of(_TARGETS)
    how = entry.one_of(_SPREADS)
    if "weights" in entry and how != "choice":
        raise entry["weights"].refusal("belong to a choice", "Remove them, or write `choice` in place of this.")
    if kind == "layer" and entry[kind].value is not True:
        raise entry[kind].refusal("can only be true", f'List the files: grid = ["{NO_LAYER}", "fault.usda"].')
    if kind != "address":
        if how not in ("grid", "choice"):
            raise entry[how].refusal(f"cannot choose a {kind}", "Use grid or choice.")
        for each in entry[how].items():
            if each.string() != NO_LAYER and kind == "layer":
                _file(each)
    target = "" if kind == "layer" else entry[kind].string().strip()
    return Parameter(entry.keys[-1], kind, target, _spread(entry, how), entry)


def _value(entry: Entry) -> Value:
    if isinstance(entry.value, list):
        return [each.number() for each in entry.items()]
    if isinstance(entry.value, dict):
        raise entry.refusal("is a table, not a value", "Put an address in quotes.")
    if not isinstance(entry.value, bool | str):
        entry.number()
    value: Value = entry.value
    return value


def _spread(parameter: Entry, how: str) -> Spread:
    entry = parameter[how]
    if how == "grid" and isinstance(entry.value, dict):
        entry.table(("from", "to", "count"))
        # In decimals, so that 0 to 1 in 11 values has 0.3 itself.
        first, last = (Fraction(repr(entry[key].number())) for key in ("from", "to"))
        steps = entry["count"].whole(2, MOST_CASES) - 1
        return Grid([float(first + (last - first) * index / steps) for index in range(steps + 1)])
    if how in ("grid", "choice"):
        if not (values := list(map(_value, entry.items()))):
            raise entry.refusal("is empty", "List at least one value.")
        if how == "grid":
            return Grid(values)
        weights = [each.number(0) for each in parameter.get("weights", [1] * len(values)).items()]
        if len(weights) != len(values) or not any(weights):
            raise parameter["weights"].refusal("do not fit the choice", f"Give {len(values)} numbers, not all 0.")
        return Choice(values, weights)
    if how == "normal":
        entry.table(("mean", "sd", "min", "max"))
        mean, sd = entry["mean"].number(), entry["sd"].number(above=0)
        least = entry["min"].number() if "min" in entry else -math.inf
        most = entry["max"].number(above=least) if "max" in entry else math.inf
        if max(least - mean, mean - most) > 30 * sd:
            raise entry.refusal("is cut off more than 30 deviations from its mean", "Check mean, sd, min and max.")
        return Normal(mean, sd, least, most)
    least = entry.table(("min", "max"))["min"].number(above=0 if how == "log_uniform" else -math.inf)
    return Uniform(least, entry["max"].number(above=least), how == "log_uniform")


def _metric(entry: Entry) -> Metric:
    statistic = entry.table((*_STATISTICS, "at")).one_of(_STATISTICS)
    if "at" in entry and statistic != "value":
        raise entry["at"].refusal(f"does not go with {statistic}", "Write { value = ADDRESS, at = SECONDS }.")
    at = entry["at"].number(0) if statistic == "value" else 0.0
    return Metric(entry.keys[-1], statistic, entry[statistic].string().strip(), at, entry)
