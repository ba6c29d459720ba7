"""What can be asked of the compiler."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from lunco.errors import ModelError, Place

#: With "auto", OpenModelica takes what lunco's own compiler does not support.
COMPILERS = ("auto", "lunco", "openmodelica")


class UnsupportedError(ModelError):
    """The model may be valid, but it is beyond lunco's own compiler."""


@dataclass(frozen=True)
class Source:
    """A class in a file. With no name, the model that is named as the file is, else the file's first."""

    file: Path
    class_name: str | None = None


@dataclass(frozen=True)
class Connection:
    """Between two connectors, each given as a component and a name in it."""

    first: tuple[str, str]
    second: tuple[str, str]
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Link:
    """The equation `sink = sum(sources) × factor + offset`, where `sink` would otherwise be an input."""

    sink: str
    sources: tuple[str, ...]
    factor: float
    offset: float
    place: Place = field(compare=False)


@dataclass(frozen=True)
class Network:
    """A model that is made of components, whose inputs are its own."""

    name: str
    components: tuple[tuple[str, Source], ...]
    connections: tuple[Connection, ...]
    place: Place = field(compare=False)
    links: tuple[Link, ...] = ()


def sources_of(request: Source | Network) -> list[Source]:
    return [request] if isinstance(request, Source) else [source for _, source in request.components]
