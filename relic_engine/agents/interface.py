"""What an agent is given, and what it answers with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from relic_engine.policy.view import View

THINK = "think:"
"""Starts a text that is a thought and no command, as in ReAct."""
AFTER_THOUGHT = "OK."
"""The observation that follows a turn without a command."""


@dataclass(frozen=True)
class Turn:
    """One answer of an agent.

    With a thought and no command, the game stands still and the agent is asked again. With neither,
    the agent gives up.
    """

    command: str | None = None
    thought: str = ""
    messages: Sequence[Mapping[str, Any]] = ()
    """The exchange with the model, each with a `role` and `content`."""
    metrics: Mapping[str, Any] = field(default_factory=dict)
    """This turn's share of metrics that the declaration names, such as tokens and cost."""


class EpisodeInfo(msgspec.Struct, frozen=True):
    """The first argument of an agent class's constructor."""

    game: str
    """The game's id, which says nothing about its content."""
    repeat: int
    seed: int
    """Below 2**31, and the same for every arm on this game and repeat."""
    name: str | None
    """ALFWorld's name for the task. It spells out the goal, so it is withheld with the task."""
    task_type: str | None
    resources: Any = None
    """What the arm's `setup` function returned."""


class Withheld(Exception):
    """The agent read something that its declaration withholds."""


def _unless_withheld(name: str, *sources: str) -> Any:
    def get(view: AgentView) -> Any:
        if hidden := [source for source in sources if source in view.withheld]:
            raise Withheld(f"this arm withholds {hidden[0]!r}, so its view has no {name}")
        return view[View._fields.index(name)]

    return property(get)


class AgentView(View):
    """A `View` whose history has the agent's thoughts too. A withheld field raises when read."""

    withheld: Collection[str]
    turns: tuple[Turn, ...]
    """The agent's earlier answers in this episode, uncut."""
    _history: tuple[tuple[str, str], ...]

    task = _unless_withheld("task", "task")
    admissible = _unless_withheld("admissible", "admissible")
    by_verb = _unless_withheld("by_verb", "admissible")
    memory = _unless_withheld("memory", "admissible", "task")

    @classmethod
    def of(
        cls,
        view: View,
        observation: str,
        withheld: Collection[str],
        history: Sequence[tuple[str, str]],
        turns: Sequence[Turn],
    ) -> Self:
        # What is withheld is left out, so that indexing the tuple does not find it either.
        fields: dict[str, Any] = view._asdict() | {"observation": observation}
        if withheld:
            fields["memory"] = None
        if "task" in withheld:
            fields["task"] = None
        if "admissible" in withheld:
            fields |= {"admissible": None, "by_verb": None}
        made = cls(**fields)
        made.withheld, made._history, made.turns = withheld, tuple(history), tuple(turns)
        return made

    @property
    def history(self) -> tuple[tuple[str, str], ...]:
        """Each earlier observation, with the command or the `think: ...` that answered it."""
        return self._history
