"""Interprets the operators that compiled code does not cover: slowly, but exactly.

The planner behind TextWorld grounds each operator and discards the effects that can never change
anything. An operator with none left is not offered, and the text takes in all that are left, even
those whose condition fails. ALFWorld's own rules never come here.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from math import prod

from relic_engine.games.fast.domain import Domain, Operator
from relic_engine.games.fast.formulas import Clause, type_predicate
from relic_engine.games.fast.indexes import Relation, Version
from relic_engine.games.fast.limits import Meter, Unplayable
from relic_engine.games.fast.problem import Facts, Problem, Row
from relic_engine.games.fast.reachability import Atom, Values, atom_of, reachable_bounds
from relic_engine.games.fast.syntax import show

Condition = dict[Atom, bool]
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
                atom = atom_of(literal, inner, self._problem)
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
        # Fixed facts first: if one fails, nothing hangs on what is reachable.
        for literal in sorted(clause.literals, key=lambda x: x.predicate in self._domain.fluents):
            atom = atom_of(literal, values, self._problem)
            possible = self._is_reachable(atom)
            if possible and literal.predicate in self._domain.fluents:
                if condition.setdefault(atom, literal.positive) != literal.positive:
                    return None
            elif possible != literal.positive:
                return None
        return condition

    def _is_reachable(self, atom: Atom) -> bool:
        predicate, row = atom
        least, most = (row in facts.get((predicate, len(row)), ()) for facts in self._reachable)
        if least != most:
            raise Unplayable(
                f"an effect depends on whether the planner guesses that {show(predicate)!r} can"
                " come to hold, which is not supported"
            )
        return least

    @cached_property
    def _reachable(self) -> tuple[Facts, Facts]:
        return reachable_bounds(self._domain, self._problem)


def _agree(*conditions: Condition) -> bool:
    merged: Condition = {}
    return all(merged.setdefault(a, v) == v for each in conditions for a, v in each.items())
