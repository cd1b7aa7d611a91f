"""Learns the state variables, and each template's precondition over them.

A precondition is a disjunction of clauses, found by local search. It pays for each attempt that
it gets wrong, for each literal, and for each event of a variable that no other rule reads. So a
variable is kept only where it separates attempts that the rest of the state cannot.
"""

from collections.abc import Iterator, Sequence
from math import isqrt

from msgspec.structs import replace

from relic_engine.learner.experience import Attempts, Experience
from relic_engine.learner.knowledge import History, Witness
from relic_engine.learner.state import Clause, Literal, Variable, variables_of
from relic_engine.learner.tables import as_mask, rows_of
from relic_engine.learner.text import command_kinds

Clauses = tuple[Clause, ...]

MAX_CLAUSES = 3
MAX_LITERALS = 6
MAX_EVENTS = 6
ERROR = 4
"""The price of one wrong prediction, in the units in which a rule's size is priced."""


def learn_preconditions(
    experience: Experience, only: list[Variable] | None = None
) -> dict[str, Clauses]:
    """Each template's clauses, over the whole family of variables or `only` these."""
    kinds = informative_kinds(experience) if only is None else set()
    found: dict[str, Clauses] = {}
    searches = {}
    # The templates with most slots and evidence choose first, and the others share their variables.
    tables = sorted(experience.attempts.items(), key=lambda x: (-x[1].size, -len(x[1].worked)))
    for template, table in tables:
        table.refresh()
        shared = variables_of(clause for clauses in found.values() for clause in clauses)
        searches[template] = _Search(template, table, kinds, shared)
        found[template] = (
            searches[template].best(experience.variables, only) if table.worked else ()
        )
    found = _merge_variables(found, searches)
    return {template: found[template] for template in experience.attempts}


def informative_kinds(experience: Experience) -> set[str]:
    """All kinds of event but the replies that a command always gets, which add nothing to it."""
    counts = experience.kinds
    return {
        kind
        for kind, count in counts.items()
        if " -> " not in kind or count != counts[kind.partition(" -> ")[0]]
    }


def comparable_rows(table: Attempts) -> tuple[int, int]:
    """The rows that worked, and the refused ones that the types cannot explain."""
    worked = set(table.worked)
    rows = [row for rows in table.by_types.values() if not worked.isdisjoint(rows) for row in rows]
    return as_mask(table.worked), as_mask(rows) & ~as_mask(table.worked)


class _Search:
    def __init__(
        self, template: str, table: Attempts, kinds: set[str], shared: list[Variable]
    ) -> None:
        self.table, self.shared = table, shared
        self._own = {kind for kind, _ in command_kinds(template)}
        self.worked, self.refused = comparable_rows(table)
        self.kinds = {g: [k for k in seen if k in kinds] for g, seen in table.kinds.items()}
        # Chance regularities grow with the square root of the evidence, and so does the price.
        self.unit = 1 + isqrt((self.worked | self.refused).bit_count()) // 16
        self._candidates: list[tuple[Literal, int, int]] = []

    def best(self, earlier: Sequence[Variable], only: list[Variable] | None) -> Clauses:
        if not self.refused:
            return ((),)
        cheapest: dict[int, tuple[Literal, int, int]] = {}
        for literal in self._literals(earlier if only is None else only):
            if only is not None and not set(literal.variables) <= set(only):
                continue
            for signed in (literal, replace(literal, negated=True)):
                mask, price = (
                    self.table.mask(signed) & (self.worked | self.refused),
                    self._price(signed),
                )
                if mask & self.worked and (mask not in cheapest or price < cheapest[mask][2]):
                    cheapest[mask] = signed, mask, price
        self._candidates = list(cheapest.values())
        # A bold start finds long conjunctions, and a cautious one finds disjunctions.
        return min((self._cover(3, 1), self._cover(1, 4)), key=self.cost)

    def errors(self, clauses: Clauses) -> int:
        covered = self.table.covered(clauses)
        return (self.worked & ~covered | self.refused & covered).bit_count()

    def cost(self, clauses: Clauses) -> int:
        size = sum(self._price(literal) for clause in clauses for literal in clause)
        return ERROR * self.errors(clauses) + size + 6 * self.unit * len(clauses)

    def _price(self, literal: Literal) -> int:
        new = [each for each in literal.variables if each not in self.shared]
        size = sum(1 + len(each.on) + len(each.off) for each in new)
        if not literal.negated and not self._own.isdisjoint(literal.variable.on):
            size += 20  # "It works if it has worked before" is true, and worthless to a planner.
        replies = sum(" -> " in kind for each in new for kind in (*each.on, *each.off))
        return self.unit * (2 + size + literal.quantified) + replies + literal.negated

    def _literals(self, earlier: Sequence[Variable]) -> Iterator[Literal]:
        yield from self.table.literals([*self.shared, *earlier])
        for slots, kinds in self.kinds.items():
            for on in kinds:
                for off in [(), *((kind,) for kind in kinds if kind != on)]:
                    yield Literal(Variable((on,), off), slots)
                if len(slots) == 1 and " -> " not in on:
                    yield Literal(Variable((on,), exclusive=True), slots)

    def _variants(self, literal: Literal) -> Iterator[tuple[Literal, int, int]]:
        """The literal with one event more or fewer in its variable."""
        if literal.quantified:
            return
        old = literal.variable
        for kind in self.kinds[literal.slots]:
            on, off = (tuple(sorted({*kinds} ^ {kind})) for kinds in (old.on, old.off))
            changed = [replace(old, off=off)] if kind not in old.on else []
            if on and kind not in old.off and not old.exclusive:
                changed.append(replace(old, on=on))
            for variable in changed:
                if len(variable.on) + len(variable.off) <= MAX_EVENTS:
                    variant = replace(literal, variable=variable)
                    yield variant, self.table.mask(variant), self._price(variant)

    def _cover(self, reward: int, penalty: int) -> Clauses:
        rough: Clauses = ()
        best: Clauses = ()
        while len(rough) < MAX_CLAUSES:
            rough = (*rough, self._climb((), rough, reward, penalty))
            polished = list(rough)
            for position in reversed(range(len(rough))):
                others = (*polished[:position], *polished[position + 1 :])
                polished[position] = self._climb(polished[position], others, 1, 1)
            if best and self.cost(tuple(polished)) >= self.cost(best):
                break
            best = tuple(polished)
        return best

    def _climb(self, clause: Clause, others: Clauses, reward: int, penalty: int) -> Clause:
        """Adds, drops or replaces a literal for as long as that improves the clause."""
        left = ~self.table.covered(others)
        best, best_score = clause, None
        while True:
            edits = [(clause, None)] + [
                (clause[:position] + clause[position + 1 :], literal)
                for position, literal in enumerate(clause)
            ]
            for kept, dropped in edits:
                rows = self.table.covered([kept]) & left
                good, bad = rows & self.worked, rows & self.refused
                paid = sum(map(self._price, kept))
                options: list[tuple[Literal | None, int, int]] = [(None, rows, 0)]
                if len(kept) < MAX_LITERALS and bad:
                    options += self._candidates
                    options += self._variants(dropped) if dropped else ()
                for literal, mask, price in options:
                    gain = reward * (good & mask).bit_count() - penalty * (bad & mask).bit_count()
                    score = ERROR * gain - paid - price
                    if (best_score is None or score > best_score) and good & mask:
                        best, best_score = (*kept, literal) if literal else kept, score
            if best == clause:
                return clause
            clause = best


