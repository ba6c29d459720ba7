"""The outermost scope, and the class that a file stands for."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lunco.errors import Place, refusal
from lunco.modelica.front.elaborate import elaborate
from lunco.modelica.front.library import Library
from lunco.modelica.front.parser import parse
from lunco.modelica.front.scopes import NO_MODIFIER, Definition, Member, Node, Scope, member_of
from lunco.modelica.front.space import Shared, Space
from lunco.modelica.front.syntax import Class
from lunco.modelica.front.values import at
from lunco.text import suggest

_RUNNABLE = ("model", "block", "class")


class Classes:
    """All that one translation can name."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._parse = functools.cache(lambda file: parse(library.text(file), str(file)))
        self.shared = Shared(elaborate)
        self.shared.constants = Space(self.shared)
        builtins = [Class(name, "builtin", Place()) for name in ("Real", "Integer", "Boolean", "String")]
        builtins += [
            Class("StateSelect", "type", Place(), literals=("never", "avoid", "default", "prefer", "always")),
            Class("AssertionLevel", "type", Place(), literals=("warning", "error")),
            Class("ExternalObject", "class", Place(), unsupported="external objects"),
            Class("Clock", "class", Place(), unsupported="clocks"),
        ]
        outermost = Class("", "package", Place(), elements={each.name: each for each in builtins})
        top = Definition(outermost, None, stored=functools.partial(self._stored, ""))
        (self.shared.root,) = Node(top, NO_MODIFIER, self.shared.constants).scopes

    def _stored(self, prefix: str, name: str, scope: Scope) -> Definition | None:
        file = self._library.locate(prefix + name)
        written = next((each for each in self._parse(file)[1] if each.name == name), None) if file else None
        return self._define(written, prefix, scope) if written else None

    def _define(self, written: Class, prefix: str, scope: Scope) -> Definition:
        return Definition(written, scope, stored=functools.partial(self._stored, f"{prefix}{written.name}."))

    def define(self, written: Class, types: Mapping[str, Definition]) -> Definition:
        """A class that is in no file, and that can name `types`."""
        (scope,) = Node(
            Definition(Class("", "package", Place()), self.shared.root), NO_MODIFIER, self.shared.constants
        ).scopes
        for name, definition in types.items():
            _add(scope, definition, name)
        return Definition(written, scope)

    def load(self, file: Path, wanted: str | None) -> tuple[str, Definition]:
        """The class `wanted`, or the file's first model, and its full name. The file outranks the library."""
        within, classes = self._parse(file)
        scope, prefix = self.shared.root, ""
        with at(Place(str(file), 1)):
            for name in within:
                if not scope.node.has(name):  # the file stands alone, without its package
                    _add(scope, Definition(Class(name, "package", Place(str(file))), scope))
                scope, prefix = member_of(scope.node, name).package.scopes[-1], f"{prefix}{name}."
            # Its classes get a scope of their own, so that two files may each have a class of one name.
            own = Node(Definition(Class("", "package", Place()), scope), NO_MODIFIER, self.shared.constants)
            for written in classes:
                definition = self._define(written, prefix, own.scopes[0])
                _add(own.scopes[0], definition)
                if written.name not in scope.node.members:
                    _add(scope, definition)
            path = _choose(file, wanted, prefix, list(_runnable(classes, "")))
            found = functools.reduce(member_of, path.split("."), own)
        if not isinstance(found, Definition) or found.syntax.kind not in _RUNNABLE:
            raise refusal(f"{prefix}{path} is not a model", "Name a model or a block.", Place(str(file)))
        return prefix + path, found


def _add(scope: Scope, definition: Definition, name: str = "") -> None:
    name = name or definition.syntax.name
    scope.node.members[name] = Member(definition.syntax, scope, NO_MODIFIER, definition)
    scope.names.add(name)


def _runnable(classes: Sequence[object], prefix: str) -> Iterator[str]:
    for written in classes:
        if isinstance(written, Class) and written.kind == "package":
            yield from _runnable(list(written.elements.values()), f"{prefix}{written.name}.")
        elif isinstance(written, Class) and written.kind in _RUNNABLE and "partial" not in written.prefixes:
            yield prefix + written.name


def _choose(file: Path, wanted: str | None, prefix: str, runnable: list[str]) -> str:
    """The path of a class below the file's `within`."""
    place = Place(str(file))
    if wanted is None:
        if not runnable:
            raise refusal("declares no model or block", "Name a file with `model Name ... end Name;`.", place)
        return next((name for name in runnable if name == file.stem), runnable[0])
    for name in runnable:
        if f".{prefix}{name}".endswith("." + wanted):
            return name
    if file.stem == "package":  # it may be in another file of the package
        return wanted.removeprefix(prefix)
    raise refusal(f"declares no model {wanted}", suggest(wanted, runnable, "Name one that it declares."), place)
