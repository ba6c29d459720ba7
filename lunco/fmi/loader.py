"""Gets the FMU that a prim names. Each is translated or unpacked once, however many prims name it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pxr import Usd

from lunco.errors import InputError
from lunco.fmi.archive import unpack
from lunco.fmi.binary import with_binary
from lunco.fmi.description import Description, read_description
from lunco.fmi.placement import place
from lunco.fmi.prebuilt import Build, Builds, Order
from lunco.graph import Port, Role
from lunco.modelica import COMPILERS, Network, Source, search_path, sources_of, translate_with, wiring_of
from lunco.native import file_digest
from lunco.stage import Assets, AuthoredPort, Stage
from lunco.text import full_path, note_file, noting_files

#: A description, and a function that gives the unpacked FMU, compiling it if need be.
Fmu = tuple[Description, Callable[[], Path]]

SOURCE = "info:sourceAsset"
_COMPILER = "lunco:program:compiler"


def package_folders(assets: Assets) -> list[Path]:
    """Where Modelica packages are looked for. A pack's own come before whatever this machine has."""
    usual = search_path(assets.libraries, assets.roots, assets.twin_folders)
    own = [each for each in usual if any(map(each.is_relative_to, assets.libraries))]
    return [*own, *assets.packed.packages, *usual] if assets.packed else usual


