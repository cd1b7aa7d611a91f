"""The order in which agents play, and which of their errors are scored."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from itertools import compress, count, permutations, takewhile

from ledger.format import bodies, canonical
from ledger.format.declaration import Gate
from ledger.format.evidence import Table
from ledger.rules import draws, judging
from ledger.rules.gates import rule_of
from ledger.rules.results import Sheet
from ledger.rules.state import Study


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


def comparisons(study: Study, agents: Collection[str]) -> list[tuple[Gate, tuple[str, ...]]]:
    """The open partition's gates that an agent's errors could help another arm to pass."""
    assert study.undecided is not None
    gates = ((gate, rule_of(gate).arms) for gate in study.declaration.gates_of(study.undecided))
    return [(gate, arms) for gate, arms in gates if len(arms) == 2 and arms[1] in agents]


def passed_by_errors(study: Study, failed: Sequence[tuple[str, Table]]) -> list[str]:
    """The gates that pass with these last results, each an arm's, and not if each were a tie."""
    assert study.undecided is not None
    scores, recorded = judging.scores_of(study, study.undecided), study.sheets[study.undecided]

    def completed(arm: str) -> Sheet:
        known = recorded[arm]
        sheet = Sheet(known.positions, known.repeats, known.metrics)
        sheet.columns = {name: list(column) for name, column in known.columns.items()}
        for table in (table for name, table in failed if name == arm):
            sheet.fill(table)
        sheet.missing = sum(not (a or b) for a, b in zip(known.filled, sheet.filled, strict=True))
        return sheet

    names = []
    for gate, arms in comparisons(study, recorded):
        scored, tied = ({arm: completed(arm) for arm in arms} for _ in range(2))
        if any(sheet.missing for sheet in scored.values()):
            continue
        for ours, theirs in permutations(tied.values(), 2):
            # Only the failed episodes count as filled in these copies.
            for cell in compress(count(), ours.filled):
                item, repeat = divmod(cell, ours.repeats)
                twin = item * theirs.repeats + repeat % theirs.repeats
                for metric in ours.metrics:
                    ours.columns[metric][cell] = theirs.columns[metric][twin]
        passes = rule_of(gate).passes
        if passes(replace(scores, arms=scored)) and not passes(replace(scores, arms=tied)):
            names.append(gate.name)
    return names


@dataclass
class _Held[Result]:
    result: Result
    started_by_then: int
    """The number of the last episode that its arm had started when it failed."""
    when: float


class ErrorWatch[Result]:
    """Holds failed episodes back until it is clear that no outage caused them.

    An outage is `limit` failures in a row among one arm's episodes, numbered in the order of play,
    so that concurrency makes no difference. It is also that many failures, of any arms, at the very
    end.
    """

    def __init__(self, limit: int, until_the_end: Collection[str] = ()) -> None:
        """The failures of the arms `until_the_end` come out of `finish` only."""
        self.outage = False
        self._limit, self._until_the_end = limit, until_the_end
        self._started = defaultdict[str, int](int)
        self._last_asked = defaultdict[str, float](float)
        self._failed = defaultdict[str, set[int]](set)
        self._held = defaultdict[str, list[_Held[Result]]](list)

    @property
    def unscored(self) -> list[Result]:
        return [held.result for arm in self._held.values() for held in arm]

    def start(self, arm: str, number: int) -> None:
        self._started[arm] = number

    def fail(self, arm: str, number: int, result: Result, when: float) -> None:
        failed = self._failed[arm]
        failed.add(number)
        self._held[arm].append(_Held(result, self._started[arm], when))
        sides = (takewhile(failed.__contains__, count(number + way, way)) for way in (-1, 1))
        self.outage |= 1 + sum(len(list(side)) for side in sides) >= self._limit

    def succeed(self, arm: str, number: int, last_asked: float) -> list[Result]:
        """Returns the failures that can now be scored: those from before this episode started."""
        if self.outage:
            return []
        self._last_asked[arm] = max(self._last_asked[arm], last_asked)
        if arm in self._until_the_end:
            return []
        before = [held.result for held in self._held[arm] if held.started_by_then < number]
        del self._held[arm][: len(before)]
        return before

    def finish(self) -> list[Result]:
        """Returns the remaining failures, unless they look like an outage."""
        # An answer that was already on its way does not show that the model is back.
        last = sum(
            held.when > self._last_asked[arm] for arm in self._held for held in self._held[arm]
        )
        self.outage |= last >= self._limit
        return [] if self.outage else self.unscored
