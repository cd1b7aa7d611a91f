"""The results of one held-out partition as a grid of arms by items."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ledger.rules.results import Sheet
from ledger.rules.state import Study
from ledger.views.verdict import Verdict

ITEMS_SHOWN = 1000
REPEATS_SHOWN = 5

Position = tuple[int, int]
"""A row and a column."""


class Cell(NamedTuple):
    study: str
    partition: str
    item: str
    arm: str
    repeat: int


@dataclass(frozen=True)
class GridRow:
    arm: str
    repeat: int
    label: str
    values: dict[str, list[Any]]
    """By metric, one for each item shown. None marks a missing result."""
    errors: list[Any]
    """For each item shown, "error" or "timeout" if that ended its episode."""
    totals: dict[str, str]


@dataclass(frozen=True)
class GridView:
    study: str
    partition: str
    drawn: int
    items: list[str]
    names: list[str]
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
        for at in _following(after[0] * len(self.items) + after[1], self._size):
            index, column = divmod(at, len(self.items))
            row = self.rows[index]
            if row.errors[column] or (truths and row.values[truths[0]][column] is False):
                return index, column
        return None

    def next_difference(self, after: Position, metric: str) -> Position | None:
        """The next item on which another arm's result differs from that of this row."""
        ours = self.rows[after[0]]
        others = [row for row in self.rows if row.arm != ours.arm and row.repeat <= ours.repeat]
        theirs = {row.arm: row.values[metric] for row in others}.values()
        for column in _following(after[1], len(self.items)):
            value = ours.values[metric][column]
            if value is not None and any(each[column] not in (None, value) for each in theirs):
                return after[0], column
        return None

    @property
    def _size(self) -> int:
        return len(self.rows) * len(self.items)


def grid_view(
    study: Study, verdict: Verdict, partition: str, name_of: Callable[[str], str], episodes: bool
) -> GridView:
    drawn = study.draws[partition].items
    items = drawn[:ITEMS_SHOWN]
    [arms] = (view.arms for view in verdict.partitions if view.name == partition)
    totals = {arm.name: arm.totals if arm.repeats == 1 else {} for arm in arms}

    def column(sheet: Sheet, name: str, repeat: int) -> list[Any]:
        if name not in sheet.columns:
            return [None] * len(items)
        return list(sheet.columns[name][repeat : len(items) * sheet.repeats : sheet.repeats])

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
    names = list(map(name_of, items))
    return GridView(
        study.name, partition, len(drawn), items, names, verdict.metrics, rows, episodes
    )


def _following(start: int, count: int) -> Iterator[int]:
    """Every position once, from the one after `start` round to `start`."""
    return ((start + step) % count for step in range(1, count + 1))
