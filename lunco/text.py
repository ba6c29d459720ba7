"""Finding and reading the files that people save, and suggesting what they meant."""

from __future__ import annotations

import codecs
import difflib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from lunco import limits
from lunco.errors import Place, refusal

_PACKAGE = Path(__file__).resolve().parent
#: The folder that holds `stages`, `wgsl` and `fmus`: the checkout's root, or a folder inside the wheel.
SHIPPED = _PACKAGE / "library" if (_PACKAGE / "library").is_dir() else _PACKAGE.parent
_NOTED: ContextVar[tuple[set[Path], ...]] = ContextVar("noted files", default=())


@contextmanager
def noting_files(into: set[Path] | None = None) -> Iterator[set[Path]]:
    """Collects the files that the block reads or looks for: a link, and also its target. Blocks may nest."""
    files = set() if into is None else into
    token = _NOTED.set((*_NOTED.get(), files))
    try:
        yield files
    finally:
        _NOTED.reset(token)


def note_file(path: Path) -> Path:
    if (collections := _NOTED.get()) and "\0" not in str(path):
        names = {Path(os.path.realpath(path)), full_path(path)}
        for files in collections:
            files |= names
    return path


def full_path(path: Path) -> Path:
    """An absolute path with no `..`, which keeps its links where it can."""
    return Path(os.path.realpath(path)) if ".." in path.parts else path.absolute()


class Typed(str):
    """A value from the command line. Its port decides whether it is text or numbers."""

    def numbers(self) -> list[float]:
        words = self.lower().replace("true", "1").replace("false", "0").strip("()[] ").split(",")
        return list(map(float, words))


def require_folders(libraries: Iterable[Path]) -> tuple[Path, ...]:
    for library in (libraries := tuple(libraries)):
        if not library.is_dir():
            raise refusal("this library is not a folder", "Check the path.", Place(str(library)))
    return tuple(library.resolve() for library in libraries)


def read_text(path: Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with `\\n` line ends and no byte-order mark."""
    try:
        limit = limits.SOURCE_SIZE if path.suffix.lower() in (".mo", ".wgsl", ".toml") else limits.TEXT_SIZE
        limit.require(note_file(path).stat().st_size / 2**20, Place(str(path)))
        data = path.read_bytes()
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}", "Check the path.", Place(str(path))) from None
    return decoded(data).replace("\r\n", "\n").replace("\r", "\n")


def decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def line_at(text: str, offset: int) -> int:
    """The line, counted from 1, that holds the character at `offset`."""
    return text.count("\n", 0, offset) + 1


def suggest(name: str, valid: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the valid names nearest to `name`, or `otherwise` if there are none."""
    names = sorted(set(valid))
    nearest = difflib.get_close_matches(name, names, n=3, cutoff=0.0)
    return f"Nearest valid names: {', '.join(nearest)}." if nearest else otherwise


def show_text(text: str | bytes) -> str:
    """A port's string in quotes, or its binary in hexadecimal, on one short line."""
    shown = json.dumps(text[:200]) if isinstance(text, str) else "0x" + text[:32].hex()
    return shown + "…" * (len(text) > (200 if isinstance(text, str) else 32))


def snake_case(name: str) -> str:
    """`rimColor` is `rim_color`, and `UVScale` is `uv_scale`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def is_within(path: str, root: str) -> bool:
    """Whether a prim is `root` or lies below it."""
    return f"{path}/".startswith(f"{root.rstrip('/')}/")


def elsewhere(prims: Sized) -> str:
    """The end of a warning that is given at the first of several prims."""
    return f" (here and on {counted(len(prims) - 1, 'other prim')})" if len(prims) > 1 else ""


def counted(count: int, noun: str) -> str:
    """`1 wire`, `2 wires`."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
