"""One arm's results on one partition: exactly one per item and repeat."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ledger.errors import BadInput
from ledger.format.declaration import MetricType
from ledger.format.evidence import Table
from ledger.rules.gates.scores import DecimalTexts, Number, exact_sum

MAX_RESULTS = 10_000_000
"""Per partition, over all its arms and repeats."""
MAX_DECIMAL_CHARACTERS = 400

_DECIMAL = re.compile(r"0|-?(?:[1-9][0-9]*(?:\.[0-9]*[1-9])?|0\.[0-9]*[1-9])")
_TYPES = {"truth": bool, "whole": int, "decimal": str}
_PARSED = 100_000
"""The longest column of decimals that stays parsed, at 112 bytes a cell."""


class Sheet:
    """Columns of cells, one cell per item and repeat, in draw order. None marks a missing one."""

    def __init__(
        self, positions: Mapping[str, int], repeats: int, metrics: Mapping[str, MetricType]
    ) -> None:
        self.positions, self.repeats, self.metrics = positions, repeats, metrics
        self.filled = bytearray(len(positions) * repeats)
        self.missing = len(self.filled)
        self.columns: Table = {}
        self.attempts: Counter[int] = Counter()
        self._values: dict[str, Sequence[Number]] = {}

    def cell(self, item: str, repeat: int = 0) -> int:
        return self.positions[item] * self.repeats + repeat

    def cells(self, table: Table) -> list[int]:
        items = table["item"]
        if isinstance(items[0], int):
            positions = items
        # All items in draw order, as they usually come, spares looking each one up.
        elif len(items) == len(self.positions) and items == list(self.positions):
            positions = list(range(len(items)))
        else:
            positions = list(map(self.positions.__getitem__, items))
        if self.repeats == 1:
            return positions
        return [at * self.repeats + n for at, n in zip(positions, table["repeat"], strict=True)]

    def fill(self, table: Table) -> None:
        cells = self.cells(table)
        for name in table.keys() - {"item", "repeat"}:
            if name not in self.columns:
                self.columns[name] = [None] * len(self.filled)
            column = self.columns[name]
            for cell, value in zip(cells, table[name], strict=True):
                column[cell] = value
        for cell in cells:
            self.filled[cell] = 1
        self.missing -= len(cells)

    def row(self, item: str, repeat: int = 0) -> dict[str, Any] | None:
        cell = self.cell(item, repeat)
        if not self.filled[cell]:
            return None
        return {name: column[cell] for name, column in self.columns.items()}

    def missing_cells(self) -> Iterator[tuple[int, int]]:
        """Each one's place in the draw, and its repeat."""
        cell = -1
        while (cell := self.filled.find(0, cell + 1)) >= 0:
            yield divmod(cell, self.repeats)

    @property
    def unfinished_attempts(self) -> int:
        return sum(count - self.filled[cell] for cell, count in self.attempts.items())

    def values(self, metric: str) -> Sequence[Number]:
        """Each item's exact value, the mean over its repeats. The sheet must be complete."""
        if metric not in self._values:
            values: Sequence[Any] = self.columns[metric]
            if self.metrics[metric] == "decimal":
                values = DecimalTexts(values) if len(values) > _PARSED else [*map(Decimal, values)]
            if self.repeats > 1:
                values = [
                    exact_sum(values[start : start + self.repeats]) / self.repeats
                    for start in range(0, len(values), self.repeats)
                ]
            self._values[metric] = values
        return self._values[metric]

    def total(self, metric: str) -> Fraction:
        return exact_sum(self.values(metric))


def check_columns(table: Table, sheet: Sheet, *, by_position: bool = False) -> None:
    """Refuses a table that lacks a column, or holds a value of the wrong type.

    With `by_position`, items may be named by their places in the draw, which take far less room.
    """
    kinds: dict[str, MetricType] = dict(sheet.metrics)
    if sheet.repeats > 1:
        kinds["repeat"] = "whole"
    elif "repeat" in table:
        raise BadInput("The results number their repeats, but the arm declares none.")
    if absent := sorted({"item", *kinds} - table.keys()):
        raise BadInput(f"The results have no column {absent[0]!r}.")
    if len(sheet.columns.keys() | table.keys()) > len(kinds) + 10:
        raise BadInput("The results have more than 10 columns besides their metrics.")
    if (types := set(map(type, table["item"]))) == {int} and by_position:
        if not 0 <= min(table["item"]) <= max(table["item"]) < len(sheet.positions):
            raise BadInput(f"Places in the draw are numbered from 0 to {len(sheet.positions) - 1}.")
    elif types != {str}:
        raise BadInput("The results name an item by something other than its id.")
    for name, kind in kinds.items():
        column = table[name]
        if set(map(type, column)) != {_TYPES[kind]} or (
            kind == "decimal" and not _decimals(column)
        ):
            raise BadInput(f"The column {name!r} holds a value that is not of type {kind}.")
    if sheet.repeats > 1 and not 0 <= min(table["repeat"]) <= max(table["repeat"]) < sheet.repeats:
        raise BadInput(f"Repeats are numbered from 0 to {sheet.repeats - 1}.")


def _decimals(column: list[str]) -> bool:
    short = max(map(len, column)) <= MAX_DECIMAL_CHARACTERS
    return short and all(map(_DECIMAL.fullmatch, column))
