"""Parses a Modelica file into classes."""

from __future__ import annotations

from dataclasses import replace

from lunco.errors import InputError, Place, refusal
from lunco.modelica.front.syntax import Call, Class, Component, Extends, Modification, Name, Operation, name
from lunco.modelica.front.terms import TermParser

_KINDS = ("model", "block", "class", "record", "connector", "type", "package", "function")
_CLASS_PREFIXES = ("encapsulated", "partial", "expandable", "operator", "pure", "impure")
_ELEMENT_PREFIXES = ("redeclare", "each", "final", "inner", "outer", "replaceable")
_TYPE_PREFIXES = ("flow", "stream", "discrete", "parameter", "constant", "input", "output")


def parse(text: str, file: str) -> tuple[list[str], list[Class]]:
    """The packages of the `within` clause, and the classes."""
    parser = _Parser(text, file)
    within, classes = [], []
    if parser.accept("within"):
        within = [] if parser.kind == ";" else str(parser.name()).split(".")
        parser.expect(";")
    try:
        while parser.kind:
            classes.append(parser.closed(parser.definition(parser.words("final")), ";"))
    except RecursionError:
        raise refusal("classes, clauses or conditions are nested too deeply", "Nest fewer.", parser.place) from None
    return within, classes


def _twice(what: str, place: Place) -> InputError:
    return refusal(f"{what} twice", "Remove one of them.", place)


class _Parser(TermParser):
    def words(self, *kinds: str) -> frozenset[str]:
        return frozenset(iter(lambda: self.accept(*kinds), ""))

    def definition(self, prefixes: frozenset[str]) -> Class:
        place = self.place
        prefixes |= self.words(*_CLASS_PREFIXES)
        kind = self.accept(*_KINDS) or ("package" if "operator" in prefixes else "")
        if not kind:
            raise self.error("`model`, `package` or another kind of class")
        extending = self.accept("extends")
        found = Class(self.expect("name"), kind, place, prefixes)
        if "expandable" in prefixes:
            found.unsupported = "expandable connectors"
        if self.accept("="):
            return self._short(found)
        if extending:
            found.unsupported = f"`{kind} extends`"
            self._modification()
        self.description()
        self._composition(found)
        if self.peek() != found.name:
            raise self.error(f"`{found.name}`")
        return self.closed(found, "name")

    def _short(self, found: Class) -> Class:
        if self.accept("enumeration"):
            self.expect("(")
            found.literals = self.closed(() if self.accept(":") else tuple(self.separated(self._literal)), ")")
        else:
            found.short, found.prefixes = True, found.prefixes | self.words("input", "output")
            base, found.dimensions = self.name(subscripted=False), self.subscripts()
            found.extends.append(Extends(base, self._modification()))
        self._comment()
        return found

    def _literal(self) -> str:
        literal = self.expect("name")
        self._comment()
        return literal

    def _comment(self) -> tuple[str, bool]:
        return self.description(), self.annotation()

    def _composition(self, found: Class) -> None:
        visibility: frozenset[str] = frozenset()
        while not self.accept("end"):
            if word := self.accept("public", "protected"):
                visibility = frozenset([word])
                continue
            if self.kind in ("equation", "algorithm") or self.at_initial_section():
                heading = f"{self.take()} {self.take()}" if self.kind == "name" else self.take()
                found.sections.append((heading, self.clauses()))
                continue
            if self.kind == "annotation":
                self.annotation()
            elif self.accept("external"):
                self._external(found)
            elif self.accept("import"):
                self._import(found)
            elif self.accept("extends"):
                found.extends.append(Extends(self.name(), self._modification()))
                self.annotation()
            else:
                for element in self._elements(visibility | self.words(*_ELEMENT_PREFIXES), several=True):
                    if found.elements.setdefault(element.name, element) is not element:
                        raise _twice(f"{element.name} is declared", element.place)
            self.expect(";")

    def _external(self, found: Class) -> None:
        self.accept("string")
        call = self.expression() if self.kind == "name" else Call(name(found.name), ())
        call = self.expression() if self.accept("=") else call
        if not isinstance(call, Call):
            raise self.error("a call")
        found.external = call
        self.annotation()

    def _import(self, found: Class) -> None:
        alias = self.closed(self.take(), "=") if self.peek(1) == "=" else ""
        path = self.name()
        if self.accept(".*"):
            found.imports.append(("", path))
        elif self.accept("."):
            self.expect("{")
            for item in self.closed(self.separated(lambda: self.expect("name")), "}"):
                found.imports.append((item, Name((*path.parts, (item, ())))))
        else:
            found.imports.append((alias or path.parts[-1][0], path))
        self._comment()

    def _elements(self, prefixes: frozenset[str], *, several: bool) -> list[Component | Class]:
        if self.kind in (*_KINDS, *_CLASS_PREFIXES):
            found = self.definition(prefixes)
            found.constraint = self._constraint()
            return [found]
        prefixes |= self.words(*_TYPE_PREFIXES)
        if self.kind not in ("name", "."):
            raise self.error("a declaration or `end`")
        kind, shared = self.name(subscripted=False), self.subscripts()

        def declaration() -> Component:
            place, identifier, dimensions = self.place, self.expect("name"), self.subscripts()
            modification = self._modification()
            condition = self.expression() if self.accept("if") else None
            description, evaluate = self._comment()
            own = prefixes | {"evaluate"} if evaluate else prefixes
            return Component(identifier, kind, modification, place, dimensions + shared, own, condition, description)

        components = self.separated(declaration) if several else [declaration()]
        constraint = self._constraint()
        return [replace(component, constraint=constraint) for component in components]

    def _constraint(self) -> Modification | None:
        if not self.accept("constrainedby"):
            return None
        self.name()
        modification = self._modification()
        self._comment()
        return modification

    def _modification(self) -> Modification:
        found = Modification(self.place)
        if self.accept("(") and not self.accept(")"):
            for key, argument in self.closed(self.separated(self._argument), ")"):
                _insert(found, key, argument)
        if self.accept("=", ":="):
            found.value = Operation("break") if self.accept("break") else self.expression()
        return found

    def _argument(self) -> tuple[str, Modification]:
        place, prefixes = self.place, self.words(*_ELEMENT_PREFIXES)
        if prefixes & {"redeclare", "replaceable"}:
            (element,) = self._elements(prefixes, several=False)
            return element.name, Modification(place, prefixes=prefixes & {"each"}, redeclared=element)
        first, *rest = (identifier for identifier, _ in self.name(subscripted=False).parts)
        found = self._modification()
        found.prefixes = prefixes
        self.description()
        for identifier in reversed(rest):
            found = Modification(place, arguments={identifier: found})
        return first, found


def _insert(into: Modification, key: str, new: Modification) -> None:
    """`a.b = 1, a.c = 2` is `a(b = 1, c = 2)`."""
    old = into.arguments.setdefault(key, new)
    if old is not new:
        if old.value and new.value:
            raise _twice(f"{key} is modified", new.place)
        old.value, old.redeclared = old.value or new.value, old.redeclared or new.redeclared
        old.prefixes |= new.prefixes
        for inner, argument in new.arguments.items():
            _insert(old, inner, argument)
