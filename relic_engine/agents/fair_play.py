"""The order in which agents play, and which of their errors are scored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Generic, TypeVar

from ledger.format import bodies, canonical
from ledger.rules import draws
from ledger.rules.state import Study

Result = TypeVar("Result")


def playing_order(study: Study, arms: Iterable[str]) -> Iterator[bodies.Attempted]:
    """Game by game as they were drawn, with the arms shuffled by the seal's secret on each.

    So a model or a quota that changes during the run affects all arms alike.
    """
    partition, names = study.undecided, list(arms)
    assert partition == "admission" or partition == "confirmation"
    draw, repeats = study.draws[partition], {n: study.declaration.arms[n].repeats for n in names}
    for item in draw.items:
        for repeat in range(max(repeats.values(), default=0)):
            for arm in draws.ranked(canonical.digest_of([draw.secret, item, repeat]), names):
                if repeat < repeats[arm]:
                    yield bodies.Attempted(partition, arm, item, repeat, study=study.name)  # type: ignore[arg-type]


@dataclass
class _Held(Generic[Result]):
    result: Result
    started_by_then: int
    """How many episodes its arm had started when it failed."""
    followed: bool = False
    """Whether an episode of its arm has ended without an error since."""


class ErrorWatch(Generic[Result]):
    """Holds failed episodes back until it is clear that no outage caused them.

    An outage is `limit` failures in a row among one arm's episodes, in the order in which they
    started, so that concurrency makes no difference. It is also that many failures, of any arms, at
    the very end.
    """

    def __init__(self, limit: int) -> None:
        self.outage = False
        self._limit = limit
        self._started = defaultdict[str, int](int)
        self._failed = defaultdict[str, set[int]](set)
        self._held = defaultdict[str, list[_Held[Result]]](list)

    @property
    def unscored(self) -> list[Result]:
        return [held.result for arm in self._held.values() for held in arm]

    def start(self, arm: str) -> int:
        """Returns the episode's number among its arm's."""
        self._started[arm] += 1
        return self._started[arm]

    def fail(self, arm: str, number: int, result: Result) -> None:
        failed = self._failed[arm]
        failed.add(number)
        self._held[arm].append(_Held(result, self._started[arm]))
        sides = (takewhile(failed.__contains__, count(number + way, way)) for way in (-1, 1))
        self.outage |= 1 + sum(len(list(side)) for side in sides) >= self._limit

    def succeed(self, arm: str, number: int) -> list[Result]:
        """Returns the failures that can now be scored: those from before this episode started."""
        if self.outage:
            return []
        before = [held.result for held in self._held[arm] if held.started_by_then < number]
        del self._held[arm][: len(before)]
        for held in self._held[arm]:
            held.followed = True
        return before

    def finish(self) -> list[Result]:
        """Returns the remaining failures, unless they look like an outage."""
        last = sum(not held.followed for arm in self._held.values() for held in arm)
        self.outage |= last >= self._limit
        return [] if self.outage else self.unscored
