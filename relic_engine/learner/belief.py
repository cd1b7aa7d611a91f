"""What a model lets one know and plan in a single game."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import product

from relic_engine.learner.knowledge import Knowledge, Rule, SlotTypes
from relic_engine.learner.planning import Option, Problem, Target
from relic_engine.learner.state import Clause, State, Variable
from relic_engine.learner.text import (
    SLOT,
    Command,
    Event,
    Things,
    command_events,
    command_kinds,
    reply_events,
    task_words,
    things_in,
    type_of,
    without_echo,
)

MAX_RETRIES = 3


class Trust(IntEnum):
    """Which types a plan may rely on. Each level is tried when the one before has no plan."""

    EXPECTED = 0
    DEMANDED = 1
    """Also those that the target puts in a slot: a task would not ask for the impossible."""
    UNTESTED = 2
    """Also those never tried in a slot, and commands that were refused earlier."""


class Belief:
    def __init__(self, model: Knowledge, intro: str, extra: Iterable[Variable] = ()) -> None:
        self.model = model
        self.words = task_words(intro)
        self.state = State([*model.variables(), *extra])
        self.by_type: dict[str, list[str]] = {}
        self.named_at: dict[str, int] = {}
        self.acted_at: dict[str, int] = {}
        self.worked: Counter[Command] = Counter()
        self.refused: Counter[Command] = Counter()
        self.refused_now: set[Command] = set()
        self.told: frozenset[Command] | None = None
        """The commands that truly work now, for a control that is shown them."""
        self.unplanned: Counter[object] = Counter()
        """How often planning for a kind of command has failed, which is slow."""
        self.clock = self.effort = 0
        self._demanded: set[tuple[str, int, str]] = set()
        self._quantified = dict.fromkeys(
            literal.among or literal.variable
            for rule in model.rules.values()
            for clause in rule.clauses
            for literal in clause
            if literal.quantified
        )
        self._name(things_in(intro))

    def observe(self, command: Command, reply: str) -> list[Event] | None:
        """Updates the state, and returns the step's events, or None if it was refused."""
        if without_echo(reply, command.text) in self.model.refusals:
            self.refused[command] += 1
            self.refused_now.add(command)
            return None
        self.clock += 1
        self.worked[command] += 1
        self.refused_now.clear()
        self._name([*command.things, *things_in(reply)])
        self.acted_at.update(dict.fromkeys(command.things, self.clock))
        events = command_events(command) + reply_events(command, reply)
        self.state.apply(events)
        return events

    def _name(self, things: Iterable[str]) -> None:
        for thing in things:
            if thing not in self.named_at:
                self.by_type.setdefault(type_of(thing), []).append(thing)
            self.named_at[thing] = self.clock

    def ready(self, command: Command) -> bool:
        """Whether the command's precondition holds, whatever the types."""
        if self.told is not None:
            return command in self.told
        clauses = self.model.rules[command.template].clauses
        return command not in self.refused_now and self.state.satisfies(clauses, command.things)

    def expected(self, template: str) -> list[Command]:
        """The template's commands that should work now."""
        rule = self.model.rules[template]
        found: dict[Command, None] = {}
        for clause in rule.clauses:
            if not all(self.state.holds(each, ()) for each in clause if not each.slots):
                continue
            choices = [self._fillers(clause, slot, types) for slot, types in enumerate(rule.slots)]
            for chosen in product(*choices):
                if self.state.satisfies([clause], chosen) and not rule.excepts(chosen):
                    found[Command(template, chosen)] = None
        return [command for command in found if command not in self.refused_now]

    def _fillers(self, clause: Clause, slot: int, types: SlotTypes) -> list[str]:
        """The things that may fill a slot, narrowed by the literal that is true of fewest."""
        things: Collection[str] = self.named_at
        for literal in clause:
            facts = self.state.facts[literal.variable]
            if slot in literal.slots and not literal.negated and len(facts) < len(things):
                things = dict.fromkeys([fact[literal.slots.index(slot)] for fact in facts])
        return [x for x in things if types.admits(type_of(x))]

    def recent_first(self, things: Iterable[str]) -> list[str]:
        return sorted(things, key=lambda x: (-self.acted_at.get(x, 0), -self.named_at[x]))

    def plan_command(self, command: Command, trust: Trust = Trust.EXPECTED) -> list[Command] | None:
        """The shortest plan that ends with the command."""
        clauses = self.model.rules[command.template].clauses
        targets = [[(literal, command.things) for literal in clause] for clause in clauses]
        plan = self.plan(targets, command.things, trust)
        return None if plan is None else [*plan, command]

    def plan(self, targets: list[Target], about: Things, trust: Trust) -> list[Command] | None:
        """The shortest plan to any of the targets, which are about these things."""
        # What holds now may be undone on the way, and have to be done again.
        demands = self._demands(targets, held_too=True)
        self._demanded = {(t, slot, x) for t, given in demands for slot, x in given.items()}
        tools: list[str] = []
        for template, given in self._demands(targets):
            chosen = self._tools(template, given, about, trust)
            tools += chosen
            # The command's own precondition may call for further tools.
            clauses = self.model.rules[template].clauses if chosen else ()
            for demand in self._demands([[(x, chosen) for x in clause] for clause in clauses]):
                tools += self._tools(*demand, (*about, *tools), trust)
        things = self._surroundings([*about, *tools])
        plan = self._solve(targets, things, trust)
        if plan is None and trust > Trust.EXPECTED:
            # The plan may need something that no target names, such as room to set a thing down.
            spare = [self.recent_first(xs)[0] for xs in self.by_type.values()]
            spare = [x for x in self.recent_first(spare) if x not in things and self._is_source(x)]
            plan = self._solve(targets, things + spare[:4], trust)
        return plan

    def _solve(
        self, targets: list[Target], things: list[str], trust: Trust
    ) -> list[Command] | None:
        problem = Problem(self.state, things)
        plan = problem.solve(self._options(things, trust), targets)
        self.effort += problem.effort
        return plan

    def _is_source(self, thing: str) -> bool:
        return any(type_of(thing) in sources for sources in self.model.sources.values())

    def _demands(
        self, targets: list[Target], held_too: bool = False
    ) -> Iterator[tuple[str, dict[int, str]]]:
        """The templates that would make a target's literal true, with the slots that it fills."""
        for literal, things in (pair for target in targets for pair in target):
            met = not held_too and self.state.holds(literal, things)
            if literal.negated or literal.quantified or met:
                continue
            for template in self.model.rules:
                for kind, slots in command_kinds(template):
                    if kind in literal.variable.on:
                        pairs = zip(slots, literal.slots, strict=False)
                        yield template, {slot: things[source] for slot, source in pairs}

    def _tools(self, template: str, given: dict[int, str], about: Things, trust: Trust) -> Things:
        """Things for the template's other slots, best those already at hand."""
        rule = self.model.rules[template]
        if len(given) == len(rule.slots):
            return tuple(given[slot] for slot in range(len(given)))
        known = [*about, *self.linked(about), *self.recent_first(self.named_at)]
        choices = [
            [given[slot]]
            if slot in given
            else sorted(known, key=lambda x: type_of(x) not in types.accepted)
            for slot, types in enumerate(rule.slots)
        ]
        return next(self._commands(template, rule, choices, trust), Command(template, ())).things

    def linked(self, things: Sequence[str]) -> list[str]:
        """The things that a variable over pairs relates these to."""
        pairs = (facts for each, facts in self.state.facts.items() if each.arity == 2)
        return [pair[1] for facts in pairs for pair in facts if pair[0] in things]

    def _surroundings(self, things: list[str]) -> list[str]:
        for variable in self._quantified:
            things += [fact[0] for fact in list(self.state.facts[variable])[-2:]]
        return list(dict.fromkeys(things + self.linked(things)))

    def _options(self, things: Sequence[str], trust: Trust) -> Iterator[Option]:
        for template, rule in self.model.rules.items():
            acts = any(kind in self.state.changes for kind, _ in command_kinds(template))
            if not (acts or rule.first_replies):
                continue
            for command in self._commands(template, rule, [things] * template.count(SLOT), trust):
                is_first = rule.first_replies and command not in self.worked
                kinds = rule.first_replies.get(" ".join(command.types), ()) if is_first else ()
                yield Option(command, rule.clauses, [(kind, command.things) for kind in kinds])

    def _commands(
        self, template: str, rule: Rule, choices: Sequence[Sequence[str]], trust: Trust
    ) -> Iterator[Command]:
        if not rule.clauses:
            return
        fitting = [
            [x for x in things if self._trusts(template, slot, x, trust)]
            for slot, things in enumerate(choices)
        ]
        for things in product(*fitting):
            command = Command(template, things)
            demanded = all((template, *each) in self._demanded for each in enumerate(things))
            excused = trust == Trust.UNTESTED or (trust == Trust.DEMANDED and demanded)
            if (excused or not rule.excepts(things)) and self.may_retry(command, trust):
                yield command

    def _trusts(self, template: str, slot: int, thing: str, trust: Trust) -> bool:
        types, name = self.model.rules[template].slots[slot], type_of(thing)
        return (
            types.admits(name)
            or (trust >= Trust.DEMANDED and (template, slot, thing) in self._demanded)
            or (trust == Trust.UNTESTED and name not in types.refused)
        )

    def may_retry(self, command: Command, trust: Trust) -> bool:
        allowed = MAX_RETRIES if trust == Trust.UNTESTED else 1
        return self.refused.get(command, 0) < allowed and command not in self.refused_now
