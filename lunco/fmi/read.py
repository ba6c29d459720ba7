"""Reads the prims that apply `LunCoProgramAPI`."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pxr import Usd

from lunco.errors import Diagnostic, Diagnostics, InputError, ModelError
from lunco.fmi.archive import require_binary, unpack
from lunco.fmi.description import Description, Feedthrough, read_description
from lunco.fmi.program import Program
from lunco.graph import Participant, Port, PortRegistry
from lunco.modelica import translate
from lunco.stage import Stage, applied_schemas

#: A description, and a function that gives the unpacked FMU, compiling it if need be.
_Fmu = tuple[Description, Callable[[], Path]]

_SOURCE = "info:sourceAsset"
_PERIOD = "lunco:program:communicationPeriod"
_NOT_RUN = {".rhai": "Rhai scripts", ".btxml": "behaviour trees", ".py": "Python that a stage names"}


class UnbuiltProgram(Participant):
    """A program that will not run, so its ports are unknown. With no `errors`, lunco knowingly skips it."""

    def __init__(self, name: str, errors: Sequence[Diagnostic] = (), *, well_formed: bool = False) -> None:
        self.name, self.errors = name, errors
        #: Whether the errors leave a result unverified, and do not make the input bad.
        self.well_formed = well_formed

    def declare(self, ports: PortRegistry) -> None:
        """It has none."""


def read_programs(stage: Stage, settings: Mapping[str, Sequence[float]], *, trusted: bool) -> list[Participant]:
    """`settings` are the caller's values by address, which may call for another translation of a model."""
    reader = _Reader(stage, settings, trusted)
    programs: list[Participant] = []
    for prim in stage.prims:
        path = str(prim.GetPath())
        if "LunCoProgramAPI" in applied_schemas(prim):
            try:
                programs.append(reader.read(prim))
            except InputError as error:
                placed = Diagnostics()
                placed.extend(error.diagnostics, stage.place(f"{path}.{_SOURCE}"))
                stage.diagnostics.extend(placed)
                programs.append(UnbuiltProgram(path, list(placed), well_formed=isinstance(error, ModelError)))
        elif prim.HasAttribute(_SOURCE):
            remedy = 'Add `prepend apiSchemas = ["LunCoProgramAPI"]` to the prim.'
            stage.warn(prim.GetAttribute(_SOURCE), "is not run: the prim is not a program", remedy)
    return programs


class _Reader:
    """Translates or unpacks each file once, however many prims name it."""

    def __init__(self, stage: Stage, settings: Mapping[str, Sequence[float]], trusted: bool) -> None:
        self._stage, self._settings, self._trusted = stage, settings, trusted
        assets = stage.assets
        self._libraries = [
            *assets.libraries,
            *(Path(folder) for folder in os.environ.get("MODELICAPATH", "").split(os.pathsep) if folder),
            *(root / name for root in assets.roots for name in ("fmus", "models")),
        ]
        self._translate = functools.cache(self._translate_once)
        self._unpack = functools.cache(_unpack_once)

    def read(self, prim: Usd.Prim) -> Participant:
        stage, path = self._stage, str(prim.GetPath())
        how = stage.choice(prim, "info:implementationSource", "sourceAsset", ("sourceAsset", "sourceCode", "id"))
        asset = stage.asset(prim, _SOURCE)
        suffix = Path(asset[0]).suffix.lower() if asset else ""
        if how != "sourceAsset" or suffix in _NOT_RUN:
            what = _NOT_RUN.get(suffix, f"programs given by info:{how}")
            stage.warn(prim, f"is not run: lunco does not run {what}", "Use a Modelica model or an FMU.")
            return UnbuiltProgram(path)
        file = stage.file_at(prim, _SOURCE)
        if file is None:
            raise stage.refusal(prim, "is a program with no source", f"Author `asset {_SOURCE} = @Model.mo@`.")
        if suffix == ".mo":
            description, folder = self._model(prim, file)
        elif suffix == ".fmu":
            description, folder = self._unpack(file)
            self._report_limits(prim, description)
            if computed := self._modifiers(prim, description):
                raise stage.refusal(prim, f"the FMU computes {', '.join(computed)}", "Set what it is computed from.")
        else:
            raise stage.refusal(prim.GetAttribute(_SOURCE), f"{suffix} files are not supported", "Name a .mo or .fmu.")
        built = suffix == ".mo"
        return Program(
            path, description, folder, self._period(prim), built=built, isolated=not (built or self._trusted)
        )

    def _translate_once(self, file: Path, class_name: str | None, modifiers: tuple[tuple[str, str], ...]) -> _Fmu:
        translation = translate(file, class_name, self._libraries, dict(modifiers))
        return read_description(translation.folder), functools.cache(translation.compile)

    def _model(self, prim: Usd.Prim, file: Path) -> _Fmu:
        """A value for a parameter that the translation has used up, or computes, is compiled in."""
        class_name = self._stage.value(prim, f"{_SOURCE}:subIdentifier") or None
        modifiers: dict[str, str] = {}
        while True:  # one value can bring in branches that make further parameters structural
            description, folder = self._translate(file, class_name, tuple(sorted(modifiers.items())))
            found = self._modifiers(prim, description)
            if found.keys() <= modifiers.keys():
                return description, folder
            modifiers |= found

    def _modifiers(self, prim: Usd.Prim, description: Description) -> dict[str, str]:
        """The values given to computed parameters, as Modelica text."""
        found = {}
        for name, (spec, offset) in description.layout.entries.items():
            address, variable = f"{prim.GetPath()}.{name}", description.variables[offset]
            value = spec.computed and (
                self._settings.get(address) or (name.startswith("inputs:") and self._stage.vector(prim, name))
            )
            if value:
                with suppress(InputError):  # reported where values are given to ports
                    (number,) = Port(address, spec, 0).fit(value)
                    texts = {"Boolean": "true" if number else "false", "Int32": str(int(number))}
                    found[variable.name] = texts.get(variable.type, repr(number))
        return found

    def _period(self, prim: Usd.Prim) -> int:
        dt = self._stage.dt
        ticks = self._stage.number(prim, _PERIOD, dt, least=0) / dt
        if not 0.5 < ticks < 1e9 or abs(ticks - round(ticks)) > 1e-4 * ticks:
            remedy = f"Author a multiple of the tick, {dt:.6g} s, or choose another tick with --dt."
            raise self._stage.refusal(prim.GetAttribute(_PERIOD), f"is {ticks:.4g} ticks", remedy)
        return round(ticks)

    def _report_limits(self, prim: Usd.Prim, description: Description) -> None:
        variables = description.variables
        late = [
            variables[n].name
            for n, inputs in description.needs.items()
            if inputs and variables[n].causality == "output"
        ]
        if late and description.feedthrough is Feedthrough.DELAYED:
            self._stage.warn(
                prim,
                f"costs one tick of delay on {', '.join(late)}: the FMU has neither Event Mode nor rollback",
                "Export it with FMI 3 Event Mode or with state saving, or use a shorter tick.",
            )
        if description.skipped:
            self._stage.warn(
                prim,
                f"has variables that are not ports and keep their start values: {', '.join(description.skipped)}",
                "Arrays, strings, binaries, clocks and structural parameters of an FMU are not supported.",
            )


def _unpack_once(file: Path) -> _Fmu:
    folder = unpack(file)
    description = read_description(folder)
    require_binary(folder, description)
    return description, lambda: folder
