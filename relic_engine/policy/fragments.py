"""The parts from which the missing stage is built: fragments, and predicates that stop them.

Both are plain functions of a `View`, and your own are written the same way:

    def go_countertop(view: View) -> str | None:
        for go in view.options("go to"):
            if go.receptacle_type == "countertop" and go.receptacle not in view.memory.visited:
                return go.text
        return None

They must depend on the view alone, as one answer serves every program that reaches a state.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from relic_engine.policy.view import View

Fragment = Callable[[View], str | None]
"""Proposes a command, or None to leave the step to the program's next fragment."""

Stop = Callable[[View], bool]
"""Says whether the constructed stage is over. It is asked before each step."""


def open_unvisited(view: View) -> str | None:
    opened = view.memory.opened
    for door in view.options("open"):
        if door.receptacle not in opened:
            return door.text
    return None


def go_unvisited_any(view: View) -> str | None:
    visited = view.memory.visited
    for go in view.options("go to"):
        if go.receptacle not in visited:
            return go.text
    return None


def go_non_destination(view: View) -> str | None:
    visited, destination = view.memory.visited, view.task.destination
    for go in view.options("go to"):
        if go.receptacle not in visited and go.receptacle_type != destination:
            return go.text
    return None


def go_destination(view: View) -> str | None:
    visited, destination = view.memory.visited, view.task.destination
    for go in view.options("go to"):
        if go.receptacle_type == destination and go.receptacle not in visited:
            return go.text
    return None


def witness(view: View) -> bool:
    """The stage's contract: an admissible `take` names the target."""
    return bool(view.takeable_targets())


def destination_walkable(view: View) -> bool:
    """The deliberately wrong stop predicate: it ignores the target, and usually holds at once."""
    return any(go.receptacle_type == view.task.destination for go in view.options("go to"))


BUILT_IN: Mapping[str, Fragment] = MappingProxyType(
    {
        "openUnvisited": open_unvisited,
        "goUnvisitedAny": go_unvisited_any,
        "goNonDestination": go_non_destination,
        "goDestination": go_destination,
    }
)
"""Their order fixes the order of programs, and so breaks ties."""

STOPS: Mapping[str, Stop] = MappingProxyType(
    {"witness": witness, "destination": destination_walkable}
)
