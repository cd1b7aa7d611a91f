"""A grammar's texts as Python expressions, with every symbol expanded in place."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.grammar import Grammar
from relic_engine.games.fast.indexes import Index, Relation, Version, ranks
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.source import CodeBuilder, Nest, holds, nested, packed
from relic_engine.games.fast.syntax import Typed, show
from relic_engine.games.fast.templates import (
    Each,
    Field,
    Pattern,
    Piece,
    Symbol,
    read_condition,
    read_template,
)

_TABLES = {"name": "names", "id": "ids", "type": "types"}


class Code(NamedTuple):
    """An expression, as opposed to a text that is known already."""

    expression: str


class Binding(NamedTuple):
    variable: str
    in_facts: str
    """What it matches in facts: nothing, for a parameter whose object is of a narrower type."""


class Context(NamedTuple):
    bindings: dict[tuple[str, str], Binding]
    """By placeholder, which is a name and a type."""
    nest: Nest
    symbols: tuple[str, ...]
    """Those that are being expanded."""


class Narrator:
    def __init__(self, source: CodeBuilder, grammar: Grammar) -> None:
        self._source = source
        self._rules = dict(grammar.rules)
        self._phrases = frozenset(grammar.phrases)

    def expression(
        self, template: str, parameters: Typed = (), variables: Sequence[str] = (), nest: Nest = ()
    ) -> str:
        """The text of a template, where the variables hold the action's parameters."""
        bindings = {}
        for (name, kind), variable in zip(parameters, variables, strict=False):
            in_facts = variable
            if self._source.domain.subtypes[kind]:
                in_facts = f"({variable} if types[{variable}] == {self._source.text(kind)} else -1)"
            bindings[name, kind] = Binding(variable, in_facts)
        return self._text(read_template(template), Context(bindings, nest, ()))

    def _text(self, pieces: Iterable[Piece], context: Context) -> str:
        parts = []
        for known, run in groupby(self._parts(pieces, context), lambda p: isinstance(p, str)):
            if known:
                parts.append(self._source.text("".join(map(str, run))))
            else:
                parts += [part.expression for part in run if isinstance(part, Code)]
        if len(parts) <= 2:
            return f"({' + '.join(parts) or self._source.text('')})"
        fields = "".join(f"{{{part}}}" for part in parts)
        return f'f"{fields}"'

    def _parts(self, pieces: Iterable[Piece], context: Context) -> Iterator[str | Code]:
        for piece in pieces:
            self._source.count_piece()
            if isinstance(piece, str):
                yield piece
            elif isinstance(piece, Field):
                yield self._field(piece, context)
            elif isinstance(piece, Symbol):
                yield from self._symbol(piece.name, context)
            elif piece.condition:
                yield self._each(piece, context)
            else:
                yield from self._parts(piece.body, context)

    def _field(self, field: Field, context: Context) -> Code:
        for (name, _), binding in reversed(context.bindings.items()):
            if name == field.variable:
                return Code(f"{_TABLES[field.attribute]}[{binding.variable}]")
        raise Unplayable(f"its grammar uses {show(field.variable)!r} where nothing binds it")

    def _symbol(self, name: str, context: Context) -> Iterator[str | Code]:
        if name in self._phrases:
            yield Code(self._source.phrase(name))
            return
        if name not in self._rules:
            raise Unplayable(f"its grammar does not define the symbol {show(name)!r}")
        if name in context.symbols:
            raise Unplayable(f"the recursive symbol {show(name)!r} is not supported")
        context = context._replace(symbols=(*context.symbols, name))
        limits.enforce(len(context.symbols), limits.NESTING, "levels of nesting")
        choices = ""
        for rule in self._rules[name]:
            pieces = read_template(rule.text)
            if rule.condition:
                test = self._holds(rule.condition, context)
                choices += f"{self._text(pieces, context)} if {test} else "
            elif choices:
                yield Code(f"({choices}{self._text(pieces, context)})")
                return
            else:
                yield from self._parts(pieces, context)
                return
        yield Code(f"({choices}{self._refusal(f'no rule of the symbol {show(name)!r} applies')})")

    def _refusal(self, cause: str) -> str:
        return f"refuse({self._source.text(cause)})"

    def _each(self, each: Each, context: Context) -> Code:
        steps, inner = self._match(each.condition, context)
        item = self._text(each.body, inner)
        empty = self._list_word("list_empty", context) if each.is_list else self._source.text("")
        if inner.nest == context.nest:
            return Code(f"({item} if {holds(steps)} else {empty})")
        body = ["t = []", *nested([(steps, [f"t.append({item})"])])]
        if each.is_list:
            comma = self._list_word("list_separator", context)
            last = self._list_word("list_last_separator", context)
            body += [f"if not t: return {empty}", "final = t.pop()", "if not t: return final"]
            body += [
                f"return {comma}.join(t) + {last} + final if len(t) > 1 else t[0] + {last} + final"
            ]
        else:
            body += [f"return {empty}.join(t)"]
        return Code(self._call(body, context))

    def _holds(self, condition: str, context: Context) -> str:
        steps, inner = self._match(read_condition(condition), context)
        if inner.nest == context.nest:
            return holds(steps)
        return self._call(nested([(steps, ["return True"])]), context)

    def _call(self, body: list[str], context: Context) -> str:
        # A plain function is faster than a comprehension, which would make a closure each time.
        return self._source.call([each.variable for each in context.bindings.values()], body)

    def _list_word(self, symbol: str, context: Context) -> str:
        """A grammar may leave one of these out, as long as no list comes to need it."""
        if symbol in self._phrases or symbol in self._rules:
            return self._text([Symbol(symbol)], context)
        return self._refusal(f"its grammar does not define the symbol {symbol!r}")

    def _match(self, patterns: Iterable[Pattern], context: Context) -> tuple[list[str], Context]:
        """Clauses that find the matches in TextWorld's order, and the context inside them."""
        source = self._source
        bindings, nest, steps = dict(context.bindings), context.nest, []
        for pattern in patterns:
            self._source.count_piece()
            placeholders = pattern.placeholders
            types = tuple(kind for _, kind in placeholders)
            if unknown := set(types) - source.domain.subtypes.keys():
                raise Unplayable(f"its grammar uses the undeclared type {show(min(unknown))!r}")
            key = tuple(i for i, each in enumerate(placeholders) if each in bindings)
            names = [
                bindings[each].in_facts if each in bindings else f"p{len(nest)}_{column}"
                for column, each in enumerate(placeholders)
            ]
            relation = self._relation(pattern)
            repeats = any(len(each) > 1 for each in ranks(source.domain, types).values())
            if len(key) == len(names) and not repeats:
                steps.append(f"if {packed(names)} in {source.index(Index(relation))}")
                continue
            index = Index(relation, key, types)
            steps.append(source.loop(index, names, nest))
            nest += (index,)
            for column in index.rest:
                steps += self._bind(placeholders[column], names[column], bindings)
        return steps, Context(bindings, nest, context.symbols)

    def _bind(
        self, placeholder: tuple[str, str], name: str, bindings: dict[tuple[str, str], Binding]
    ) -> list[str]:
        if placeholder in bindings:
            return [f"if {name} == {bindings[placeholder].variable}"]
        subtypes, kind = self._source.domain.subtypes, placeholder[1]
        # Distinct placeholders take distinct objects, which unrelated types do anyway.
        distinct = [
            f"if {name} != {binding.in_facts}"
            for (_, other), binding in bindings.items()
            if other == kind or other in subtypes[kind] or kind in subtypes[other]
        ]
        bindings[placeholder] = Binding(name, name)
        return distinct

    def _relation(self, pattern: Pattern) -> Relation:
        predicate, arity = pattern.predicate.removeprefix("not_"), len(pattern.placeholders)
        if predicate != pattern.predicate:
            return Relation(predicate, arity, Version.DENIED)
        version = Version.TOLD if predicate in self._source.domain.conditional else Version.TRUE
        return Relation(predicate, arity, version)
