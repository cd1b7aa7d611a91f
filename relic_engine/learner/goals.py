"""Learns what a form of task asks: the simplest state that is a win, and never anything else."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice, permutations

from msgspec.structs import replace

from relic_engine.learner.experience import Experience, Outcomes
from relic_engine.learner.knowledge import Goal, Knowledge
from relic_engine.learner.state import Clause, Literal, Variable
from relic_engine.learner.tables import as_mask
from relic_engine.learner.text import Things, command_events, command_kinds, things_in, type_of

BEAM = 8
MAX_LITERALS = 4


def learn_goal(experience: Experience, form: str, model: Knowledge) -> Goal | None:
    best: tuple[int, Goal] | None = None
    for table in experience.outcomes.get(form, ()):
        if any(table.wins):
            table.refresh()
            score, clause = _best_clause(
                table, list(_candidates(table, experience, model)), experience.variables
            )
            if clause and (best is None or score > best[0]):
                best = score, Goal(clause, table.count, table.counted)
    return best[1] if best else None


def _candidates(table: Outcomes, experience: Experience, model: Knowledge) -> Iterator[Literal]:
    for literal in table.literals(experience.variables):
        if literal.slots and max(literal.slots) < table.slots:
            yield literal
    deeds = [kind for t in model.rules for kind, slots in command_kinds(t) if len(slots) == 1]
    for slot in range(table.slots):
        seen = [kind for kind in deeds if kind in table.kinds[slot,]]
        yield from (Literal(Variable((on,)), (slot,)) for on in seen)
        for on in seen:
            yield from (Literal(Variable((on,), (off,)), (slot,)) for off in seen if off != on)


def _mask(table: Outcomes, literal: Literal) -> int:
    """The rows in which the literal holds of every copy of the counted slot."""
    mask = table.mask(literal)
    for copy in range(table.slots, table.size):
        slots = tuple(copy if slot == table.counted else slot for slot in literal.slots)
        mask &= table.mask(replace(literal, slots=slots))
    return mask


def _best_clause(
    table: Outcomes, literals: list[Literal], kept: list[Variable]
) -> tuple[int, Clause]:
    """Beam search. A clause covers a win if it holds for any of the win's rows."""
    wins, not_won = [as_mask(rows) for rows in table.wins], as_mask(table.not_won)
    masks: dict[int, Literal] = {}
    for literal in literals:
        mask = _mask(table, literal)
        if 4 * sum(bool(mask & win) for win in wins) >= sum(map(bool, wins)):
            masks.setdefault(mask, literal)
    beam: list[tuple[int, Clause, int]] = [(0, (), table.everything)]
    best: tuple[int, Clause] | None = None
    coverage: dict[int, int] = {}
    for _ in range(MAX_LITERALS):
        grown: dict[int, tuple[int, Clause, int]] = {}
        for _, clause, rows in beam:
            for mask, literal in masks.items():
                both, longer = rows & mask, (*clause, literal)
                if both != rows and (covered := sum([1 for win in wins if both & win])):
                    score = 24 * covered - 48 * (both & not_won).bit_count()
                    score -= _price(longer, table.slots, kept)
                    if both not in grown or score > grown[both][0]:
                        grown[both], coverage[both] = (score, longer, both), covered
        ranked = sorted(grown.values(), key=lambda each: -each[0])
        # Rare literals score well at first, so half of the beam is kept for those that cover most.
        broad = sorted(ranked[BEAM:], key=lambda each: -coverage[each[2]])
        beam = ranked[:BEAM] + broad[:BEAM]
        if beam and (best is None or beam[0][0] > best[0]):
            best = beam[0][:2]
    return best or (0, ())


def _price(clause: Clause, slots: int, kept: list[Variable]) -> int:
    """Among goals that fit alike, prefers few plain, kept variables that cover all the slots."""
    unmentioned = slots - len({slot for literal in clause for slot in literal.slots})
    return 4 * unmentioned + sum(
        5 - len(x.slots) + 2 * x.quantified + (0 if x.variable in kept else 1 + len(x.variable.off))
        for x in clause
    )


def learn_contract(experience: Experience) -> str:
    """What a search is for: the commonest first step, in a win, on a thing that had to be found."""
    firsts: Counter[str] = Counter()
    for episode in (each for each in experience.episodes if each.steps and each.steps[-1].won):
        hidden = set(experience.task(episode.intro)[1]) - set(
            map(type_of, things_in(episode.intro))
        )
        deeds = (x for step in episode.steps if step.events for x in command_events(step.command))
        kinds = (kind for kind, (x, *rest) in deeds if not rest and type_of(x) in hidden)
        firsts.update(islice(kinds, 1))
    return max(firsts, key=firsts.__getitem__, default="")


def guesses(experience: Experience, form: str, types: Things, model: Knowledge) -> dict[Goal, int]:
    """Goals worth trying for an unsolved task, each with how often it has held without a win."""
    atoms = list(dict.fromkeys(_achievable(types, model)))
    possible = {(kind, atom.slots) for atom in atoms for kind in atom.variable.on}
    goals = [
        goal
        for goal in model.goals.values()
        if all(x.quantified or (x.variable.on[0], x.slots) in possible for x in goal.clause)
    ]
    if (current := model.goals.get(form)) and len(current.clause) < MAX_LITERALS:
        goals += [replace(current, clause=(*current.clause, atom)) for atom in atoms]
    goals += [Goal((atom,)) for atom in atoms]
    goals += [Goal(pair) for pair in combinations(atoms, 2)]
    goals += [Goal((atom,), 2, slot) for atom in atoms for slot in atom.slots]
    everything = set(range(len(types)))
    refuted = {g: 0 for g in goals if {slot for x in g.clause for slot in x.slots} == everything}
    for table in experience.outcomes.get(form, ()):
        table.refresh()
        not_won = as_mask(table.not_won)
        for goal in refuted:
            if (goal.count, goal.counted) == (table.count, table.counted):
                rows = not_won
                for literal in goal.clause:
                    rows &= _mask(table, literal) if table.knows(literal) else 0
                refuted[goal] = rows.bit_count()
    return refuted


def _achievable(types: Things, model: Knowledge) -> Iterator[Literal]:
    """Literals about the task's things that some command is known to make true of their types."""
    for template, rule in model.rules.items():
        for kind, places in command_kinds(template) if rule.clauses else ():
            variables = [each for each in model.variables() if kind in each.on]
            if not variables and len(places) == 1:
                variables = [Variable((kind,))]
            for slots in _placements(types, [rule.slots[place].accepted for place in places]):
                yield from (Literal(variable, slots) for variable in variables)


def _placements(types: Things, accepted: list[list[str]]) -> Iterator[tuple[int, ...]]:
    for slots in permutations(range(len(types)), len(accepted)):
        if all(types[slot] in names for slot, names in zip(slots, accepted, strict=True)):
            yield slots
