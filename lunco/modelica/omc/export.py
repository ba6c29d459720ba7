"""Has `omc` translate a model to the sources of an FMU, and builds those with the CMake project that it writes."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lunco.errors import Diagnostic, Place, refusal
from lunco.modelica.omc.tool import WRAPPER, Omc
from lunco.modelica.omc.wrapper import Wrapper, wrap_model, wrap_network
from lunco.modelica.package import write_archive
from lunco.modelica.request import Network, Source, sources_of
from lunco.native import PLATFORM, SEAL, cached, digest, file_digest
from lunco.text import note_file

_DESCRIPTION = "modelDescription.xml"


@dataclass(frozen=True)
class Export:
    """OpenModelica's counterpart of a `Translation`. Making one needs no C compiler."""

    #: The model's name.
    identifier: str
    #: Holds `modelDescription.xml` and the sources.
    folder: Path
    omc: Omc
    diagnostics: tuple[Diagnostic, ...]

    def compile(self) -> Path:
        """The folder of the unpacked FMU, with a binary for this machine."""

        def build(folder: Path) -> None:
            shutil.copytree(self.folder, folder, dirs_exist_ok=True)
            cmake = shutil.which("cmake") or shutil.which("cmake", path=self.omc.program.parent)
            if not cmake:
                raise refusal("OpenModelica's FMUs are built with CMake, which is not found", "Install CMake and make.")
            options = ["-DCMAKE_C_FLAGS_RELEASE=-O1 -DNDEBUG -ffp-contract=off"]
            jobs = str(os.cpu_count() or 1)
            for step in (["-S", "sources", "-B", "build", *options], ["--build", "build", "-j", jobs, "-t", "install"]):
                done = subprocess.run(
                    [cmake, *step], cwd=folder, capture_output=True, text=True, errors="replace", check=False
                )
                if done.returncode:
                    message = f"the C that OpenModelica made of it does not build:\n{done.stderr.strip()[-2000:]}"
                    remedy = "Check its external functions, and that CMake finds make and a C compiler."
                    raise refusal(message, remedy, self.omc.place)
            for spent in ("build", "sources"):
                shutil.rmtree(folder / spent)

        return cached("openmodelica", digest((self.folder / _DESCRIPTION).read_bytes(), PLATFORM), build, foreign=True)

    def package(self, file: Path, platforms: Sequence[str]) -> None:
        """Write a standalone FMU. It has no sources, since those of external functions are elsewhere."""
        if others := [each for each in platforms if each != PLATFORM]:
            message = f"needs OpenModelica, which builds only for this machine, not for {', '.join(others)}"
            raise refusal(message, "Leave out --platform.", self.omc.place)
        folder = self.compile()
        files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != SEAL)
        write_archive(file, {path.relative_to(folder).as_posix(): path.read_bytes() for path in files})


def export(omc: Omc, request: Source | Network, classes: Sequence[str], values: Mapping[str, float]) -> Export:
    """`classes` are the full names of the request's sources."""
    if isinstance(request, Source):
        name, wrapper = classes[0], wrap_model(omc, classes[0], values)
    else:
        name, wrapper = request.name, wrap_network(omc, request, classes, values)

    def keep(work: Path, entry: Path) -> bool:
        made = next(work.glob(f"*.fmutmp/{_DESCRIPTION}"), None)
        if made is None or "Error: " in (work / "messages").read_text("utf-8", "replace"):
            return False
        _require_quotable(made.parent / "sources" / "CMakeLists.txt", omc)
        tree = ElementTree.parse(made)
        _rename(tree.getroot(), name, wrapper)
        tree.write(made, "UTF-8", xml_declaration=True)
        made.parent.rename(entry / "fmu")
        return True

    command = f'translateModelFMU({WRAPPER}, version = "2.0", fmuType = "me", fileNamePrefix = "{WRAPPER}")'
    salt = repr((name, wrapper.components, digest(Path(__file__).read_bytes())))
    entry = omc.run(wrapper.text, [command], keep, salt)
    while changed := list(_changed_resources(entry / "fmu" / "resources")):
        salt = digest(salt, *changed)
        entry = omc.run(wrapper.text, [command], keep, salt)
    said = omc.messages((entry / "messages").read_text("utf-8"))
    files = {source.file for source in sources_of(request)}  # those about libraries are not the user's to mend
    warnings = [
        each for each in said if each.severity == "warning" and each.place.line and Path(each.place.file) in files
    ]
    return Export(name, entry / "fmu", omc, (*wrapper.warnings, *warnings))


def _changed_resources(folder: Path) -> Iterator[str]:
    """`omc` copies each file that a model loads, under its full path. Gives a hash of each original that differs."""
    for copy in sorted(folder.rglob("*")):
        original = Path(os.sep, copy.relative_to(folder))
        if copy.is_file() and original.is_file() and (now := file_digest(note_file(original))) != file_digest(copy):
            yield now


def _require_quotable(project: Path, omc: Omc) -> None:
    """`omc` writes the folders of external functions into CMake strings as they are."""
    text = project.read_text("utf-8", "replace")
    for file in omc.files:
        folder = file.parent.as_posix()
        if (found := re.search(r'["$;\\`\n]', folder)) and folder[: found.end()] in text:
            message = f"OpenModelica cannot build external functions in a folder with {found[0]!r} in its path"
            raise refusal(message, "Rename the folder.", Place(str(file)))


def _rename(root: Any, name: str, wrapper: Wrapper) -> None:
    """Gives the model and its variables the names that lunco's own compiler would."""
    root.set("modelName", name)
    for interface in root.iterfind("*[SourceFiles]"):
        interface.remove(interface.find("SourceFiles"))
    variables = {each.get("name"): each for each in root.iterfind("ModelVariables/ScalarVariable")}
    for given, inner in wrapper.inputs.items():  # the input takes the place of the variable that it gives
        variables[given].set("name", inner)
        if (copy := variables.get(inner)) is not None:
            copy.set("name", given)
            variables[given].set("description", copy.get("description", ""))
            variables[given][0].attrib |= {k: v for k, v in copy[0].attrib.items() if k in ("unit", "min", "max")}
    for variable in variables.values():
        found = re.match(r"(der\(|)(\w+)(\..*)", variable.get("name"), re.DOTALL)
        if found and found[2] in wrapper.components:
            variable.set("name", found[1] + wrapper.components[found[2]] + found[3])
