"""All training episodes, tabulated by template and by form of task."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, product

from relic_engine.learner.knowledge import MAX_COUNT, MAX_TASKS
from relic_engine.learner.state import MAX_SLOTS, State, Variable
from relic_engine.learner.tables import Episode, FactTable, Timeline
from relic_engine.learner.text import SLOT, Things, match_task, task_words, things_in, type_of

MAX_FILLINGS = 12
MAX_TASK_EPISODES = 60
"""Beyond this many episodes of one form, only those that surprised the learner are tabulated."""


class Attempts(FactTable):
    """One row for each time that a template was tried."""

    def __init__(self, template: str) -> None:
        super().__init__(template.count(SLOT))
        self.worked: list[int] = []
        self.by_types: dict[Things, list[int]] = {}
        self.origins: list[tuple[Episode, int]] = []


class Outcomes(FactTable):
    """One row for each way to fill a task's slots at each moment.

    To test a goal that counts, the counted slot has `count` - 1 copies after the others.
    """

    def __init__(self, slots: int, count: int, counted: int) -> None:
        super().__init__(slots + count - 1)
        self.slots, self.count, self.counted = slots, count, counted
        self.wins: list[list[int]] = []
        self.not_won: list[int] = []

    def add(self, timeline: Timeline, state: State, choices: list[list[str]], won: bool) -> None:
        first = self.length
        for things in islice(self._fillings(choices), MAX_FILLINGS):
            self.add_history(timeline, things)
            self.add_state(state, things)
        if won:
            self.wins.append(list(range(first, self.length)))
        else:
            self.not_won += range(first, self.length)

    def _fillings(self, choices: list[list[str]]) -> Iterator[Things]:
        for row in product(*choices):
            same = choices[self.counted]
            for copies in combinations(same[same.index(row[self.counted]) + 1 :], self.count - 1):
                yield row + copies


class Experience:
    def __init__(self, templates: Iterable[str]) -> None:
        self.episodes: list[Episode] = []
        self.attempts = {template: Attempts(template) for template in templates}
        self.outcomes: dict[str, list[Outcomes]] = {}
        self.kinds: Counter[str] = Counter()
        self.types: set[str] = set()
        self.variables: list[Variable] = []
        self._surprising: set[int] = set()
        self._tabulated: Counter[str] = Counter()

    def task(self, intro: str) -> tuple[str, Things]:
        """The form of a game's task, in which known types are slots, and the types in them."""
        words = task_words(intro)
        form = " ".join(SLOT if word in self.types else word for word in words)
        return match_task([*self.outcomes, form], words) or (form, ())

    def add(self, episode: Episode, surprising: bool) -> None:
        if surprising:
            self._surprising.add(len(self.episodes))
        self.episodes.append(episode)
        self.types.update(map(type_of, things_in(episode.intro)))
        timeline = Timeline()
        for position, (command, events, _) in enumerate(episode.steps):
            table = self.attempts[command.template]
            table.by_types.setdefault(command.types, []).append(table.length)
            table.origins.append((episode, position))
            if events is not None:
                table.worked.append(table.length)
            table.add_history(timeline, command.things)
            timeline.apply(events or ())
            for kind, things in events or ():
                self.kinds[kind] += 1
                self.types.add(type_of(things[0]))
        self._add_states(episode)
        self._add_outcomes(episode, surprising)

    def track(self, variables: Sequence[Variable]) -> None:
        """Replays every episode to tabulate what depends on the kept variables or known types."""
        if set(variables) != set(self.variables):
            self.variables = list(variables)
            for table in self.attempts.values():
                table.track(variables)
            for episode in self.episodes:
                self._add_states(episode)
        self.outcomes, self._tabulated = {}, Counter()
        for number, episode in enumerate(self.episodes):
            self._add_outcomes(episode, number in self._surprising)

    def _add_states(self, episode: Episode) -> None:
        state = State(self.variables)
        for command, events, _ in episode.steps:
            self.attempts[command.template].add_state(state, command.things)
            state.apply(events or ())

    def _add_outcomes(self, episode: Episode, surprising: bool) -> None:
        form, types = self.task(episode.intro)
        if form not in self.outcomes:
            if len(self.outcomes) == MAX_TASKS:
                return
            self.outcomes[form] = self._new_tables(len(types))
        self._tabulated[form] += 1
        if self._tabulated[form] > MAX_TASK_EPISODES and not surprising:
            return
        timeline, state = Timeline(), State(self.variables)
        # A slot is filled with the latest things to be acted on, and the latest other to be named.
        acted: list[list[str]] = [[] for _ in types]
        named = {type_of(thing): thing for thing in things_in(episode.intro)}
        for command, events, won in episode.steps:
            if not events and not won:
                continue
            timeline.apply(events or ())
            state.apply(events or ())
            named.update({type_of(things[0]): things[0] for _, things in events or ()})
            for slot, thing in product(range(len(types)), command.things):
                if type_of(thing) == types[slot]:
                    acted[slot] = [thing, *(x for x in acted[slot] if x != thing)][:3]
            choices = [
                list(dict.fromkeys([*things, named[name]])) if name in named else []
                for things, name in zip(acted, types, strict=True)
            ]
            if won or (all(choices) and any(acted)):
                for table in self.outcomes[form]:
                    table.add(timeline, state, choices, won)

    def _new_tables(self, slots: int) -> list[Outcomes]:
        if not 0 < slots <= MAX_SLOTS:
            return []
        shapes = [(1, 0), *product(range(2, MAX_COUNT + 1), range(slots))]
        tables = [Outcomes(slots, count, counted) for count, counted in shapes]
        for table in tables:
            table.track(self.variables)
        return tables
