"""Groups programs that behaved alike in the constructed stage."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Protocol

from relic_engine.policy.stages import LOCATE_TARGET


class Recorded(Protocol):
    """All that the quotient reads of an episode."""

    @property
    def commands(self) -> Sequence[str]: ...

    @property
    def stages(self) -> Sequence[str]: ...


def search_trace(commands: Sequence[str], stages: Sequence[str]) -> tuple[str, ...]:
    """The commands that the constructed stage gave."""
    steps = zip(commands, stages, strict=True)
    return tuple(command for command, stage in steps if stage == LOCATE_TARGET.name)


def quotient[Member](episodes: Mapping[Member, Iterable[Recorded]]) -> list[tuple[Member, ...]]:
    """The classes of programs whose traces agree on every world.

    `episodes` gives each program's episodes, with the worlds in one order. Classes and their
    members keep the order of its keys, so a class's representative is its first member.
    """
    trace = cache(search_trace)
    classes: dict[tuple[tuple[str, ...], ...], list[Member]] = {}
    for program, played in episodes.items():
        behaviour = tuple(trace(tuple(e.commands), tuple(e.stages)) for e in played)
        classes.setdefault(behaviour, []).append(program)
    return [tuple(members) for members in classes.values()]
