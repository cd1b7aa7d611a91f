"""The typed stages of a task, and the proof that some set of them cannot do it."""

from collections.abc import Collection, Iterable
from copy import replace
from functools import cache
from itertools import permutations

import msgspec

from ledger.errors import BadInput
from relic_engine.games.worlds import TASK_TYPES
from relic_engine.policy import task

TASK_KNOWN = "task known"
TAKEABLE = "target takeable"
HELD = "target held"
REACHED = "destination reached"
DELIVERED = "target delivered"


class Stage(msgspec.Struct, frozen=True):
    name: str
    needs: tuple[str, ...]
    gives: str
    witness: str
    """How a policy can tell that the stage has given it."""
    spends: tuple[str, ...] = ()
    """What no longer holds afterwards."""


LOCATE_TARGET = Stage(
    "LocateTarget", (TASK_KNOWN,), TAKEABLE, "an admissible take names the target", (REACHED,)
)
ACQUIRE_TARGET = Stage("AcquireTarget", (TAKEABLE,), HELD, "the target was taken", (TAKEABLE,))
CLEAN = Stage("Clean", (HELD,), "target cleaned", "the target was cleaned", (REACHED,))
HEAT = Stage("Heat", (HELD,), "target heated", "the target was heated", (REACHED, "target cooled"))
COOL = Stage("Cool", (HELD,), "target cooled", "the target was cooled", (REACHED, "target heated"))
LOCATE_DESTINATION = Stage(
    "LocateDestination", (HELD,), REACHED, "an admissible command places it, or uses the lamp"
)
DELIVER = Stage(
    "Deliver", (HELD, REACHED), DELIVERED, "the task is done, or the next object is due", (HELD,)
)

VOCABULARY = (LOCATE_TARGET, ACQUIRE_TARGET, CLEAN, HEAT, COOL, LOCATE_DESTINATION, DELIVER)

_TREATING = {task.CLEAN: CLEAN, task.HEAT: HEAT, task.COOL: COOL}


class Obstruction(msgspec.Struct, frozen=True):
    realizable: bool
    inventory: tuple[str, ...]
    """The stages that remain."""
    orderings_tried: int
    """Every ordering of every subset of the inventory, the empty one included."""
    unmet_precondition: str | None
    """The first thing that the task needs and that no well-typed ordering gives."""
    blocked_stage: str | None
    """The stage that needs it; None where what is missing is the delivery itself."""
    working_order: tuple[str, ...] | None
    """The shortest well-typed ordering that does the task."""


@cache
def chain(task_type: str) -> tuple[Stage, ...]:
    """The stages that the controller runs for a task type, in order."""
    if task_type not in TASK_TYPES:
        raise BadInput(f"No task type is called {task_type!r}. Use: {', '.join(TASK_TYPES)}.")
    treating = (_TREATING[task_type],) if task_type in _TREATING else ()
    deliver = replace(DELIVER, needs=DELIVER.needs + tuple(stage.gives for stage in treating))
    one_object = (LOCATE_TARGET, ACQUIRE_TARGET, *treating, LOCATE_DESTINATION, deliver)
    return one_object * _objects(task_type)


def obstruction(task_type: str, withheld: Collection[str]) -> Obstruction:
    """Type-checks every ordering of every subset of the stages that are not withheld.

    An ordering has to deliver one object: a second takes the same stages again, and cannot come
    without a first.
    """
    return _obstruction(task_type, frozenset(withheld))


@cache
def _obstruction(task_type: str, withheld: frozenset[str]) -> Obstruction:
    # The task's own Deliver replaces the general one, as it may also need a treatment.
    stages = {stage.name: stage for stage in (*VOCABULARY, *chain(task_type))}
    if unknown := sorted(withheld - stages.keys()):
        raise BadInput(f"No stage is called {unknown[0]!r}. Use: {', '.join(stages)}.")
    inventory = [stage for name, stage in stages.items() if name not in withheld]

    tried = 0
    reachable: set[str] = set()
    working = None
    for size in range(len(inventory) + 1):
        for ordering in permutations(inventory, size):
            tried += 1
            facts = _type_check(ordering)
            reachable |= facts
            if working is None and DELIVERED in facts:
                working = _names(ordering) * _objects(task_type)
    if working:
        return Obstruction(True, _names(inventory), tried, None, None, working)
    unmet = (
        (need, stage.name)
        for stage in chain(task_type)
        if stage.name not in withheld
        for need in stage.needs
        if need not in reachable
    )
    need, blocked = next(unmet, (DELIVERED, None))
    return Obstruction(False, _names(inventory), tried, need, blocked, None)


def _type_check(ordering: Iterable[Stage]) -> set[str]:
    """What holds after these stages; nothing, if one of them lacks a precondition."""
    facts = {TASK_KNOWN}
    for stage in ordering:
        if not facts.issuperset(stage.needs):
            return set()
        facts.difference_update(stage.spends)
        facts.add(stage.gives)
    return facts


def _objects(task_type: str) -> int:
    return 2 if task_type == task.TWO else 1


def _names(stages: Iterable[Stage]) -> tuple[str, ...]:
    return tuple(stage.name for stage in stages)
