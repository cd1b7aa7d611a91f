"""Arms by items on one held-out partition."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ledger.rules.state import Study
from ledger.views.verdict import Verdict
from tui.app.views.selection import item_name

ITEMS_SHOWN = 1000
REPEATS_SHOWN = 5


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


def grid_view(study: Study, verdict: Verdict, partition: str) -> GridView:
    drawn = study.draws[partition].items
    items = drawn[:ITEMS_SHOWN]
    totals = {
        arm.name: arm.totals
        for view in verdict.partitions
        if view.name == partition
        for arm in view.arms
    }
    blank = [None] * len(items)
    rows = tuple(
        GridRow(
            arm,
            repeat,
            arm if sheet.repeats == 1 else f"{arm} {repeat + 1}/{sheet.repeats}",
            {
                metric: sheet.columns[metric][repeat : len(items) * sheet.repeats : sheet.repeats]
                if metric in sheet.columns
                else blank
                for metric in verdict.metrics
            },
            {} if repeat else totals[arm],
        )
        for arm, sheet in study.sheets[partition].items()
        for repeat in range(min(sheet.repeats, REPEATS_SHOWN))
    )
    names = [item_name(study, item) for item in items]
    played_here = bool(study.declaration.runner)
    return GridView(
        study.name, partition, len(drawn), items, names, verdict.metrics, rows, played_here
    )
