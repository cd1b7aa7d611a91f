"""A ledger's studies: a summary of each in memory, and the tables of only a few."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, Protocol

import msgspec

from ledger.rules.deferred import Deferred

_LOADED_CELLS = 200_000
"""How many items and results stay in memory, besides those of the study in use."""


class Summary(msgspec.Struct, frozen=True):
    """What other studies need to know of a study, without loading it."""

    name: str
    seq: int
    source: str
    format: int
    catalogue: str
    """The digest of the batches that its catalogue cites."""
    outcome: str
    moved_at: int
    evaluator: str | None
    sealed: bool
    waiting: bool
    ended: bool
    reserving: bool
    shares_items: bool
    listed: str
    usable: bytes
    fingerprinted: bool
    """Whether its items can be recognised with other columns or spellings."""


class Member(Protocol):
    """What `Studies` needs of a study, which in turn refers to it."""

    @property
    def name(self) -> str: ...

    def summary(self) -> Summary: ...

    def cells_loaded(self) -> int: ...

    def release(self) -> None: ...


class Studies[S: Member](Mapping[str, S]):
    """The studies by name, in the order registered. To go through them all, use `summaries`."""

    def __init__(self) -> None:
        self.summaries: dict[str, Summary] = {}
        self._studies: dict[str, Deferred[S]] = {}
        self._loaded: dict[str, S] = {}

    def __getitem__(self, name: str) -> S:
        return self._studies[name].get()

    def __iter__(self) -> Iterator[str]:
        return iter(self._studies)

    def __len__(self) -> int:
        return len(self._studies)

    def __contains__(self, name: object) -> bool:
        return name in self._studies

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded": {}}

    def update(self, study: S) -> None:
        """Call this after every change to a study."""
        self._studies[study.name] = Deferred(study)
        self.summaries[study.name] = study.summary()

    def unfinished(self) -> list[S]:
        return [self[name] for name, summary in self.summaries.items() if not summary.ended]

    def waiting(self) -> list[S]:
        """The studies that wait for their evaluator."""
        return [self[name] for name, summary in self.summaries.items() if summary.waiting]

    def grouped(self, numbers: Sequence[int], cells: list[str]) -> list[tuple[Summary, list[str]]]:
        """The cells by the number of their study, leaving out those with none."""
        groups: dict[int, list[str]] = {}
        for number, cell in compress(zip(numbers, cells, strict=True), numbers):
            groups.setdefault(number, []).append(cell)
        summaries = list(self.summaries.values())
        return [(summaries[number - 1], groups[number]) for number in sorted(groups)]

    def make_room(self, study: S) -> None:
        """Drops the tables of the studies that were loaded longest ago, beyond a budget."""
        self._loaded.pop(study.name, None)
        cells = 0
        for other in list(self._loaded.values())[::-1]:
            cells += other.cells_loaded()
            if cells > _LOADED_CELLS:
                self._loaded.pop(other.name).release()
        self._loaded[study.name] = study
