"""Reads the prims that apply `LunCoProgramAPI`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from pxr import Usd

from lunco.errors import Diagnostic, Diagnostics, InputError, ModelError
from lunco.fmi.description import Description, Feedthrough
from lunco.fmi.loader import SOURCE, Loader
from lunco.fmi.network import find_networks, read_network, unjoined
from lunco.fmi.placement import place
from lunco.fmi.program import Program
from lunco.graph import Participant, PortRegistry
from lunco.stage import AuthoredPort, Stage, applied_schemas

_NOT_RUN = {".rhai": "Rhai scripts", ".btxml": "behaviour trees", ".py": "Python that a stage names"}


class UnbuiltProgram(Participant):
    """A program that will not run, so its ports are unknown. With no `errors`, lunco knowingly skips it."""

    def __init__(
        self, name: str, prims: Sequence[str], errors: Sequence[Diagnostic] = (), *, well_formed: bool = False
    ) -> None:
        self.name, self.prims, self.errors = name, prims, errors
        #: Whether the errors leave a result unverified, and do not make the input bad.
        self.well_formed = well_formed

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""


def read_programs(
    stage: Stage, authored: Mapping[str, AuthoredPort], settings: Mapping[str, Sequence[float]], *, trusted: bool
) -> list[Participant]:
    """`settings` are the caller's values by address, which may call for another translation of a model."""
    loader, prims = Loader(stage, authored, settings), []
    for prim in stage.prims:
        if "LunCoProgramAPI" in applied_schemas(prim):
            prims.append(prim)
        elif prim.HasAttribute(SOURCE):
            remedy = 'Add `prepend apiSchemas = ["LunCoProgramAPI"]` to the prim.'
            stage.warn(prim.GetAttribute(SOURCE), "is not run: the prim is not a program", remedy)
    networks = find_networks(stage, prims)
    members = {member for group in networks.values() for member in group}
    idle = unjoined(stage, prims, members)
    programs: list[Participant] = [UnbuiltProgram(path := str(prim.GetPath()), [path]) for prim in idle]
    for root, group in networks.items():
        if joined := [member for member in group if member not in idle]:
            programs.append(_attempt(stage, root, joined, partial(read_network, loader, root, joined)))
    for prim in prims:
        if prim not in members and prim not in idle:
            programs.append(_attempt(stage, prim, [prim], partial(_read_program, loader, prim, trusted)))
    return programs


def _attempt(stage: Stage, owner: Usd.Prim, prims: Sequence[Usd.Prim], read: Callable[[], Participant]) -> Participant:
    try:
        return read()
    except InputError as error:
        placed, path = Diagnostics(), str(owner.GetPath())
        placed.extend(error.diagnostics, stage.place(f"{path}.{SOURCE}" if owner in prims else path))
        stage.diagnostics.extend(placed)
        paths = [str(prim.GetPath()) for prim in prims]
        return UnbuiltProgram(path, paths, list(placed), well_formed=isinstance(error, ModelError))


def _read_program(loader: Loader, prim: Usd.Prim, trusted: bool) -> Participant:
    stage, path = loader.stage, str(prim.GetPath())
    how = stage.choice(prim, "info:implementationSource", "sourceAsset", ("sourceAsset", "sourceCode", "id"))
    asset = stage.asset(prim, SOURCE)
    suffix = Path(asset[0]).suffix.lower() if asset else ""
    if how != "sourceAsset" or suffix in _NOT_RUN:
        what = _NOT_RUN.get(suffix, f"programs given by info:{how}")
        stage.warn(prim, f"is not run: lunco does not run {what}", "Use a Modelica model or an FMU.")
        return UnbuiltProgram(path, [path])
    if suffix == ".fmu":
        description, folder = loader.unpack(prim)
        _report_limits(stage, prim, description)
    else:
        description, folder = loader.build(loader.source(prim), {path: ""})
    built, placements = suffix != ".fmu", {path: place(description, "")}
    return Program(
        path, description, folder, placements, loader.period(prim), built=built, isolated=not (built or trusted)
    )


def _report_limits(stage: Stage, prim: Usd.Prim, description: Description) -> None:
    variables = description.variables
    late = [
        variables[n].name for n, inputs in description.needs.items() if inputs and variables[n].causality == "output"
    ]
    if late and description.feedthrough is Feedthrough.DELAYED:
        stage.warn(
            prim,
            f"costs one tick of delay on {', '.join(late)}: the FMU has neither Event Mode nor rollback",
            "Export it with FMI 3 Event Mode or with state saving, or use a shorter tick.",
        )
    if description.skipped:
        stage.warn(
            prim,
            f"has variables that are not ports and keep their start values: {', '.join(description.skipped)}",
            "Arrays, strings, binaries, clocks and structural parameters of an FMU are not supported.",
        )
