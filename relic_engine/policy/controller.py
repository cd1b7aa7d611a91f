"""Runs a task's chain of stages. It sees views alone, never the game."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from relic_engine.policy.fragments import Fragment, Stop, witness
from relic_engine.policy.operators import OPERATORS
from relic_engine.policy.stages import ACQUIRE_TARGET, LOCATE_TARGET, chain
from relic_engine.policy.task import Task
from relic_engine.policy.view import View

SEARCH = LOCATE_TARGET.name


class Move(NamedTuple):
    stage: str
    command: str | None
    """None in the constructed stage, where the choice is the program's."""


_PROGRAMS_CHOICE = Move(SEARCH, None)


@dataclass(slots=True)
class Controller:
    stages: tuple[str, ...]
    """Those still to finish, the running one first."""
    stop: Stop | None
    stumble: Fragment
    violations: int = 0
    witnessed: tuple[bool, ...] = ()
    """For each run of the constructed stage, whether it ended on its witness."""

    @classmethod
    def start(cls, task: Task, stop: Stop | None, stumble: Fragment) -> Self:
        """Starts an episode. Without a stop predicate, the search stage is left out."""
        names = [stage.name for stage in chain(task.type)]
        return cls(tuple(name for name in names if stop or name != SEARCH), stop, stumble)

    @property
    def contract(self) -> bool:
        return bool(self.witnessed) and all(self.witnessed)

    def copy(self) -> Self:
        return replace(self)

    def move(self, view: View) -> Move | None:
        """The next move, or None when the chain has ended or cannot go on."""
        while self.stages:
            stage = self.stages[0]
            if stage == SEARCH:
                if self.stop and not self.stop(view):
                    return _PROGRAMS_CHOICE
                self.end_search(view)
            elif OPERATORS[stage].done(view):
                self.stages = self.stages[1:]
            else:
                return self._operate(stage, view)
        return None

    def end_search(self, view: View) -> None:
        """Ends the constructed stage if it is running, and notes whether its witness shows."""
        if self.stages[:1] == (SEARCH,):
            self.witnessed += (witness(view),)
            self.stages = self.stages[1:]

    def _operate(self, stage: str, view: View) -> Move | None:
        command = OPERATORS[stage].act(view)
        if command is None and stage == ACQUIRE_TARGET.name:
            command = self.stumble(view)
            self.violations += command is not None
        return None if command is None else Move(stage, command)
