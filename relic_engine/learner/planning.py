"""Shortest plans in the learned model, by breadth-first search over a few relevant things."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from relic_engine.learner.state import Clause, Literal, State, Variable
from relic_engine.learner.text import Command, Event, Things, command_events

MAX_STATES = 4000
SETUP_STATES = 100
"""Grounding an action costs about as much as testing it in this many states."""

Target = list[tuple[Literal, Things]]
"""A conjunction of literals, each with the things in its slots."""


class Option(NamedTuple):
    """A command that a plan may contain."""

    command: Command
    clauses: Sequence[Clause]
    first_reply: list[Event]


class _Test(NamedTuple):
    """A ground conjunction over a state whose facts are the bits of an integer."""

    true: int
    false: int
    quantified: list[tuple[bool, list[int]]]

    def passes(self, bits: int) -> bool:
        if bits & self.true != self.true or bits & self.false:
            return False
        for negated, cases in self.quantified:
            for case in cases:
                if bits & case == case:
                    if negated:
                        return False
                    break
            else:
                if not negated:
                    return False
        return True

    def wanted(self) -> tuple[int, int]:
        """The facts whose truth, and those whose falsehood, can make the test pass."""
        wanted = [self.true, self.false]
        for negated, cases in self.quantified:
            for case in cases:
                wanted[negated] |= case
        return wanted[0], wanted[1]


class _Action(NamedTuple):
    command: Command
    test: _Test
    add: int
    delete: int


class Problem:
    def __init__(self, state: State, things: Sequence[str]) -> None:
        self._state, self._things = state, things
        self._bits: dict[tuple[Variable | Command, Things], int] = {}
        self._start = 0
        self._exclusive: dict[Variable, int] = {}
        """All the bits of each exclusive variable that an action sets."""
        self.effort = 0
        """About how many times `solve` tested an action."""

    def solve(self, options: Iterable[Option], targets: list[Target]) -> list[Command] | None:
        """The shortest plan that reaches any of the targets, if the search finds one."""
        goals = [self._test(target) for target in targets]
        if any(goal.passes(self._start) for goal in goals):
            return []
        actions = self._relevant(options, goals)
        plan, states = _search(self._start, actions, goals, sum(self._exclusive.values()))
        self.effort = (states + SETUP_STATES) * len(actions)
        return plan

    def _bit(self, owner: Variable | Command, things: Things) -> int:
        bit = self._bits.get((owner, things))
        if bit is None:
            bit = self._bits[owner, things] = 1 << len(self._bits)
            if isinstance(owner, Variable) and things in self._state.facts[owner]:
                self._start |= bit
        return bit

    def _test(self, target: Target) -> _Test:
        plain, quantified = [0, 0], []
        for literal, things in target:
            bound = tuple([things[slot] for slot in literal.slots])
            if not literal.quantified:
                plain[literal.negated] |= self._bit(literal.variable, bound)
                continue
            known = self._state.facts[literal.among or literal.variable]
            cases = [
                self._bit(literal.variable, bound + other)
                | (self._bit(literal.among, other) if literal.among else 0)
                for other in dict.fromkeys([*known, *zip(self._things)])
            ]
            quantified.append((literal.negated, cases))
        return _Test(plain[0], plain[1], quantified)

    def _effect(self, events: Iterable[Event]) -> tuple[int, int]:
        add = delete = 0
        for kind, things in events:
            for variable, value in self._state.changes.get(kind, ()):
                bit = self._bit(variable, things)
                if value and variable.exclusive:
                    if variable not in self._exclusive:
                        others = (*self._state.facts[variable], *zip(self._things))
                        self._exclusive[variable] = sum({self._bit(variable, x) for x in others})
                    delete |= self._exclusive[variable]
                add = add | bit if value else add & ~bit
                delete = delete & ~bit if value else delete | bit
        return add, delete

    def _relevant(self, options: Iterable[Option], goals: list[_Test]) -> list[_Action]:
        """The actions that serve a goal, or the precondition of another that does."""
        waiting = []
        for option in options:
            later = self._effect(events := command_events(option.command))
            first = self._effect(events + option.first_reply) if option.first_reply else later
            waiting.append((option, later, first))
        actions: list[_Action] = []
        true = false = flags = 0
        tests = goals
        while tests:
            for test in tests:
                more_true, more_false = test.wanted()
                true, false = true | more_true, false | more_false
            tests, rest = [], []
            for option, later, first in waiting:
                if not ((later[0] | first[0]) & true or (later[1] | first[1]) & false):
                    rest.append((option, later, first))
                    continue
                command = option.command
                for clause in option.clauses:
                    test = self._test([(literal, command.things) for literal in clause])
                    tests.append(test)
                    if first != later:
                        done = self._bit(command, ())
                        flags |= done
                        once = test._replace(false=test.false | done)
                        actions.append(_Action(command, once, first[0] | done, first[1]))
                        test = test._replace(true=test.true | done)
                    actions.append(_Action(command, test, *later))
            waiting = rest
        return [each._replace(add=each.add & (true | false | flags)) for each in actions]


def _search(
    start: int, actions: list[_Action], goals: list[_Test], exclusive: int
) -> tuple[list[Command] | None, int]:
    """A shortest plan, if any, and how many states were reached."""
    parents: dict[int, tuple[int, Command] | None] = {start: None}
    queue = [start]
    flat = [(a.test.true, a.test.false, a.test, a.add, ~a.delete, a.command) for a in actions]

    @cache
    def candidates(place: int) -> list[tuple[int, int, _Test, int, int, Command]]:
        """Exclusive facts, such as where one stands, have few values and rule out most actions."""
        return [each for each in flat if not (each[0] & exclusive & ~place or each[1] & place)]

    for bits in queue:
        for true, false, test, add, keep, command in candidates(bits & exclusive):
            if bits & true != true or bits & false:
                continue
            after = bits & keep | add
            if after in parents or (test.quantified and not test.passes(bits)):
                continue
            parents[after] = bits, command
            for goal in goals:
                if goal.passes(after):
                    return _path(parents, after), len(queue)
            queue.append(after)
        if len(queue) > MAX_STATES:
            break
    return None, len(queue)


def _path(parents: dict[int, tuple[int, Command] | None], bits: int) -> list[Command]:
    plan = []
    while step := parents[bits]:
        bits = step[0]
        plan.append(step[1])
    return plan[::-1]
