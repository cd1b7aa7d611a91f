"""The results of one held-out partition as a grid of arms by items."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import chain, compress, count
from operator import ne
from typing import Any, NamedTuple

import msgspec

from ledger.rules.results import Sheet
from ledger.rules.state import Study
from ledger.views.verdict import Verdict

REPEATS_SHOWN = 5

Position = tuple[int, int]
"""A row and a column."""


class Cell(NamedTuple):
    study: str
    partition: str
    item: str
    arm: str
    repeat: int


class GridRow(msgspec.Struct, frozen=True):
    arm: str
    repeat: int
    label: str
    values: dict[str, list[Any]]
    """By metric, one for each item. None marks a missing result."""
    errors: list[Any]
    """For each item, "error" or "timeout" if that ended its episode."""
    totals: dict[str, str]


class GridView(msgspec.Struct, frozen=True):
    study: str
    partition: str
    items: list[str]
    name_of: Callable[[str], str]
    metrics: dict[str, str]
    rows: tuple[GridRow, ...]
    has_episodes: bool

    def cell(self, row: int, column: int) -> Cell:
        chosen = self.rows[row]
        return Cell(self.study, self.partition, self.items[column], chosen.arm, chosen.repeat)

    def next_failure(self, after: Position, metric: str) -> Position | None:
        """The next cell, arm by arm, that ended in an error or is false on a truth metric.

        That is `metric` if it is one, and otherwise the first.
        """
        truths = [name for name in (metric, *self.metrics) if self.metrics[name] == "truth"]

        def failed(row: GridRow) -> list[object]:
            if not truths:
                return row.errors
            cells = zip(row.errors, row.values[truths[0]], strict=True)
            return [error or value is False for error, value in cells]

        size = len(self.items)
        at = _after(after[0] * size + after[1], chain.from_iterable(map(failed, self.rows)))
        return None if at is None else divmod(at, size)

    def next_difference(self, after: Position, metric: str) -> Position | None:
        """The next item on which another arm's result differs from that of this row."""
        ours = self.rows[after[0]]
        others = [row for row in self.rows if row.arm != ours.arm and row.repeat <= ours.repeat]
        theirs = {row.arm: row.values[metric] for row in others}.values()
        values, differs = ours.values[metric], [False] * len(self.items)
        for each in theirs:
            for column in compress(count(), map(ne, values, each)):
                differs[column] |= None not in (values[column], each[column])
        at = _after(after[1], differs)
        return None if at is None else (after[0], at)


def grid_view(
    study: Study, verdict: Verdict, partition: str, name_of: Callable[[str], str], episodes: bool
) -> GridView:
    items = study.draws[partition].items
    [arms] = (view.arms for view in verdict.partitions if view.name == partition)
    totals = {arm.name: arm.totals if arm.repeats == 1 else {} for arm in arms}

    def column(sheet: Sheet, name: str, repeat: int) -> list[Any]:
        if name not in sheet.columns:
            return [None] * len(items)
        return sheet.columns[name][repeat :: sheet.repeats]

    rows = tuple(
        GridRow(
            arm,
            repeat,
            arm if sheet.repeats == 1 else f"{arm} {repeat + 1}/{sheet.repeats}",
            {metric: column(sheet, metric, repeat) for metric in verdict.metrics},
            column(sheet, "failure", repeat),
            totals[arm],
        )
        for arm, sheet in study.sheets[partition].items()
        for repeat in range(min(sheet.repeats, REPEATS_SHOWN))
    )
    return GridView(study.name, partition, items, name_of, verdict.metrics, rows, episodes)


def _after(start: int, flags: Iterable[object]) -> int | None:
    """The first flagged position after `start`, or else the first of all."""
    found = list(compress(count(), flags))
    return found[bisect_right(found, start) % len(found)] if found else None
