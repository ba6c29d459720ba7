"""Reads the prims that apply `LunCoProgramAPI`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from pxr import Usd

from lunco.errors import Diagnostic, Diagnostics, InputError, ModelError
from lunco.fmi.hosting import read_hosting
from lunco.fmi.loader import SOURCE, Loader
from lunco.fmi.network import find_networks, read_network, unjoined
from lunco.fmi.placement import place
from lunco.fmi.prebuilt import Builds
from lunco.fmi.program import Program
from lunco.graph import Participant, PortRegistry
from lunco.stage import AuthoredPort, Stage, applied_schemas
from lunco.stage.foreign import SCRIPTS

FMU_SUFFIXES = (".fmu", ".fmu2", ".fmu3")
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
    stage: Stage,
    authored: Mapping[str, AuthoredPort],
    settings: Mapping[str, Sequence[float]],
    builds: Builds,
    *,
    trusted: bool,
) -> list[Participant]:
    """`settings` are the caller's values by address, which may call for another translation of a model."""
    loader, prims = Loader(stage, authored, settings, builds, trusted=trusted), []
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
            programs.append(_attempt(stage, prim, [prim], partial(_read_program, loader, prim)))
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


def _read_program(loader: Loader, prim: Usd.Prim) -> Participant:
    stage, path = loader.stage, str(prim.GetPath())
    how = stage.choice(prim, "info:implementationSource", "sourceAsset", ("sourceAsset", "sourceCode", "id"))
    asset = stage.asset(prim, SOURCE)
    if how == "sourceAsset" and not asset and stage.value(prim, "info:sourceCode"):
        how = "sourceCode"
    suffix = Path(asset[0]).suffix.lower() if asset else ""
    if how != "sourceAsset" or suffix in _NOT_RUN:
        what = _NOT_RUN.get(suffix, f"programs given by info:{how}")
        message, remedy = f"is not run: lunco does not run {what}", "Use a Modelica model or an FMU."
        stage.diagnostics.not_run(SCRIPTS, Path(asset[0]).name if asset else path, stage.place(path), message, remedy)
        return UnbuiltProgram(path, [path])
    file = stage.file_at(prim, SOURCE) if suffix in FMU_SUFFIXES else None
    description, folder = loader.unpack(prim) if file else loader.build(loader.source(prim), {path: ""})
    hosting = read_hosting(stage, prim, description, trusted=loader.trusted if file else loader.trusts(description))
    authored = loader.given(prim, description) if file else ()
    return Program(path, description, folder, {path: place(description, "")}, hosting, file=file, authored=authored)
