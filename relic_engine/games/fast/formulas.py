"""PDDL conditions and effects, flattened into alternatives of literals."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.limits import Unplayable
from relic_engine.games.fast.syntax import Tree, Typed, read_typed, show

Scope = Mapping[str, str]
"""From a variable as written to its name once shadowing is resolved."""


class Literal(NamedTuple):
    predicate: str
    terms: tuple[str, ...]
    positive: bool = True

    def negated(self) -> Literal:
        return Literal(self.predicate, self.terms, not self.positive)


class Clause(NamedTuple):
    """Holds if some values of the variables make all literals true and all `absent` false."""

    variables: Typed = ()
    literals: tuple[Literal, ...] = ()
    absent: tuple[Clause, ...] = ()


class Effect(NamedTuple):
    """Sets the literal for every way in which the condition holds."""

    condition: Clause
    literal: Literal

    @property
    def is_simple(self) -> bool:
        return self.condition == Clause()


def is_variable(term: str) -> bool:
    return term.startswith("?")


def type_predicate(kind: str) -> str:
    """Holds for the objects of a type. The space keeps it apart from any name in a file."""
    return f"type {kind}"


def conjoin(left: list[Clause], right: list[Clause]) -> list[Clause]:
    limits.enforce(len(left) * len(right), limits.ALTERNATIVES, "alternatives in a condition")
    clauses = [
        Clause(a.variables + b.variables, a.literals + b.literals, a.absent + b.absent)
        for a in left
        for b in right
    ]
    for clause in clauses:
        limits.enforce(len(clause.variables), limits.VARIABLES, "variables in a condition")
        limits.enforce(
            len(clause.literals + clause.absent), limits.LITERALS, "literals in a condition"
        )
    return clauses


class FormulaReader:
    def __init__(
        self,
        arities: Mapping[str, int],
        rename_constant: Callable[[str], str] = str,
    ) -> None:
        self._arities = arities
        self._rename_constant = rename_constant
        self._serial = count()

    def declare(self, tree: Tree, scope: Scope) -> tuple[Typed, Scope]:
        inner = dict(scope)
        variables = []
        for name, kind in read_typed(tree):
            if not is_variable(name):
                raise Unplayable(f"a variable was expected in place of {show(name)!r}")
            inner[name] = f"?{next(self._serial)}"
            variables.append((inner[name], kind))
        return tuple(variables), inner

    def condition(self, tree: Tree, scope: Scope, positive: bool = True) -> list[Clause]:
        match tree:
            case ["not", part]:
                return self.condition(part, scope, not positive)
            case ["imply", premise, conclusion]:
                return self.condition(["or", ["not", premise], conclusion], scope, positive)
            case ["and" | "or" as tag, *parts] if (tag == "and") == positive:
                clauses = [Clause()]
                for part in parts:
                    clauses = conjoin(clauses, self.condition(part, scope, positive))
                return clauses
            case ["and" | "or", *parts]:
                clauses = []
                for part in parts:
                    clauses += self.condition(part, scope, positive)
                    limits.enforce(len(clauses), limits.ALTERNATIVES, "alternatives in a condition")
                return clauses
            case ["exists" | "forall" as tag, declared, part]:
                variables, inner = self.declare(declared, scope)
                found = conjoin([Clause(variables)], self.condition(part, inner, tag == "exists"))
                return found if (tag == "exists") == positive else [Clause(absent=tuple(found))]
        return [Clause(literals=(self._literal(tree, scope, positive),))]

    def effects(self, tree: Tree, scope: Scope, guards: list[Clause]) -> Iterator[Effect]:
        match tree:
            case ["and", *parts]:
                for part in parts:
                    yield from self.effects(part, scope, guards)
            case ["forall", declared, part]:
                variables, inner = self.declare(declared, scope)
                yield from self.effects(part, inner, conjoin(guards, [Clause(variables)]))
            case ["when", condition, part]:
                clauses = self.condition(condition, scope)
                if any(clause.absent for clause in clauses):
                    raise Unplayable("'forall' in the condition of a 'when' is not supported")
                yield from self.effects(part, scope, conjoin(guards, clauses))
            case ["increase", ["total-cost"], _]:
                pass  # Costs only guide a planner.
            case ["=", *_] | ["not", ["=", *_]]:
                raise Unplayable(f"the effect {show(tree)!r} is not supported")
            case ["not", atom]:
                yield from (Effect(guard, self._literal(atom, scope, False)) for guard in guards)
            case _:
                yield from (Effect(guard, self._literal(tree, scope, True)) for guard in guards)

    def _literal(self, tree: Tree, scope: Scope, positive: bool) -> Literal:
        match tree:
            case [str(predicate), *terms] if self._arities.get(predicate) == len(terms):
                return Literal(predicate, tuple(self._term(t, scope) for t in terms), positive)
            case [str(predicate), *_] if predicate in self._arities:
                raise Unplayable(f"{show(tree)!r} has the wrong number of arguments")
        raise Unplayable(f"{show(tree)!r} is neither a declared predicate nor supported PDDL")

    def _term(self, tree: Tree, scope: Scope) -> str:
        if not isinstance(tree, str):
            raise Unplayable(f"the function term {show(tree)!r} is not supported")
        if not is_variable(tree):
            return self._rename_constant(tree)
        if tree not in scope:
            raise Unplayable(f"the variable {show(tree)!r} is not declared")
        return scope[tree]
