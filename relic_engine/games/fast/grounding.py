"""The slow, exact way through an operator, for the rules that compiled code does not cover.

The planner behind TextWorld grounds each operator and discards the effects that can never change
anything. An operator with none left is not offered, and the text takes in all that are left, even
those whose condition fails. ALFWorld's own rules never come here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import product
from math import prod

from relic_engine.games.fast import limits
from relic_engine.games.fast.domain import Domain, Operator
from relic_engine.games.fast.formulas import Clause, Literal, is_variable, type_predicate
from relic_engine.games.fast.indexes import Relation, Version
from relic_engine.games.fast.joins import join_order
from relic_engine.games.fast.limits import Meter
from relic_engine.games.fast.problem import Facts, Problem, Row
from relic_engine.games.fast.syntax import ROOT_TYPE

Atom = tuple[str, Row]
Condition = dict[Atom, bool]
Values = Mapping[str, int]
Change = tuple[Relation, Row, bool]


class Grounder:
    def __init__(self, domain: Domain, problem: Problem, meter: Meter) -> None:
        self._domain = domain
        self._problem = problem
        self._meter = meter

    def can_change(self, operator: Operator, arguments: Row) -> bool:
        return bool(self._surviving(*self._ground(operator, arguments)))

    def changes(
        self, operator: Operator, arguments: Row, is_true: Callable[[str, Row], bool]
    ) -> list[Change]:
        """The rows to put in and take out, in order."""
        precondition, effects = self._ground(operator, arguments)
        changes = [
            (Relation(predicate, len(row)), row, added)
            for added in (False, True)
            for (predicate, row), conditions in effects[added].items()
            if any(all(is_true(*a) == value for a, value in c.items()) for c in conditions)
        ]
        for (predicate, row), added in self._surviving(precondition, effects):
            changes.append((Relation(predicate, len(row), Version.TOLD), row, added))
            changes.append((Relation(predicate, len(row), Version.DENIED), row, not added))
        return changes

    def _ground(
        self, operator: Operator, arguments: Row
    ) -> tuple[Condition, dict[bool, dict[Atom, list[Condition]]]]:
        """The precondition, and the conditions under which each atom is added or deleted."""
        values = dict(zip(dict(operator.precondition.variables), arguments, strict=True))
        effects: dict[bool, dict[Atom, list[Condition]]] = {True: {}, False: {}}
        for clause, literal in operator.effects:
            ranges = [self._problem.extents.get(type_predicate(k), ()) for _, k in clause.variables]
            self._meter.charge(prod(map(len, ranges)))
            for row in product(*ranges):
                inner = values | dict(zip(dict(clause.variables), row, strict=True))
                condition = self._condition(clause, inner)
                atom = self._atom(literal, inner)
                if condition is not None and self._is_reachable(atom):
                    effects[literal.positive].setdefault(atom, []).append(condition)
        return self._condition(operator.precondition, values) or {}, effects

    def _surviving(
        self, precondition: Condition, effects: dict[bool, dict[Atom, list[Condition]]]
    ) -> list[tuple[Atom, bool]]:
        surviving = [
            (atom, True)
            for atom, conditions in effects[True].items()
            if not precondition.get(atom) and any(_agree(precondition, c) for c in conditions)
        ]
        for atom, conditions in effects[False].items():
            # A delete needs the atom to hold, and every add of it to fail.
            adds = effects[True].get(atom, [])
            self._meter.charge(len(conditions) * prod(map(len, adds)))
            if any(
                _agree(precondition, condition, {atom: True}, *({a: not v} for a, v in failing))
                for failing in product(*(add.items() for add in adds))
                for condition in conditions
            ):
                surviving.append((atom, False))
        return surviving

    def _condition(self, clause: Clause, values: Values) -> Condition | None:
        """What is left to check in a state; None if it holds in none."""
        condition: Condition = {}
        for literal in clause.literals:
            atom = self._atom(literal, values)
            possible = self._is_reachable(atom)
            if possible and literal.predicate in self._domain.fluents:
                if condition.setdefault(atom, literal.positive) != literal.positive:
                    return None
            elif possible != literal.positive:
                return None
        return condition

    def _atom(self, literal: Literal, values: Values) -> Atom:
        numbers = self._problem.numbers
        row = tuple(values[t] if is_variable(t) else numbers.get(t, -1) for t in literal.terms)
        return literal.predicate, row

    def _is_reachable(self, atom: Atom) -> bool:
        return atom[1] in self._reachable.get((atom[0], len(atom[1])), ())

    @cached_property
    def _reachable(self) -> Facts:
        """All that could become true if nothing were deleted and no negative condition failed."""
        keys = [*self._problem.facts, *((predicate, 1) for predicate in self._problem.extents)]
        facts: Facts = defaultdict(set, {key: set(self._problem.rows(*key)) for key in keys})
        facts["=", 2] = {(number, number) for number in range(len(self._problem.ids))}
        rules = []
        for operator in self._domain.operators:
            for guard, head in operator.effects:
                # Here the planner ignores the types of an effect's own variables.
                untyped = tuple((name, ROOT_TYPE) for name, _ in guard.variables)
                body = operator.precondition.literals + guard.literals
                positive = tuple(literal for literal in body if literal.positive)
                clause = Clause(operator.precondition.variables + untyped, positive)
                if head.positive:
                    rules.append((list(join_order(clause, (), self._domain)), head))
        meter = Meter(limits.REACHABILITY_BINDINGS)
        size = -1
        while size < (size := sum(map(len, facts.values()))):
            for literals, head in rules:
                found = [self._atom(head, each)[1] for each in self._solve(literals, facts, meter)]
                facts[head.predicate, len(head.terms)].update(found)
        return facts

    def _solve(self, literals: list[Literal], facts: Facts, meter: Meter) -> Iterator[Values]:
        solutions: list[dict[str, int]] = [{}]
        for literal in literals:
            if not solutions:
                break
            terms = literal.terms
            known = [i for i, t in enumerate(terms) if t in solutions[0] or not is_variable(t)]
            key = Literal(literal.predicate, tuple(terms[i] for i in known))
            matches = defaultdict(list)
            for row in facts[literal.predicate, len(terms)]:
                values = dict(zip(terms, row, strict=True))
                if tuple(values[term] for term in terms) == row:
                    matches[tuple(row[i] for i in known)].append(values)
            found = [matches[self._atom(key, each)[1]] for each in solutions]
            if len(known) < len(terms):
                meter.charge(sum(map(len, found)))
            solutions = [a | b for a, rows in zip(solutions, found, strict=True) for b in rows]
        return iter(solutions)


def _agree(*conditions: Condition) -> bool:
    merged: Condition = {}
    return all(merged.setdefault(a, v) == v for each in conditions for a, v in each.items())
