"""What a gate is computed from: plain columns, with one entry for each item."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal, Inexact, localcontext
from fractions import Fraction
from functools import cached_property
from itertools import compress
from random import Random
from typing import Any, Protocol

import msgspec

from ledger.format.declaration import Declaration
from ledger.format.evidence import Table
from ledger.rules.gates.bounds import Caution

Number = int | Decimal | Fraction
EXACT = Context(prec=1200, traps=[Inexact])


class DecimalTexts(Sequence[Decimal]):
    """A long column of decimals as text, which keeps only its total and floats parsed."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Decimal]:
        return map(Decimal, self.texts)

    def __getitem__(self, at: Any) -> Any:
        return [*map(Decimal, self.texts[at])] if type(at) is slice else Decimal(self.texts[at])

    @cached_property
    def total(self) -> Fraction:
        return exact_sum(iter(self))

    @cached_property
    def floats(self) -> Sequence[float]:
        return array("d", map(float, self.texts))


class ArmScores(Protocol):
    def values(self, metric: str) -> Sequence[Number]:
        """Each item's exact value: the mean over its repeats."""


class Columns(msgspec.Struct, frozen=True):
    """An arm's scores that come from a simulation instead of a ledger."""

    by_metric: Mapping[str, Sequence[Number]]

    def values(self, metric: str) -> Sequence[Number]:
        return self.by_metric[metric]


@dataclass(frozen=True)
class Scores:
    """The results on one partition. Before there are any, `arms` is empty."""

    declaration: Declaration
    size: int
    arms: Mapping[str, ArmScores] = field(default_factory=dict)
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The items' groups, and what else the declaration names of them."""
    facts: Mapping[str, bool] = field(default_factory=dict)
    pool: Scores | None = None
    """The items that these were drawn from, where those are more and have groups."""

    @cached_property
    def groups(self) -> Sequence[Hashable] | None:
        """Each item's independent unit; None where no two items share one."""
        cells = self.columns.get(self.declaration.group_column, ())
        # Numbered by their first rows, since shared numbers compare much faster than text.
        first: dict[str, int] = {}
        groups = [first.setdefault(cell, row) if cell else row for row, cell in enumerate(cells)]
        return groups if len(set(groups)) < len(groups) else None

    @cached_property
    def units(self) -> int:
        return self.size if self.groups is None else len(set(self.groups))

    @cached_property
    def group_sizes(self) -> Counter[int]:
        """How many units there are of each size."""
        return Counter(Counter(self.groups).values() if self.groups else {1: self.size})

    def missed(self, caution: Caution) -> int:
        """How many more items a draw in proportion would have, of groups larger than any here."""
        if caution == "approximate" or not (self.pool and self.size):
            return 0
        largest = max(self.group_sizes)
        larger = sum(size * n for size, n in self.pool.group_sizes.items() if size > largest)
        return -(-self.size * larger // max(1, self.pool.size - larger))

    @cached_property
    def _subgroups(self) -> dict[tuple[tuple[str, str], ...], Scores]:
        return {}

    def where(self, wanted: Mapping[str, str]) -> Scores:
        """The scores of the items that have all these values."""
        if not wanted:
            return self
        if known := self._subgroups.get(key := tuple(wanted.items())):
            return known
        values = tuple(wanted.values())
        rows = zip(*(self.columns[name] for name in wanted), strict=True)
        kept = list(map(values.__eq__, rows))
        places = list(compress(range(self.size), kept))
        arms = {name: _Rows(arm, places) for name, arm in self.arms.items()}
        columns = {name: list(compress(cells, kept)) for name, cells in self.columns.items()}
        pool = self.pool and self.pool.where(wanted)
        self._subgroups[key] = Scores(
            self.declaration, len(places), arms, columns, self.facts, pool
        )
        return self._subgroups[key]


class _Rows(msgspec.Struct, frozen=True):
    whole: ArmScores
    rows: list[int]

    def values(self, metric: str) -> Sequence[Number]:
        return list(map(self.whole.values(metric).__getitem__, self.rows))


def columns_of(catalogue: Table, names: Sequence[str], items: Sequence[str]) -> Table:
    """Those of the named columns that the catalogue has, for these items in this order."""
    names = [name for name in names if name in catalogue]
    if not names:
        return {}
    row_of = dict(zip(catalogue["id"], range(len(catalogue["id"])), strict=True))
    rows = list(map(row_of.__getitem__, items))
    return {name: list(map(catalogue[name].__getitem__, rows)) for name in names}


def exact_sum(values: Iterable[Any]) -> Fraction:
    if type(values) is DecimalTexts:
        return values.total
    with localcontext(EXACT):
        return Fraction(sum(values))


def by_group(values: Sequence[Any], groups: Sequence[Hashable]) -> list[list[Any]]:
    members: dict[Hashable, list[Any]] = defaultdict(list)
    for group, value in zip(groups, values, strict=True):
        members[group].append(value)
    return list(members.values())


class Resampler:
    """Draws whole units with replacement, as more items like these would come."""

    def __init__(self, scores: Scores) -> None:
        self._scores, self._rows = scores, range(scores.size)
        self._units = scores.groups and by_group(self._rows, scores.groups)

    def draw(
        self, size: int, chance: Random, arms: Mapping[str, ArmScores] | None = None
    ) -> Scores:
        """`size` items, with the scores of `arms` if those are to replace the sample's own."""
        scores, column = self._scores, self._scores.declaration.group_column
        groups = list[str]()
        rows = [] if self._units else chance.choices(self._rows, k=size)
        while self._units and len(rows) < size:
            wanted = 1 + (size - len(rows)) * len(self._units) // scores.size
            for unit in chance.choices(self._units, k=wanted):
                groups += [str(len(rows))] * len(unit)
                rows += unit
        del rows[size:], groups[size:]
        columns = {
            name: list(map(cells.__getitem__, rows))
            for name, cells in scores.columns.items()
            if name != column
        }
        picked = {name: _Rows(arm, rows) for name, arm in (arms or scores.arms).items()}
        columns[column], pool = groups, scores if self._units else None
        return Scores(scores.declaration, size, picked, columns, scores.facts, pool)