def _merge_variables(found: dict[str, Clauses], searches: dict[str, _Search]) -> dict[str, Clauses]:
    """Replaces a variable by another wherever that predicts about as well."""

    def substituted(literal: Literal, old: Variable, new: Variable) -> Literal:
        variable = new if literal.variable == old else literal.variable
        return replace(
            literal, variable=variable, among=new if literal.among == old else literal.among
        )

    variables = variables_of(clause for clauses in found.values() for clause in clauses)
    for old in list(variables):
        for new in variables:
            if new == old or new.arity != old.arity:
                continue
            merged, loss = dict(found), 0
            for template, clauses in found.items():
                if old in variables_of(clauses):
                    search = searches[template]
                    edited = tuple(tuple(substituted(x, old, new) for x in c) for c in clauses)
                    if not all(search.table.knows(x) for clause in edited for x in clause):
                        break
                    merged[template] = edited
                    loss += search.errors(edited) - search.errors(clauses) - search.unit // 2
            else:
                if loss <= 0:
                    found = merged
                    variables.remove(old)
                    break
    return found


def find_witness(
    variable: Variable, experience: Experience, found: dict[str, Clauses]
) -> Witness | None:
    """The shortest two histories that differ in outcome, and in no other condition of a rule."""
    pairs = []
    for template, clauses in found.items():
        if variable not in variables_of(clauses):
            continue
        table = experience.attempts[template]
        worked, refused = comparable_rows(table)
        covered = table.covered(clauses)
        others = [x for clause in clauses for x in clause if variable not in x.variables]
        truth = [set(rows_of(table.mask(literal))) for literal in others]
        shortest: dict[tuple[object, ...], dict[bool, tuple[int, int]]] = {}
        for outcome, mask in ((True, worked & covered), (False, refused & ~covered)):
            for row in rows_of(mask):
                episode, position = table.origins[row]
                key = episode.steps[position].command.types, *(row in rows for rows in truth)
                group = shortest.setdefault(key, {})
                group[outcome] = min(group.get(outcome, (position, row)), (position, row))
        for group in shortest.values():
            if len(group) == 2:
                histories = [_history(table, group[outcome][1]) for outcome in (True, False)]
                pairs.append(Witness(variable, *histories))
    return min(pairs, key=lambda x: len(x.worked.commands + x.refused.commands), default=None)


def _history(table: Attempts, row: int) -> History:
    episode, position = table.origins[row]
    worked = [step.command.text for step in episode.steps[:position] if step.events]
    return History(worked, episode.steps[position].command.text)
