"""Which facts the planner believes could ever hold: it ignores deletes and negative conditions.

It also skips some comparisons of variables, depending on the order in which it joins. So two
bounds are computed here, and only an answer on which they agree can be relied on.
"""

from collections import defaultdict
from collections.abc import Mapping

from relic_engine.games.fast import limits
from relic_engine.games.fast.domain import Domain, Operator
from relic_engine.games.fast.formulas import Clause, Effect, Literal, is_variable
from relic_engine.games.fast.joins import join_order
from relic_engine.games.fast.limits import Meter
from relic_engine.games.fast.problem import Facts, Problem, Row
from relic_engine.games.fast.syntax import ROOT_TYPE

Atom = tuple[str, Row]
Values = Mapping[str, int]
_Rule = tuple[list[Literal], Literal]


def atom_of(literal: Literal, values: Values, problem: Problem) -> Atom:
    row = (values[t] if is_variable(t) else problem.numbers.get(t, -1) for t in literal.terms)
    return literal.predicate, tuple(row)


def reachable_bounds(domain: Domain, problem: Problem) -> tuple[Facts, Facts]:
    """The facts that it surely finds, and those that it may."""
    strict, loose = (
        [
            _rule(operator, effect, domain, loosely)
            for operator in domain.operators
            for effect in operator.effects
            if effect.literal.positive
        ]
        for loosely in (False, True)
    )
    least = _closure(strict, problem)
    return least, least if loose == strict else _closure(loose, problem)


def _rule(operator: Operator, effect: Effect, domain: Domain, loosely: bool) -> _Rule:
    guard, head = effect

    def is_kept(literal: Literal, in_guard: bool) -> bool:
        variables = list(filter(is_variable, literal.terms))
        repeats = len(set(variables)) < len(variables)
        strays = in_guard and not set(variables) <= set(head.terms)
        return literal.positive and not (loosely and (repeats or strays))

    body = [each for each in operator.precondition.literals if is_kept(each, in_guard=False)]
    body += [each for each in guard.literals if is_kept(each, in_guard=True)]
    # The planner ignores the types of an effect's own variables.
    used = {term for literal in (head, *body) for term in literal.terms}
    untyped = tuple((name, ROOT_TYPE) for name, _ in guard.variables if name in used)
    clause = Clause(operator.precondition.variables + untyped, tuple(body))
    return list(join_order(clause, (), domain)), head


def _closure(rules: list[_Rule], problem: Problem) -> Facts:
    keys = [*problem.facts, *((predicate, 1) for predicate in problem.extents)]
    facts: Facts = defaultdict(set, {key: set(problem.rows(*key)) for key in keys})
    facts["=", 2] = {(number, number) for number in range(len(problem.ids))}
    meter = Meter(limits.REACHABILITY_BINDINGS)
    size = -1
    while size < (size := sum(map(len, facts.values()))):
        for body, head in rules:
            found = [
                atom_of(head, each, problem)[1] for each in _solve(body, facts, problem, meter)
            ]
            facts[head.predicate, len(head.terms)].update(found)
    return facts


def _solve(
    body: list[Literal], facts: Facts, problem: Problem, meter: Meter
) -> list[dict[str, int]]:
    solutions: list[dict[str, int]] = [{}]
    for predicate, terms, _ in body:
        if not solutions:
            break
        known = [i for i, term in enumerate(terms) if term in solutions[0] or not is_variable(term)]
        key = Literal(predicate, tuple(terms[i] for i in known))
        matches = defaultdict(list)
        for row in facts[predicate, len(terms)]:
            values = dict(zip(terms, row, strict=True))
            if tuple(values[term] for term in terms) == row:
                matches[tuple(row[i] for i in known)].append(values)
        found = [matches[atom_of(key, each, problem)[1]] for each in solutions]
        if len(known) < len(terms):
            meter.charge(sum(map(len, found)))
        solutions = [a | b for a, rows in zip(solutions, found, strict=True) for b in rows]
    return solutions
