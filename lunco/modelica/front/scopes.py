"""Looks names up, and instantiates classes with their modifiers. Nothing is done until it is asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lunco import limits
from lunco.errors import Place
from lunco.modelica.front import syntax
from lunco.modelica.front.space import Binding, Space, Var
from lunco.modelica.front.syntax import COLON, Class, Component, Name, Term
from lunco.modelica.front.values import Lacking, Problem, Value, at, shape_of, size_text, tabulate
from lunco.text import suggest

_ATTRIBUTES = ("start", "fixed", "min", "max", "nominal", "unit", "displayUnit", "quantity", "stateSelect", "unbounded")
_INHERITED = frozenset(
    ("flow", "stream", "discrete", "parameter", "constant", "input", "output", "protected", "connector")
)
_DEEPEST = 100


@dataclass(frozen=True)
class Modifier:
    """A modification with its expressions bound to where they were written."""

    place: Place = field(default_factory=Place)
    binding: Binding | None = None
    arguments: Mapping[str, Modifier] = field(default_factory=dict)
    prefixes: frozenset[str] = frozenset()
    redeclared: tuple[Component | Class, Scope] | None = None

    @staticmethod
    def of(written: syntax.Modification | None, scope: Scope) -> Modifier:
        if written is None:
            return NO_MODIFIER
        term = written.value
        return Modifier(
            written.place,
            Binding(lambda: scope.value(term), written.place, author=scope.node) if term else None,
            {key: Modifier.of(argument, scope) for key, argument in written.arguments.items()},
            written.prefixes,
            (written.redeclared, scope) if written.redeclared else None,
        )

    def over(self, inner: Modifier) -> Modifier:
        """This outer modifier merged with an inner one."""
        if self is NO_MODIFIER or inner is NO_MODIFIER:
            return inner if self is NO_MODIFIER else self
        if "final" in inner.prefixes and self.binding and not self.binding.part:
            with at(self.place):
                raise Problem(f"this modifies what is final at {inner.place}")
        # A value for a whole record outranks what inner modifiers say of its fields' values.
        weaker = {key: each.unbound() for key, each in inner.arguments.items()} if self.binding else inner.arguments
        merged = {key: each.over(weaker.get(key, NO_MODIFIER)) for key, each in self.arguments.items()}
        binding, prefixes = self.binding or inner.binding, self.prefixes | (inner.prefixes - {"each"})
        return Modifier(self.place, binding, {**weaker, **merged}, prefixes, self.redeclared or inner.redeclared)

    def unbound(self) -> Modifier:
        return replace(self, binding=self.binding and replace(self.binding, outranked=True))

    def element(self, index: tuple[int, ...], shape: tuple[int, ...]) -> Modifier:
        """What one element of an array of components gets."""
        arguments = {
            key: replace(each, prefixes=each.prefixes - {"each"})
            if "each" in each.prefixes
            else each.element(index, shape)
            for key, each in self.arguments.items()
        }
        return replace(self, binding=self.binding and self.binding.element(index, shape), arguments=arguments)


NO_MODIFIER = Modifier()


@dataclass(eq=False)
class Definition:
    """A class, with the scope that it was written in and what has modified it since."""

    syntax: Class
    parent: Scope | None
    modifier: Modifier = NO_MODIFIER
    #: Finds a class that is kept in another file of this package's folder.
    stored: Callable[[str, Scope], Definition | None] | None = None

    @functools.cached_property
    def package(self) -> Node:
        """The class itself as a place to look names up in."""
        assert self.parent
        # It is known before it is filled, since a package may name itself: package P extends P.Icon.
        node = self.__dict__["package"] = Node(
            None, NO_MODIFIER, self.parent.node.space.constants, self.syntax.name + "."
        )
        node.fill(self, NO_MODIFIER)
        return node

    def bases(self) -> Iterator[Definition]:
        """Itself, and then its base for as long as it only renames another class."""
        current, trail = self, []
        for _ in range(_DEEPEST):
            yield current
            trail.append(written := current.syntax)
            if len(written.extends) != 1 or not (written.short or written.kind == "type"):
                return
            assert current.parent
            with at(written.place):
                current = current.parent.definition_of(written.extends[0].base)
        raise _endless(trail, "is defined by")


@dataclass(eq=False)
class Scope:
    """The text of one class, as part of one instance. An instance has a scope for each class that it extends."""

    node: Node
    definition: Definition
    #: What this class declares or inherits.
    names: set[str] = field(default_factory=set)

    def value(self, term: Term) -> Value:
        return self.node.space.elaborate(term, self)

    def find(self, identifier: str) -> Any:
        """What the first identifier of a name stands for: a `Definition`, or what `Member.get` gives."""
        scope, root = self, self.node.space.root
        while scope.definition.parent:
            if identifier in scope.names or scope.stores(identifier):
                return scope.node.get(identifier)
            for alias, path in sorted(scope.definition.syntax.imports, key=lambda entry: not entry[0]):
                if alias == identifier:
                    return root.follow(path)
                if not alias and (package := root.definition_of(path).package).has(identifier):
                    return package.get(identifier)
            scope = root if "encapsulated" in scope.definition.syntax.prefixes else scope.definition.parent
        if root.node.has(identifier):
            return root.node.get(identifier)
        advice = (
            suggest(identifier, self.names) + " If it is a library, pass its folder with --library or MODELICAPATH."
        )
        raise Problem(f"{identifier} is not declared", advice.strip())

    def stores(self, identifier: str) -> bool:
        stored = self.definition.stored
        if stored and identifier not in self.node.members and (found := stored(identifier, self)):
            self.node.members[identifier] = Member(found.syntax, self, NO_MODIFIER, found)
            self.names.add(identifier)
        return identifier in self.names

    def follow(self, name: Name) -> Any:
        """What a name with no subscripts stands for."""
        first, *rest = (identifier for identifier, _ in name.parts)
        found = self.find(first) if first else self.node.space.root.node
        for identifier in rest:
            found = member_of(found, identifier)
        return found

    def definition_of(self, name: Name) -> Definition:
        if not isinstance(found := self.follow(name), Definition):
            raise Problem(f"{name} is not a class")
        return found


def member_of(owner: Any, identifier: str) -> Any:
    """A member of an instance or a class, or a literal of an enumeration."""
    if isinstance(owner, Definition):
        *_, base = owner.bases()
        if base.syntax.literals is not None:
            return owner.parent and owner.parent.node.space.literal(base.syntax, identifier)
        owner = owner.package
    if not isinstance(owner, Node):
        raise Problem(f"there is no {identifier} in what has no members")
    if not owner.has(identifier):
        raise Problem(
            f"{owner.prefix.rstrip('.') or 'the library'} has no {identifier}", suggest(identifier, owner.members)
        )
    return owner.get(identifier)


@dataclass(eq=False)
class Member:
    written: Component | Class
    scope: Scope
    modifier: Modifier
    made: Any = None
    busy: bool = False


class Absent:
    """A conditional component whose condition is false."""


class Node:
    """One instance of a class: the model, a component, a package, or the variables of a function."""

    def __init__(
        self,
        definition: Definition | None,
        modifier: Modifier,
        space: Space,
        prefix: str = "",
        parent: Node | None = None,
        prefixes: frozenset[str] = frozenset(),
    ) -> None:
        self.space, self.prefix, self.parent, self.prefixes = space, prefix, parent, prefixes
        self.members: dict[str, Member] = {}
        #: Those of its bases first.
        self.scopes: list[Scope] = []
        self._begun: list[Scope] = []
        self._whole = modifier.binding
        if definition:
            self.fill(definition, modifier)

    def fill(self, definition: Definition, modifier: Modifier) -> None:
        self.kind = definition.syntax.kind
        self._nesting: tuple[Class, ...] = (*(self.parent._nesting if self.parent else ()), definition.syntax)
        if self.prefix.count(".") > _DEEPEST:
            raise _endless(self._nesting, "contains")
        self._expand(definition, modifier, ())

    def _expand(self, definition: Definition, outer: Modifier, heirs: tuple[Class, ...]) -> Scope:
        written, modifier = definition.syntax, outer.over(definition.modifier)
        if written.unsupported:
            raise Lacking(f"{written.unsupported} ({written.name})")
        if len(heirs) > _DEEPEST:
            raise _endless(heirs, "extends")
        self.space.shared.instances += 1
        limits.INSTANCES.require(self.space.shared.instances, written.place)
        scope = Scope(self, definition, set(written.elements))
        self._begun.append(scope)
        own = {
            key: Member(each, scope, modifier.arguments.get(key, NO_MODIFIER)) for key, each in written.elements.items()
        }
        self.members |= {key: member for key, member in own.items() if isinstance(member.written, Class)}
        passed = dict(modifier.arguments)
        for key, element in written.elements.items():
            if "redeclare" in element.prefixes:
                passed[key] = passed.get(key, NO_MODIFIER).over(Modifier(element.place, redeclared=(element, scope)))
                del own[key]
                self.members.pop(key, None)
        for extends in written.extends:
            with at(extends.modification.place):
                # `A = B(k = k)` means the k outside.
                where = definition.parent if written.short and definition.parent else scope
                given = Modifier.of(extends.modification, where)
                base = self._expand(
                    where.definition_of(extends.base),
                    replace(modifier, arguments=passed, binding=None).over(given),
                    (*heirs, written),
                )
                _require_known(given, base.names, str(extends.base))
                scope.names |= base.names
        for key, member in own.items():
            other = self.members.get(key, member).written
            if (
                isinstance(other, Component)
                and isinstance(member.written, Component)
                and not other.is_like(member.written)
            ):
                with at(member.written.place):
                    raise Problem(f"{key} is also declared, differently, at {other.place}", "Modify it in `extends`.")
        self.members |= own
        if all(other.definition.syntax is not written for other in self.scopes):  # a base reached twice counts once
            self.scopes.append(scope)
        if not heirs:
            _require_known(modifier, scope.names, written.name)
        return scope

    def has(self, identifier: str) -> bool:
        return identifier in self.members or any(scope.stores(identifier) for scope in self._begun)

    def components(self) -> Iterator[tuple[str, Any]]:
        """The components that this instance owns, by name."""
        for key, member in list(self.members.items()):
            if isinstance(member.written, Component) and not _is_outer(member.written):
                made = self.get(key)
                if made is not Absent:
                    yield key, made

    def get(self, identifier: str) -> Any:
        """A `Definition`, a `Var`, a `Node`, an array of either of those, or `Absent`."""
        member = self.members[identifier]
        if member.made is None:
            with at(member.written.place):
                if member.busy:
                    raise Problem(f"the declaration of {identifier} depends on itself")
                member.busy = True
                try:
                    member.made = self._make(member)
                finally:
                    member.busy = False
        return member.made

    def _make(self, member: Member) -> Any:
        original = member.written
        written, scope = member.modifier.redeclared or (original, member.scope)
        modifier, constraint = replace(member.modifier, redeclared=None), Modifier.of(original.constraint, member.scope)
        if isinstance(written, Class) or isinstance(original, Class):
            if not isinstance(written, Class):
                raise Problem(f"the class {written.name} is redeclared as a component")
            if written.short and constraint.arguments:  # what it says itself outranks its constraint
                own = written.extends[0].modification.arguments
                constraint = replace(
                    constraint, arguments={k: v for k, v in constraint.arguments.items() if k not in own}
                )
            return Definition(written, scope, modifier.over(constraint))
        if _is_outer(original):
            return self._inner(original, member.scope)
        if original.condition and not self.space.truth(member.scope.value(original.condition)):
            return Absent
        declared = Modifier.of(written.modification, scope)
        if written is not original and not original.constraint:
            constraint = Modifier.of(original.modification, member.scope)
        final = frozenset(["final"]) & written.prefixes
        modifier = modifier.over(replace(declared, prefixes=final)).over(constraint)
        if self._whole and (not member.modifier.binding or member.modifier.binding.outranked):
            modifier = replace(modifier, binding=self._whole.field(original.name))
        dimensions = [(term, scope) for term in written.dimensions] or [(t, member.scope) for t in original.dimensions]
        prefixes = written.prefixes | original.prefixes | (modifier.prefixes & {"final"})
        prefixes |= self.prefixes & _INHERITED if self.kind in ("record", "connector") else frozenset()
        return self._instantiate(member, written, scope.definition_of(written.type), modifier, dimensions, prefixes)

    def _inner(self, written: Component, scope: Scope) -> Any:
        """The nearest `inner` of that name. If there is none, the model gets one with default values."""
        node = self
        while node.parent:
            node = node.parent
            if written.name in node.members and "inner" in node.members[written.name].written.prefixes:
                return node.get(written.name)
        if written.name in node.members:
            raise Problem(f"there is no inner {written.name}", "Declare it `inner` in an enclosing model.")
        node.members[written.name] = Member(replace(written, prefixes=frozenset(["inner"])), scope, NO_MODIFIER)
        return node.get(written.name)

    def _instantiate(
        self,
        member: Member,
        written: Component,
        definition: Definition,
        modifier: Modifier,
        dimensions: list[tuple[Term, Scope]],
        prefixes: frozenset[str],
    ) -> Any:
        chain = list(definition.bases())
        for link in chain:
            dimensions += [(term, link.parent) for term in link.syntax.dimensions if link.parent]
            prefixes |= link.syntax.prefixes & {"input", "output"}
        if any(link.syntax.kind == "connector" for link in chain):
            prefixes |= {"connector"}
        base, open_ended = chain[-1].syntax, any(term == COLON for term, _ in dimensions)
        if "partial" in base.prefixes and self.kind != "package":
            raise (Lacking("functions as arguments") if base.kind == "function" else Problem(f"{base.name} is partial"))
        given = modifier.binding or modifier.arguments.get("start", NO_MODIFIER).binding
        if open_ended and not given:
            raise Problem(f"the size of {written.name} is unknown", "Give it a value, or a size.")
        shape = shape_of(given.value) if open_ended and given else self._shape(dimensions)

        def label(index: tuple[int, ...]) -> str:
            return self.prefix + written.name + (f"[{','.join(str(i + 1) for i in index)}]" if index else "")

        if base.kind == "builtin" or base.literals is not None:
            for link in chain[:-1]:
                assert link.parent
                modifier = modifier.over(link.modifier).over(
                    Modifier.of(link.syntax.extends[0].modification, link.parent)
                )
            _require_known(modifier, set(_ATTRIBUTES), base.name)
            bindings = {key: each.binding for key, each in modifier.arguments.items() if each.binding}
            bindings |= {"": modifier.binding} if modifier.binding else {}
            kind = self.space.type_name(base)
            made = tabulate(shape, lambda i: Var(label(i), kind, prefixes, written, self, bindings, i, shape))
        else:
            made = tabulate(
                shape,
                lambda i: Node(
                    definition,
                    modifier.element(i, shape) if i else modifier,
                    self.space,
                    label(i) + ".",
                    self,
                    prefixes,
                ),
            )
        if open_ended:  # the other sizes may speak of the array itself: A[:, size(A, 1)]
            member.made = made
            if len(dimensions) != len(shape) or self._shape(dimensions, shape) != shape:
                raise Problem(f"{written.name} cannot take {size_text(shape)}")
        return made

    def _shape(self, dimensions: list[tuple[Term, Scope]], known: tuple[int, ...] = ()) -> tuple[int, ...]:
        sizes = []
        for axis, (term, scope) in enumerate(dimensions):
            value = None if term == COLON else scope.value(term)
            # A type as a dimension stands for all of its values.
            sizes.append(
                known[axis]
                if value is None
                else len(value)
                if isinstance(value, np.ndarray)
                else self.space.whole(value)
            )
        if min(sizes, default=0) < 0:
            raise Problem("an array's size is negative")
        return tuple(sizes)


def _endless(trail: Sequence[Class], verb: str) -> Problem:
    """Names the cycle in which a chain of classes ends, if it does."""
    names = [each.name for each in trail]
    if earlier := [index for index, each in enumerate(trail[:-1]) if each is trail[-1]]:
        return Problem(f"{names[-1]} {verb} itself: {' → '.join(names[earlier[-1] :])}", "Break the cycle.")
    return Problem(f"{names[0]} {verb} classes that are nested over {_DEEPEST} deep", "Nest fewer.")


def _is_outer(written: Component) -> bool:
    if {"inner", "outer"} <= written.prefixes:
        raise Lacking("`inner outer`")
    return "outer" in written.prefixes


def _require_known(modifier: Modifier, names: set[str], owner: str) -> None:
    for key, argument in modifier.arguments.items():
        if key not in names:
            with at(argument.place):
                raise Problem(f"{owner} has no {key} to modify", suggest(key, names))
