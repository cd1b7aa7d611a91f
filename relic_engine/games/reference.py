"""The `alfworld` engine: ALFWorld itself, behind the same interface as the fast one."""

import re
from copy import replace
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ledger.errors import BadInput
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import State
from relic_engine.games.reference_pool import ask

REMEMBERED_STATES = 5_000
"""How many states one game and its copies cache."""

_TASK_MARKS = {
    "(istoggled ": "look_at_obj_in_light",
    "(isclean ": "pick_clean_then_place_in_recep",
    "(ishot ": "pick_heat_then_place_in_recep",
    "(iscool ": "pick_cool_then_place_in_recep",
    "(= ": "pick_two_obj_and_place",
}
_FIRST_WORDING, _EXPERT_WORDING = '"put {o} in/on {r}"', '"move {o} to {r}"'


@dataclass(eq=False)
class _Position:
    state: State
    parent: _Position | None = None
    command: str = ""
    children: dict[str, _Position] = field(default_factory=dict)

    def commands(self) -> list[str]:
        commands, position = [], self
        while position.parent:
            commands.append(position.command)
            position = position.parent
        return commands[::-1]


class _Tree:
    """Caches ALFWorld's states on one game by command sequence, since it cannot copy a state."""

    def __init__(self, file: GameFile) -> None:
        self.file = file
        self._expanded: list[_Position] = []
        self.root = _Position(self._state_after([]))

    def after(self, position: _Position, command: str) -> _Position:
        if known := position.children.get(command):
            return known
        child = _Position(self._state_after([*position.commands(), command]), position, command)
        if len(self._expanded) >= REMEMBERED_STATES:
            forgotten, self._expanded = self._expanded, []
            for each in forgotten:
                each.children.clear()
        position.children[command] = child
        self._expanded.append(position)
        return child

    def _state_after(self, commands: list[str]) -> State:
        observation, admissible, won = ask("state", self.file, commands=commands)
        return State(observation, tuple(admissible), won)


class ReferenceGame:
    def __init__(self, file: GameFile) -> None:
        self._tree = _Tree(file)
        self._position = self._tree.root

    def reset(self) -> State:
        self._position = self._tree.root
        return self._position.state

    def step(self, command: str) -> State:
        # A lone surrogate, as a terminal can send, has no place in JSON or in any command.
        self._position = self._tree.after(self._position, command.encode(errors="replace").decode())
        return self._position.state

    def copy(self) -> Self:
        other = object.__new__(type(self))
        other._tree, other._position = self._tree, self._position
        return other

    def __reduce__(self) -> tuple[object, ...]:
        return ReferenceGame, (self._tree.file,), self._position.commands()

    def __setstate__(self, commands: list[str]) -> None:
        for command in commands:
            self.step(command)


def privileged_commands(
    file: GameFile, kind: Literal["expert", "planner"], horizon: int, seconds: int | None = None
) -> list[str]:
    """What ALFWorld's hand-coded expert or its planner plays. Both see the hidden state.

    The list ends at a win, at the horizon, or where the expert gives up. `seconds` limits its
    processor time, once the game is loaded.
    """
    if kind == "planner":
        return list(ask("planner", file, seconds=seconds))[:horizon]
    # The expert only knows the later wording of one command, so it is given that wording.
    reworded = replace(file, grammar=file.grammar.replace(_FIRST_WORDING, _EXPERT_WORDING))
    task = expert_task(file)
    commands: list[str] = ask("expert", reworded, task=task, horizon=horizon, seconds=seconds)
    if reworded == file:
        return commands
    return [re.sub(r"^move (.+) to ", r"put \1 in/on ", command) for command in commands]


def expert_task(file: GameFile) -> dict[str, Any]:
    """The part of ALFRED's traj_data.json that the expert reads, taken from the goal."""
    goal = " ".join(file.problem.partition("(:goal")[2].split())
    objects = dict(re.findall(r"\(objectType (\?\w+) (\w+)Type\)", goal))
    lamps = [objects.pop(name, "") for name in re.findall(r"\(isToggled (\?\w+)\)", goal)]
    places = re.findall(r"\(receptacleType \?\w+ (\w+)Type\)", goal)
    if not objects or not (lamps or places):
        raise BadInput(f"The goal of {file.label} is not a task that ALFWorld's expert knows.")
    kinds = (kind for mark, kind in _TASK_MARKS.items() if mark in goal.lower())
    return {
        "task_type": next(kinds, "pick_and_place_simple"),
        "pddl_params": {
            "object_target": next(iter(objects.values())),
            "parent_target": next(iter(places), ""),
            "toggle_target": next(iter(lamps), ""),
        },
    }
