"""Parses expressions, equations and statements, by the grammar of the Modelica specification."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from lunco.modelica.front.syntax import (
    COLON,
    Branching,
    Call,
    Clause,
    Comprehension,
    For,
    Literal,
    Name,
    Operation,
    Simple,
    Term,
)
from lunco.modelica.front.tokens import Tokens

T = TypeVar("T")

_SIGNS = ("+", "-", ".+", ".-")
_ENDS = ("end", "else", "elseif", "elsewhen", "equation", "algorithm", "public", "protected", "external", "annotation")


class TermParser(Tokens):
    def separated(self, item: Callable[[], T], separator: str = ",") -> list[T]:
        items = [item()]
        while self.accept(separator):
            items.append(item())
        return items

    def closed(self, result: T, closer: str) -> T:
        self.expect(closer)
        return result

    def expression(self) -> Term:
        if self.accept("if"):
            return self._conditional()
        first = self._or()
        if not self.accept(":"):
            return first
        second = self._or()
        return Operation("range", (first, second, self._or()) if self.accept(":") else (first, Literal(1), second))

    def _conditional(self) -> Term:
        condition, value = self.closed(self.expression(), "then"), self.expression()
        if self.accept("elseif"):
            return Operation("if", (condition, value, self._conditional()))
        self.expect("else")
        return Operation("if", (condition, value, self.expression()))

    def _chain(self, first: Term, operand: Callable[[], Term], *operators: str) -> Term:
        while operator := self.accept(*operators):
            first = Operation(operator, (first, operand()))
        return first

    def _or(self) -> Term:
        return self._chain(self._and(), self._and, "or")

    def _and(self) -> Term:
        return self._chain(self._relation(), self._relation, "and")

    def _relation(self) -> Term:
        if self.accept("not"):
            return Operation("not", (self._relation(),))
        left = self._sum()
        operator = self.accept("<", "<=", ">", ">=", "==", "<>")
        return Operation(operator, (left, self._sum())) if operator else left

    def _sum(self) -> Term:
        negative, first = "-" in self.accept(*_SIGNS), self._product()
        return self._chain(Operation("neg", (first,)) if negative else first, self._product, *_SIGNS)

    def _product(self) -> Term:
        return self._chain(self._power(), self._power, "*", "/", ".*", "./")

    def _power(self) -> Term:
        base = self._primary()
        operator = self.accept("^", ".^")
        return Operation(operator, (base, self._primary())) if operator else base

    def _primary(self) -> Term:
        kind = self.kind
        match kind:
            case "number":
                text = self.take()
                return Literal(int(text) if text.isdigit() and len(text) < 19 else float(text))
            case "string":
                return Literal(self.string())
            case "true" | "false":
                return Literal(self.take() == "true")
            case "end":
                return Operation(self.take())
            case "name" | ".":
                name = self.name()
                return self._subscripted(self._call(name)) if self.accept("(") else name
            case "(":
                self.take()
                items = self.separated(lambda: Operation("skip") if self.kind in (",", ")") else self.expression())
                inner = self.closed(items[0] if len(items) == 1 else Operation("()", tuple(items)), ")")
                return self._subscripted(inner)
            case "{":
                self.take()
                items = self.separated(self.expression)
                if len(items) == 1 and self.kind == "for":
                    return self.closed(self._iterated(items[0]), "}")
                return self.closed(Operation("{}", tuple(items)), "}")
            case "[":
                self.take()
                rows = self.separated(lambda: Operation("[,]", tuple(self.separated(self.expression))), ";")
                return self.closed(Operation("[;]", tuple(rows)), "]")
        raise self.error("an expression")

    def _subscripted(self, term: Term) -> Term:
        return Operation("index", (term, *self.subscripts())) if self.kind == "[" else term

    def _iterated(self, item: Term) -> Term:
        return Comprehension(item, tuple(self.separated(self._iterator))) if self.accept("for") else item

    def _iterator(self) -> tuple[str, Term]:
        return self.expect("name"), self.expression() if self.accept("in") else COLON

    def _call(self, name: Name) -> Call:
        arguments: list[Term] = []
        named: list[tuple[str, Term]] = []
        while self.kind != ")":
            if arguments or named:
                self.expect(",")
            keyword = self.closed(self.take(), "=") if self.peek(1) == "=" else ""
            value = (
                Operation("function", (self._primary(),))
                if self.accept("function")
                else self._iterated(self.expression())
            )
            if keyword:
                named.append((keyword, value))
            else:
                arguments.append(value)
        return self.closed(Call(name, tuple(arguments), tuple(named)), ")")

    def subscripts(self) -> tuple[Term, ...]:
        if not self.accept("["):
            return ()
        return self.closed(tuple(self.separated(lambda: COLON if self.accept(":") else self.expression())), "]")

    def name(self, *, subscripted: bool = True) -> Name:
        parts: list[tuple[str, tuple[Term, ...]]] = [("", ())] if self.accept(".") else []
        while True:
            parts.append((self.expect("name"), self.subscripts() if subscripted else ()))
            if self.peek(1) == "{" or not self.accept("."):
                return Name(tuple(parts))

    def description(self) -> str:
        return "".join(self.separated(self.string, "+")) if self.kind == "string" else ""

    def annotation(self) -> bool:
        """Skips one. Says whether it has `Evaluate = true`."""
        if not self.accept("annotation"):
            return False
        self.expect("(")
        depth, evaluate = 1, False
        while depth:
            word = self.take()
            depth += (word == "(") - (word == ")")
            evaluate |= word == "Evaluate" and self.peek(1) == "true"
        return evaluate

    def clauses(self) -> tuple[Clause, ...]:
        found = []
        while self.kind not in _ENDS and not self.at_initial_section():
            found.append(self._clause())
            self.description()
            self.annotation()
            self.expect(";")
        return tuple(found)

    def at_initial_section(self) -> bool:
        return self.peek() == "initial" and self.peek(1) in ("equation", "algorithm")

    def _clause(self) -> Clause:
        place = self.place
        if kind := self.accept("if", "when", "while"):
            opener = "loop" if kind == "while" else "then"
            branches = self.separated(lambda: (self.closed(self.expression(), opener), self.clauses()), "else" + kind)
            if kind == "if" and self.accept("else"):
                branches.append((Literal(True), self.clauses()))
            self.expect("end")
            return self.closed(Branching(kind, tuple(branches), place), kind)
        if self.accept("for"):
            iterators, body = self.closed(self.separated(self._iterator), "loop"), self.clauses()
            for variable, values in reversed(iterators):
                body = (For(variable, values, body, place),)
            self.expect("end")
            return self.closed(body[0], "for")
        if kind := self.accept("break", "return"):
            return Simple(kind, (), place)
        if self.accept("connect"):
            self.expect("(")
            return Simple("connect", (self.closed(self.name(), ","), self.closed(self.name(), ")")), place)
        left = self.expression()
        if kind := self.accept("=", ":="):
            return Simple(kind, (left, self.expression()), place)
        if not isinstance(left, Call):
            raise self.error("`=`")
        return Simple("call", (left,), place)
