"""All that a policy sees: the task, the game's text, the admissible commands and its own memory."""

from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from relic_engine.policy.commands import Command, parse, type_of
from relic_engine.policy.task import Task, read_task


class Memory(NamedTuple):
    """What follows from the commands so far and the game's answers. Names are as in "shelf 2"."""

    here: frozenset[str] = frozenset()
    """The receptacles that the agent stands at. Several can share one location."""
    visited: frozenset[str] = frozenset()
    """Those that it has stood at."""
    opened: frozenset[str] = frozenset()
    """Those that it has opened."""
    unfinished: frozenset[str] = frozenset()
    """Where the held item came from, if another target or a shut door was left there.

    They count as unvisited again once it is delivered, or a second search could never return.
    """
    held: str | None = None
    treated: frozenset[str] = frozenset()
    """Items that have had the task's treatment."""
    delivered: frozenset[str] = frozenset()
    """Targets that the agent has put in a receptacle of the destination's type."""
    delivered_to: str | None = None
    """The receptacle that took the latest of them."""
    lamp_at: str | None = None
    """A receptacle from which the task's lamp was seen to be usable."""
    commands: tuple[str, ...] = ()
    observations: tuple[str, ...] = ()
    """What the agent saw before each of its commands."""


class View(NamedTuple):
    """What fragments, stop predicates and agents are given. It cannot be changed."""

    task: Task
    observation: str
    admissible: tuple[str, ...]
    """In sorted order."""
    memory: Memory
    by_verb: Mapping[str, tuple[Command, ...]]

    def options(self, verb: str) -> tuple[Command, ...]:
        """The admissible commands with this verb, in sorted order; "examine" gives receptacles'."""
        return self.by_verb.get(verb, ())

    @property
    def history(self) -> tuple[tuple[str, str], ...]:
        """Each earlier observation, with the command that answered it."""
        return tuple(zip(self.memory.observations, self.memory.commands, strict=True))

    @property
    def holds_target(self) -> bool:
        held = self.memory.held
        return held is not None and type_of(held) == self.task.target

    def takeable_targets(self) -> list[Command]:
        """The admissible `take` commands that name a target not yet delivered."""
        return [
            take
            for take in self.options("take")
            if take.item_type == self.task.target and take.item not in self.memory.delivered
        ]


def first_view(observation: str, admissible: tuple[str, ...]) -> View:
    task = read_task(observation)
    by_verb, here = _sort_by_verb(admissible, None)
    memory = Memory(here, here, lamp_at=_lamp_at(task, by_verb))
    return View(task, observation, admissible, memory, by_verb)


def next_view(view: View, command: str, observation: str, admissible: tuple[str, ...]) -> View:
    """The view after the game has answered `command`."""
    memory = view.memory
    # Most steps only walk or look, and what that changes is read from the answer.
    if not command.startswith(("go to ", "examine ")) and command in view.admissible:
        memory = _remember(view, parse(command))
    by_verb, here = _sort_by_verb(admissible, memory.held)
    memory = Memory(
        here,
        memory.visited | here,
        memory.opened,
        memory.unfinished,
        memory.held,
        memory.treated,
        memory.delivered,
        memory.delivered_to,
        memory.lamp_at or _lamp_at(view.task, by_verb),
        (*memory.commands, command),
        (*memory.observations, view.observation),
    )
    return View(view.task, observation, admissible, memory, by_verb)


def _remember(view: View, done: Command) -> Memory:
    task, memory = view.task, view.memory
    if done.verb == "open":
        return memory._replace(opened=memory.opened | {done.receptacle})
    if done.verb == "take":
        more = view.options("open") or any(t.item != done.item for t in view.takeable_targets())
        return memory._replace(
            held=done.item,
            unfinished=memory.here if more else frozenset(),
            delivered=memory.delivered - {done.item},
        )
    if done.verb == task.treatment:
        return memory._replace(treated=memory.treated | {done.item})
    if done.verb != "put":
        return memory
    if (done.item_type, done.receptacle_type) != (task.target, task.destination):
        return memory._replace(held=None)
    return memory._replace(
        held=None,
        visited=memory.visited - memory.unfinished,
        delivered=memory.delivered | {done.item},
        delivered_to=done.receptacle,
    )


def _lamp_at(task: Task, by_verb: Mapping[str, tuple[Command, ...]]) -> str | None:
    for use in by_verb.get("use", ()):
        if use.item_type == task.destination:
            return by_verb["examine"][0].receptacle
    return None


@lru_cache(maxsize=1 << 13)
def _sort_by_verb(
    admissible: tuple[str, ...], held: str | None
) -> tuple[Mapping[str, tuple[Command, ...]], frozenset[str]]:
    """Also gives the receptacles at hand, which are those that can be examined.

    The text would not do: it names one receptacle on arrival, however many share the location.
    """
    groups: dict[str, list[Command]] = {}
    for command in map(parse, admissible):
        if command.receptacle != held:
            groups.setdefault(command.verb, []).append(command)
    here = frozenset([command.receptacle for command in groups.get("examine", ())])
    return MappingProxyType({verb: tuple(group) for verb, group in groups.items()}), here
