"""Finds the class that a `.mo` file stands for, and the packages that it needs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lunco.errors import Place, refusal
from lunco.native import digest
from lunco.text import line_at, read_text, suggest

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"', re.DOTALL)
_NAME = r"[A-Za-z_]\w*"
_CLASS = re.compile(
    rf"\b(?P<partial>partial\s+)?(?P<kind>package|model|block|class|function|record|connector|type)\s+"
    rf"(?P<name>{_NAME})(?P<short>\s*=)?|\bend\s+(?P<end>{_NAME})\s*;"
)
_LEADING_NAME = re.compile(rf"(?<![\w.])\.?({_NAME})")


@dataclass(frozen=True)
class Source:
    """One file: where it is, and its text."""

    path: Path
    text: str

    @property
    def code(self) -> str:
        """The text with comments and strings blanked, so that offsets and lines stay."""
        return _COMMENT_OR_STRING.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), self.text)


@dataclass(frozen=True)
class Sources:
    """Everything that compiling one class reads."""

    class_name: str
    #: Where the class is declared.
    place: Place
    main: Source
    #: For each top-level class, its files by their path in a library folder.
    packages: Mapping[str, Mapping[PurePosixPath, Source]]


def content_key(files: Mapping[PurePosixPath, Source]) -> str:
    return digest(*(digest(str(name), files[name].text) for name in sorted(files)))


def gather(file: Path, class_name: str | None, folders: Sequence[Path]) -> Sources:
    """Read `file`, its own package, and each package in `folders` or beside it that they mention."""
    main = Source(file, read_text(file))
    found = re.match(rf"\s*within\s+({_NAME}(?:\.{_NAME})*)\s*;", main.code)
    within = found[1].split(".") if found else []
    classes = dict(_classes(main, within))
    runnable = [name for name, (_, can_run) in classes.items() if can_run]
    chosen = _choose(file, class_name, runnable)
    outermost = next(iter(classes), chosen).split(".")[len(within)]
    parts = [*within, outermost, "package"] if file.name == "package.mo" else [*within, outermost]

    # A file in its package's folders brings that package. A stray copy is laid over the library's package.
    in_place = len(file.parents) >= len(parts) and all(
        folder.name.split(" ")[0] == part for folder, part in zip(file.parents, parts[-2::-1], strict=False)
    )
    available = _available([file.parents[len(parts) - 1] if in_place else file.parent, *folders])
    own = _read_package(parts[0], available[parts[0]]) if len(parts) > 1 and parts[0] in available else {}
    own[PurePosixPath(*parts).with_suffix(".mo")] = main
    for depth, name in enumerate(within):
        text = f"within {'.'.join(within[:depth])};\npackage {name}\nend {name};\n"
        own.setdefault(PurePosixPath(*within[: depth + 1], "package.mo"), Source(file, text))

    packages = {parts[0]: own}
    defined = {name.split(".")[0] for name in classes}
    unread = list(own.values())
    while unread and (wanted := available.keys() - packages.keys() - defined):
        for name in sorted(wanted.intersection(_LEADING_NAME.findall(unread.pop().code))):
            packages[name] = _read_package(name, available[name])
            unread += packages[name].values()
    line = classes[chosen][0] if chosen in classes else None
    return Sources(chosen, Place(str(file), line, chosen), main, packages)


def _classes(source: Source, within: list[str]) -> Iterator[tuple[str, tuple[int, bool]]]:
    """Each class by its full name, with its line and whether it can run alone."""
    scopes: list[tuple[str, str]] = []
    for found in _CLASS.finditer(source.code):
        if found["end"]:
            if scopes and scopes[-1][0] == found["end"]:
                scopes.pop()
            continue
        can_run = found["kind"] in ("model", "block", "class") and not found["partial"]
        can_run &= all(kind == "package" for _, kind in scopes)
        name = ".".join([*within, *(scope for scope, _ in scopes), found["name"]])
        yield name, (line_at(source.text, found.start()), can_run)
        if not found["short"]:
            scopes.append((found["name"], found["kind"]))


def _choose(file: Path, wanted: str | None, runnable: list[str]) -> str:
    place = Place(str(file))
    if wanted is None:
        if not runnable:
            raise refusal("declares no model or block", "Name a file with `model Name ... end Name;`.", place)
        return runnable[0]
    for name in runnable:
        if name == wanted or name.endswith("." + wanted):
            return name
    if file.name == "package.mo" and re.fullmatch(rf"{_NAME}(\.{_NAME})+", wanted):
        return wanted  # it may be in another file of the package
    raise refusal(f"declares no model {wanted}", suggest(wanted, runnable, "Name one that it declares."), place)


def _available(folders: Sequence[Path]) -> dict[str, Path]:
    """The top-level classes in some library folders. The first folder that has a name wins."""
    found: dict[str, Path] = {}
    for folder in folders:
        itself = [folder] if (folder / "package.mo").is_file() else []
        for path in itself or sorted(folder.glob("*")):
            try:
                if path.suffix.lower() == ".mo" or (path / "package.mo").is_file():
                    found.setdefault(re.split(r"[ .]", path.name)[0], path)
            except PermissionError:
                continue
    return found


def _read_package(name: str, path: Path) -> dict[PurePosixPath, Source]:
    if path.is_file():
        return {PurePosixPath(name + ".mo"): Source(path, read_text(path))}
    return {
        PurePosixPath(name, *file.relative_to(path).parts): Source(file, read_text(file))
        for file in sorted(path.rglob("*.mo"))
        if (file.parent / "package.mo").is_file()
    }
