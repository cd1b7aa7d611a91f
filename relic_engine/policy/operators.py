"""How the registered stages act. Each has a test of being done, and a next command."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from relic_engine.policy import stages
from relic_engine.policy.fragments import Fragment, go_unvisited_any
from relic_engine.policy.task import LOOK
from relic_engine.policy.view import View

APPLIANCES = {"clean": ("sinkbasin", "sink"), "heat": ("microwave",), "cool": ("fridge",)}


class Operator(NamedTuple):
    done: Callable[[View], bool]
    act: Fragment
    """None means that the stage cannot go on."""


def _take(view: View) -> str | None:
    takes = view.takeable_targets()
    return takes[0].text if takes else None


def _treat(verb: str) -> Operator:
    def act(view: View) -> str | None:
        if at_hand := view.options(verb):
            return at_hand[0].text
        ways = (go for go in view.options("go to") if go.receptacle_type in APPLIANCES[verb])
        return next((go.text for go in ways), None)

    return Operator(lambda view: view.memory.held in view.memory.treated, act)


def _toward_destination(view: View, verb: str) -> str | None:
    """A second object must join the first, so then only that receptacle will do."""
    chosen = view.memory.delivered_to
    for command in view.options(verb):
        if command.receptacle_type == view.task.destination and (
            chosen is None or command.receptacle == chosen
        ):
            return command.text
    return None


def _deliver(view: View) -> str | None:
    if view.task.type != LOOK:
        return _toward_destination(view, "put")
    lamps = (use for use in view.options("use") if use.item_type == view.task.destination)
    return next((use.text for use in lamps), None)


def _approach(view: View) -> str | None:
    if view.task.type != LOOK:
        return _toward_destination(view, "open") or _toward_destination(view, "go to")
    lamp_at = view.memory.lamp_at
    return f"go to {lamp_at}" if lamp_at else go_unvisited_any(view)


def _delivered(view: View) -> bool:
    return view.memory.held is None or view.memory.commands[-1].startswith("use ")


OPERATORS: Mapping[str, Operator] = {
    stages.ACQUIRE_TARGET.name: Operator(lambda view: view.holds_target, _take),
    stages.CLEAN.name: _treat("clean"),
    stages.HEAT.name: _treat("heat"),
    stages.COOL.name: _treat("cool"),
    stages.LOCATE_DESTINATION.name: Operator(lambda view: bool(_deliver(view)), _approach),
    stages.DELIVER.name: Operator(_delivered, _deliver),
}
