"""What training shows about types: which a slot accepts, and where each is found."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

from relic_engine.learner.experience import Attempts
from relic_engine.learner.knowledge import ODDS_SCALE, RevealOdds, Rule, SlotTypes
from relic_engine.learner.state import Clause, variables_of
from relic_engine.learner.tables import Episode, rows_of
from relic_engine.learner.text import NAMED, Command, Things, things_in, type_of

PRIOR_WEIGHT = 2
"""How many observations a source's average odds count for, beside those of one type."""


def learn_rule(table: Attempts, clauses: tuple[Clause, ...]) -> Rule:
    """Blames on the types each refusal that the precondition does not explain."""
    if not clauses:
        return Rule()
    ready, worked = set(rows_of(table.covered(clauses))), set(table.worked)
    outcomes = {
        types: not worked.isdisjoint(rows)
        for types, rows in table.by_types.items()
        if not (worked.isdisjoint(rows) and ready.isdisjoint(rows))
    }
    slots = range(table.size)
    accepted = [{types[slot] for types, fine in outcomes.items() if fine} for slot in slots]
    refused: list[set[str]] = [set() for _ in slots]
    for types in outcomes:
        suspects = [slot for slot in slots if types[slot] not in accepted[slot]]
        if len(suspects) == 1:
            refused[suspects[0]].add(types[suspects[0]])
    lists = [SlotTypes(sorted(a), sorted(r)) for a, r in zip(accepted, refused, strict=True)]
    return Rule(clauses, lists, _exceptions(outcomes, lists) if table.size > 1 else {})


def _exceptions(outcomes: dict[Things, bool], slots: list[SlotTypes]) -> dict[str, list[str]]:
    """Failing combinations. An untried one is voted on by the first types that behave alike."""
    rests = list(product(*(slot.accepted for slot in slots[1:])))
    profiles = {
        first: {rest: outcomes[(first, *rest)] for rest in rests if (first, *rest) in outcomes}
        for first in slots[0].accepted
    }
    if all(all(profile.values()) for profile in profiles.values()):
        return {}
    exceptions = {}
    for first, own in profiles.items():
        votes: Counter[Things] = Counter()
        for other in profiles.values():
            same = [own[rest] == other[rest] for rest in own if rest in other]
            weight = 1 << max(0, min(20, 6 + sum(same) - 4 * same.count(False)))
            for rest, fine in other.items():
                votes[rest] += weight if fine else -weight
        if failing := [" ".join(rest) for rest in rests if not own.get(rest, votes[rest] >= 0)]:
            exceptions[first] = failing
    return exceptions


class Findings:
    """What each command about one thing brought, the first time that it worked in a game."""

    def __init__(self) -> None:
        self._games: dict[int, dict[Command, set[str]]] = {}
        self._replies: dict[tuple[str, str], Counter[Things]] = {}

    def add(self, episode: Episode) -> None:
        game = self._games.setdefault(episode.game, {})
        known = set(things_in(episode.intro))
        touched: Counter[str] = Counter()
        for command, events, _ in episode.steps:
            touched.update(command.things if events else ())
            if not events or len(command.things) != 1:
                continue
            new = {things[0] for kind, things in events if kind == NAMED} - known
            known |= new
            game.setdefault(command, set(map(type_of, new)))
            said = tuple(kind for kind, _ in events[1:] if kind != NAMED)
            replies = self._replies.setdefault((command.template, command.types[0]), Counter())
            # Replies about a thing that was handled least show best how things start out.
            replies[said] += 256 >> 2 * touched[command.things[0]]

    def add_first_replies(self, rules: dict[str, Rule]) -> None:
        variables = variables_of(clause for rule in rules.values() for clause in rule.clauses)
        read = {kind for each in variables for kind in (*each.on, *each.off)}
        for (template, name), counts in self._replies.items():
            usual = (said for said, count in counts.most_common() if 4 * count > counts.total())
            relevant = (tuple(kind for kind in said if kind in read) for said in usual)
            if first := next(filter(None, relevant), None):
                rules[template].first_replies[name] = first

    def sources(self, rules: Iterable[Rule]) -> dict[str, dict[str, RevealOdds]]:
        """The odds of finding a type at a source, among games in which that type was found."""
        useful = {name for rule in rules for slot in rule.slots for name in slot.accepted}
        tries: dict[tuple[str, str], Counter[str]] = {}
        finds: dict[tuple[str, str], Counter[str]] = {}
        for game in self._games.values():
            present = set().union(*game.values()) & useful
            counts = Counter((command.template, command.types[0]) for command in game)
            for key, count in counts.items():
                tries.setdefault(key, Counter()).update(dict.fromkeys(present, count))
            for command, found in game.items():
                if found:
                    key = command.template, command.types[0]
                    finds.setdefault(key, Counter()).update(found & useful)
        sources: dict[str, dict[str, RevealOdds]] = {}
        for (template, name), found_here in sorted(finds.items()):
            if found_here:
                source = _source(found_here, tries[template, name])
                sources.setdefault(template, {})[name] = source
        return sources


def _source(finds: Counter[str], tries: Counter[str]) -> RevealOdds:
    average = ODDS_SCALE * finds.total() // tries.total()
    odds = {
        name: (ODDS_SCALE * finds[name] + PRIOR_WEIGHT * average) // (tries[name] + PRIOR_WEIGHT)
        for name in sorted(finds)
    }
    # A type that was never found here gets what the usual number of fruitless tries leaves.
    usual = sorted(tries.values())[len(tries) // 2]
    return RevealOdds(1 + PRIOR_WEIGHT * average // (usual + PRIOR_WEIGHT + 1), odds)