class Loader:
    def __init__(
        self,
        stage: Stage,
        authored: Mapping[str, AuthoredPort],
        settings: Mapping[str, Sequence[float]],
        builds: Builds,
        *,
        trusted: bool,
    ) -> None:
        self.stage, self.authored, self.trusted = stage, authored, trusted
        self._given: dict[str, dict[str, Sequence[float]]] = {}
        constants = {a: port.value for a, port in authored.items() if port.value and port.name.startswith("inputs:")}
        for address, value in (constants | dict(settings)).items():
            prim, _, name = address.partition(".")
            self._given.setdefault(prim, {})[name] = value
        self._libraries = package_folders(stage.assets)
        self._builds, self._prebuilt = builds, list[Description]()
        self._translate = functools.cache(self._translate_once)
        self._unpack = functools.cache(self._unpack_once)

    def trusts(self, description: Description) -> bool:
        """Whether the FMU of a Modelica model may run in this process: lunco's own compiler makes it, here."""
        return self.trusted or (description.own and not any(description is each for each in self._prebuilt))

    def source(self, prim: Usd.Prim) -> Source:
        stage, key = self.stage, f"{SOURCE}:subIdentifier"
        file, class_name = stage.file_at(prim, SOURCE), stage.value(prim, key)
        if file is None:
            raise stage.refusal(prim, "is a program with no source", f"Author `asset {SOURCE} = @Model.mo@`.")
        if file.suffix.lower() != ".mo":
            remedy = "Name a .mo file or, outside a network, a .fmu."
            raise stage.refusal(prim.GetAttribute(SOURCE), f"{file.suffix} files are not supported here", remedy)
        if not isinstance(class_name, str | None):
            raise stage.refusal(prim.GetAttribute(key), "is not a name", "Author it as a token.")
        return Source(file, class_name or None)

    def unpack(self, prim: Usd.Prim) -> Fmu:
        file = self.stage.file_at(prim, SOURCE)
        assert file
        description, folder = self._unpack(file)
        if self.stage.choice(prim, _COMPILER, "auto", COMPILERS) != "auto":
            self.stage.warn(prim.GetAttribute(_COMPILER), "has no effect on an FMU", "Remove it, or name the .mo file.")
        values = self.given(prim, description)
        if computed := [each.name for n in values if (each := description.variables[n]).spec.computed]:
            raise self.stage.refusal(prim, f"the FMU computes {', '.join(computed)}", "Set what it is computed from.")
        return self._sized(prim, file, description), folder

    def given(self, prim: Usd.Prim, description: Description) -> list[int]:
        """The variables of a prim's FMU to which the stage or the caller gives a value."""
        return list(dict(self._values(description, {str(prim.GetPath()): ""})))

    def _sized(self, prim: Usd.Prim, file: Path, description: Description) -> Description:
        """With the prim's structural parameters, which decide the size of arrays and so what the ports are."""
        known, own = description.variables, {str(prim.GetPath()): ""}
        if not (structural := {n for n, each in enumerate(known) if each.causality == "structuralParameter"}):
            return description
        given = {known[n].name: value for n, value in self._values(description, own) if n in structural}
        sized = read_description(unpack(file), given)
        unset = sized.unbound - dict(self._values(sized, own)).keys()
        if names := [sized.variables[n].name for n in sorted(unset) if sized.variables[n].spec.role is not Role.OUTPUT]:
            arrays = ", ".join(dict.fromkeys(name.rpartition("[")[0] for name in names))
            self.stage.warn(
                prim, f"the start values of {arrays} are for another size, so they are 0", "Give them here."
            )
        return sized

    def build(self, request: Source | Network, components: Mapping[str, str]) -> Fmu:
        """A value for a parameter that the translation has used up, or computes, is compiled in.

        `components` has the name in the model of each prim, which is empty for the model itself.
        """
        compiler = self._compiler(components)
        compiled: dict[str, float] = {}
        while True:  # one value can bring in branches that make further parameters structural
            description, folder = self._translate(compiler, request, tuple(sorted(compiled.items())))
            variables, values = description.variables, dict(self._values(description, components))
            found = {variables[n].name: value for n, value in values.items() if variables[n].spec.computed}
            if found.keys() <= compiled.keys():
                break
            compiled |= found
        for prim, component in components.items():
            placement = place(description, component)
            for name, number in zip(placement.layout.listed, placement.variables, strict=True):
                spec = variables[number].spec
                (value,), (low, high) = spec.default, spec.limits
                outside = variables[number].causality == "parameter" and not low <= value <= high
                if number not in values and (outside or number in description.unbound):
                    what = "has no value" if number in description.unbound else "keeps a value outside its range"
                    message = f"the parameter {name} {what}, so it is {value:g}"
                    self.stage.diagnostics.warning(self.stage.place(prim), message, "Give it one here or in the model.")
        return description, folder

    def _compiler(self, prims: Iterable[str]) -> str:
        """The members of a network are compiled together, so one of them may choose for all."""
        chosen = "auto"
        for prim in map(self.stage.usd.GetPrimAtPath, prims):
            asked = self.stage.choice(prim, _COMPILER, "auto", COMPILERS)
            if "auto" not in (asked, chosen) and asked != chosen:
                message = f"is '{asked}', but another member of its network asks for '{chosen}'"
                raise self.stage.refusal(prim.GetAttribute(_COMPILER), message, "Give them all the same.")
            chosen = chosen if asked == "auto" else asked
        return chosen

    def _values(self, description: Description, components: Mapping[str, str]) -> Iterator[tuple[int, float]]:
        """What the stage and the caller give to variables."""
        for prim, component in components.items():
            placement = place(description, component)
            for name, value in self._given.get(prim, {}).items():
                if entry := placement.layout.entries.get(name):
                    with suppress(InputError):  # reported where values are given to ports
                        yield from zip(placement.variables[entry[1] :], Port(name, *entry).fit(value), strict=False)

    def _translate_once(self, compiler: str, request: Source | Network, values: tuple[tuple[str, float], ...]) -> Fmu:
        sources = sources_of(request)
        homes = [self.stage.layers.origin(source.file) or (source.file, "") for source in sources]
        classes = [(inner, source.class_name) for (_, inner), source in zip(homes, sources, strict=True)]
        order = Order(
            tuple(full_path(file) for file, _ in homes), repr((compiler, classes, wiring_of(request), values))
        )
        if build := self._ready(order):
            self._prebuilt.append(description := read_description(build.folder()))
            return description, build.folder
        with noting_files() as read:
            translation = translate_with(compiler, request, self._libraries, dict(values))
        self.stage.diagnostics.extend(translation.diagnostics)
        self._builds.asked[order] = build = Build(functools.cache(translation.compile), frozenset(read))
        return read_description(translation.folder), build.folder

    def _ready(self, order: Order) -> Build | None:
        if build := self._builds.ready.get(order):
            self._builds.asked[order] = build
            for file in build.read:
                note_file(file)
        return build

    def _unpack_once(self, file: Path) -> Fmu:
        description = read_description(folder := unpack(file))
        compiled, warnings = with_binary(file, folder, description.version, description.identifiers)
        self.stage.diagnostics.extend(warnings)
        if not compiled:
            return description, lambda: folder
        order = Order((), file_digest(file))
        self._builds.asked[order] = build = self._ready(order) or Build(compiled, frozenset())
        return description, build.folder
