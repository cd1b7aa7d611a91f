"""Plays one game with a learned model: plans to the goal, and searches for what it lacks."""

from collections.abc import Iterator
from itertools import combinations, islice, product

from relic_engine.learner.belief import Belief, Trust
from relic_engine.learner.knowledge import Goal, Knowledge
from relic_engine.learner.planning import Target
from relic_engine.learner.text import Command, Things, match_task, parse_command, type_of

MAX_EFFORT = 1_000_000
"""A player gives up once its plans have tested so many actions, as only a broken model's do."""
MAX_CHOICES = 4
"""How many things of one type are considered for a slot of the goal."""
MAX_PLANS = 3
"""How many ways to fill the goal's slots are planned for at each level of trust."""


class Player:
    def __init__(self, model: Knowledge, observation: str) -> None:
        form, types = match_task(model.goals, Belief(model, observation).words) or ("", ())
        goal = model.goals.get(form)
        extra = [each for literal in goal.clause for each in literal.variables] if goal else []
        self.belief = Belief(model, observation, extra)
        self._pursuit = Pursuit(self.belief, goal, types) if goal else None

    def act(self) -> str | None:
        """The next command, or None to give up."""
        belief = self.belief
        while self._pursuit and belief.effort < MAX_EFFORT:
            command = self._pursuit.next_command()
            if command is None:
                break
            if belief.told is None or command in belief.told:
                return command.text
            if command in belief.refused_now:
                break
            belief.refused_now.add(command)
        return None

    def observe(self, command: str, observation: str) -> None:
        """Records the reply to a command, whoever chose it."""
        self.belief.observe(parse_command(command), observation)

    def admissible(self) -> list[str]:
        """The commands that the model expects to work now, sorted."""
        rules = self.belief.model.rules
        return sorted(each.text for template in rules for each in self.belief.expected(template))


class Pursuit:
    """Chooses commands towards one goal."""

    def __init__(
        self, belief: Belief, goal: Goal, types: Things, limit: Trust = Trust.UNTESTED
    ) -> None:
        self._belief, self._goal, self._types, self._limit = belief, goal, types, limit
        self._reached: set[tuple[Things, ...]] = set()
        self._plan: list[Command] = []
        self._planned_at = self._known = 0
        self._history: list[tuple[Command, int]] = []

    def next_command(self) -> Command | None:
        belief = self._belief
        known = sum(len(belief.by_type.get(name, ())) for name in self._types)
        done = belief.clock - self._planned_at
        followed = all(belief.worked[each] > count for each, count in self._history[:done])
        if not (
            known == self._known
            and followed
            and done < len(self._plan)
            and belief.ready(self._plan[done])
            and (done == 0 or not self._has_news(self._plan[done - 1]))
        ):
            self._plan, self._planned_at, self._known, done = self._replan(), belief.clock, known, 0
            self._history = [(each, belief.worked[each]) for each in self._plan]
        return self._plan[done] if self._plan else None

    def _has_news(self, command: Command) -> bool:
        """Whether the reply to the command may have differed from what the plan assumed."""
        first = self._belief.worked[command] == 1
        return first and bool(self._belief.model.rules[command.template].first_replies)

    def _replan(self) -> list[Command]:
        """Works with the things that are known, then searches, then lowers its standards."""
        by_type, goal = self._belief.by_type, self._goal
        needed = [goal.count if slot == goal.counted else 1 for slot in range(len(self._types))]
        missing = [
            name
            for name, count in zip(self._types, needed, strict=True)
            if len(by_type.get(name, ())) < count
        ]
        for trust in Trust:
            if plan := self._advance(trust, partial=bool(missing)):
                return plan
            if missing and (plan := search(self._belief, missing, trust)):
                return plan
            if plan is not None or trust == self._limit < Trust.UNTESTED:
                return []
        return search(self._belief, self._types, Trust.EXPECTED) or []

    def _advance(self, trust: Trust, partial: bool) -> list[Command] | None:
        """A plan for the first part of the goal that is not met; empty if the goal is met."""
        for count in range(1, self._goal.count + 1):
            ranked = self._ranked(count)
            if not ranked or (partial and any(rows in self._reached for rows, _ in ranked)):
                continue
            for rows, target in ranked[:MAX_PLANS]:
                about = tuple(dict.fromkeys(x for row in rows for x in row if x))
                plan = self._belief.plan([target], about, trust)
                if plan:
                    return plan
                if plan is not None:
                    self._reached.add(rows)
                    break
            else:
                return None
        return None if partial else []

    def _ranked(self, count: int) -> list[tuple[tuple[Things, ...], Target]]:
        """Ways to fill the goal's slots, nearest to done first. An unknown thing is ""."""
        holds = self._belief.state.holds
        ways = []
        for rows in self._fillings(count):
            target = [
                (literal, row)
                for row in rows
                for literal in self._goal.clause
                if all(row[slot] for slot in literal.slots)
            ]
            ways.append((rows, target))
        return sorted(ways, key=lambda way: -sum(holds(*pair) for pair in way[1]))

    def _fillings(self, count: int) -> Iterator[tuple[Things, ...]]:
        belief, counted = self._belief, self._goal.counted
        choices = [
            belief.recent_first(belief.by_type.get(name, ())) or [""] for name in self._types
        ]
        groups = list(combinations(choices[counted][:MAX_CHOICES], count))
        choices[counted] = [""]
        for row in islice(product(*choices), 64):
            for group in groups:
                yield tuple((*row[:counted], x, *row[counted + 1 :]) for x in sorted(group))


def search(belief: Belief, wanted: list[str] | Things, trust: Trust) -> list[Command] | None:
    """The plan with the best odds per step of revealing a thing of a wanted type."""
    candidates = []
    for template, sources in belief.model.sources.items():
        rule = belief.model.rules[template]
        for name, things in belief.by_type.items():
            source = sources.get(name)
            if source:
                odds = sum(source.odds.get(each, source.other) for each in wanted)
            elif trust == Trust.UNTESTED and name not in rule.slots[0].refused:
                odds = 1
            else:
                continue
            for command in (Command(template, (x,)) for x in things):
                if command not in belief.worked and belief.may_retry(command, Trust.UNTESTED):
                    candidates.append((odds >> belief.refused[command], command))
    best: list[Command] | None = None
    best_odds = 0
    planned = set()
    for odds, command in sorted(candidates, key=lambda each: -each[0]):
        if best and odds * len(best) <= best_odds:
            break
        (thing,) = command.things
        alike = command.template, type_of(thing), belief.acted_at.get(thing)
        if belief.ready(command):
            plan: list[Command] | None = [command]
        elif (
            alike in planned
            or (best and odds * len(best) <= 2 * best_odds)
            or belief.unplanned[alike, trust] >= 2
        ):
            continue
        else:
            planned.add(alike)
            plan = belief.plan_command(command, trust)
            belief.unplanned[alike, trust] += plan is None
        if plan and (not best or odds * len(best) > best_odds * len(plan)):
            best, best_odds = plan, odds
    return best
