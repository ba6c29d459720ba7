"""Finds `omc`, and runs scripts in it through the cache."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lunco.errors import Diagnostic, InputError, Place, Severity
from lunco.native import cached, digest, file_digest
from lunco.text import note_file

HOW_TO_GET = (
    "Install OpenModelica (`conda install -c conda-forge omcompiler`, or from openmodelica.org), "
    "and put omc on the PATH or set OPENMODELICAHOME."
)
#: The class that is translated, and the name of its file and of its binary.
WRAPPER = "lunco_model"
_FLAGS = ("--loadMissingLibraries=false", "--allowNonStandardModelica=nonStdIntegersAsEnumeration", "--locale=C")
_MESSAGE = re.compile(r"^(?:\[(.*):(\d+):\d+-\d+:\d+:\w+\] )?(Error|Warning|Notification): ", re.MULTILINE)
_REMEDY = "Correct the model."


def find_omc() -> Path | None:
    """The one in OPENMODELICAHOME if that is set, else the one on the PATH."""
    home = os.environ.get("OPENMODELICAHOME")
    found = shutil.which("omc", path=str(Path(home, "bin")) if home else None)
    return Path(found).resolve() if found else None


def quoted(text: str) -> str:
    """A Modelica string."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Omc:
    """`omc` with some files loaded. Messages that name no file of the user's are given at `place`."""

    def __init__(self, program: Path, files: Sequence[Path], place: Place) -> None:
        self.program, self.files, self.place = program, files, place
        holders = (
            file.parent for file in files if file.name == "package.mo" and file.parent in Path(place.file).parents
        )
        self._home, found = next(holders, files[-1].parent), program.stat()
        contents = (f"{path} {file_digest(note_file(path))}" for file in files for path in _read_with(file))
        self._key = digest(repr((program, found.st_size, found.st_mtime_ns, _FLAGS)), *contents)

    def run(self, wrapper: str, commands: Sequence[str], keep: Callable[[Path, Path], bool], salt: str = "") -> Path:
        """The cache entry that `keep` fills from the folder in which the commands ran. It says if they succeeded."""
        loads = [f"loadFile({quoted(file.as_posix())}, uses = false)" for file in self.files]
        if any(file.parent.name.split(" ")[0] == "ModelicaServices" for file in self.files):
            loads.append(f"loadString({quoted(Path(__file__).with_name('loadResource.mo').read_text())}, uses = false)")
        # The functions that the wrapper inherits look for their resources beside the file that it claims to be from.
        beside = (self._home / f"{WRAPPER}.mo").as_posix()
        loads.append(f"loadString({quoted(wrapper)}, {quoted(beside)}, uses = false)")
        report = "said := getErrorString()", 'writeFile("messages", said)'  # as one call, it loses them
        script = "".join(f"{line};\n" for line in (*loads, *commands, *report))

        def build(entry: Path) -> None:
            with tempfile.TemporaryDirectory(prefix=".omc-", dir=entry) as scratch:
                work = Path(scratch)
                (work / "run.mos").write_text(script, "utf-8", "surrogateescape")
                said = self._execute(work)
                if not keep(work, entry):
                    errors = [each for each in self.messages(said) if each.severity == "error"]
                    silent = f"OpenModelica failed: {said.strip()[-1000:] or 'it gave no reason'}"
                    raise InputError(*errors or [Diagnostic("error", self.place, silent, f"Check {self.program}.")])
                (entry / "messages").write_text(said, "utf-8")

        return cached("openmodelica", digest(self._key, script, salt), build, foreign=True)

    def _execute(self, work: Path) -> str:
        # omc downloads an index of packages when it misses one and has no index. This home has an empty one.
        (libraries := work / ".openmodelica" / "libraries").mkdir(parents=True)
        (libraries / "index.json").write_text('{"libs": {}}')
        home = {"HOME": str(work), "APPDATA": str(work), "OPENMODELICALIBRARY": str(libraries)}
        try:
            done = subprocess.run(
                [self.program, *_FLAGS, "run.mos"],
                cwd=work,
                env=os.environ | home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except OSError as error:
            return f"it cannot be started: {error.strerror}"
        if (work / "messages").is_file():
            return (work / "messages").read_text("utf-8", "replace")
        return f"{(done.stdout + done.stderr).decode(errors='replace')}\nIt ended with status {done.returncode}."

    def messages(self, said: str) -> list[Diagnostic]:
        kinds: dict[str, Severity] = {"Error": "error", "Warning": "warning", "Notification": "note"}
        parts, found = _MESSAGE.split(said)[1:], []
        for file, line, kind, text in zip(*[iter(parts)] * 4, strict=True):
            own = file and not file.endswith(f"{WRAPPER}.mo") and Path(file).is_file()
            place = Place(file, int(line)) if own else self.place
            text = re.sub(rf"\b{WRAPPER}\b", "the model", text.strip())
            found.append(Diagnostic(kinds[kind], place, f"OpenModelica: {text}", _REMEDY if kind == "Error" else ""))
        return list(dict.fromkeys(found))


def _read_with(file: Path) -> Iterator[Path]:
    """What loading a file may read: its package, its resources, and the C beside it."""
    if file.name == "package.mo":
        tree = file.parent
    else:
        tree = file.with_name("Resources")
        yield from (file, *sorted(file.parent.glob("*.[ch]")))
    for folder, inner, names in os.walk(tree):
        inner[:] = sorted(name for name in inner if name not in ("Images", "Documentation") and name[0] != ".")
        yield from (path for name in sorted(names) if (path := Path(folder, name)).is_file())
