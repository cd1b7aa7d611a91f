"""What the network is told of a state and of a command: a few named features, present or absent.

They say how names relate to the task and to the episode so far, and never what to do about it.
"""

from relic_engine.policy.commands import parse
from relic_engine.policy.view import View

Features = tuple[str, ...]


def describe_state(view: View) -> Features:
    task, memory = view.task, view.memory
    holding = "nothing" if memory.held is None else "target" if view.holds_target else "other"
    flags = {
        "held item is treated": memory.held in memory.treated,
        "a target was delivered": bool(memory.delivered),
        "observation names the target": f" a {task.target} " in view.observation,
        "observation names the destination": f" {task.destination} " in view.observation,
        "observation says closed": view.observation.endswith("closed."),
        "a lamp was seen": memory.lamp_at is not None,
    }
    return (f"task {task.type}", f"target {task.target}", f"holding {holding}", *_present(flags))


def describe_command(view: View, text: str) -> Features:
    task, memory = view.task, view.memory
    command = parse(text)
    flags = {
        "item is the target": command.item_type == task.target,
        "item was delivered": command.item in memory.delivered,
        "names the destination": task.destination in (command.receptacle_type, command.item_type),
        "receptacle was visited": command.receptacle in memory.visited,
        "receptacle took a delivery": command.receptacle == memory.delivered_to,
        "receptacle had more": command.receptacle in memory.unfinished,
        "receptacle had the lamp": command.receptacle == memory.lamp_at,
        "tried before": text in memory.commands,
    }
    return (f"verb {command.verb}", f"receptacle {command.receptacle_type}", *_present(flags))


def choices(view: View) -> dict[Features, str]:
    """The commands that the network can tell apart; of look-alikes, the first in sorted order."""
    distinct: dict[Features, str] = {}
    for text in view.admissible:
        distinct.setdefault(describe_command(view, text), text)
    return distinct


def _present(flags: dict[str, bool]) -> list[str]:
    return [name for name, present in flags.items() if present]
