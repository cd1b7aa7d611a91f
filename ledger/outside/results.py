"""Tables of results as events. Every row is checked first, and a bad one is named by its number."""

from collections import deque
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from functools import cache
from itertools import accumulate, compress, repeat
from operator import add
from typing import Any

from ledger.errors import BadInput, Violation
from ledger.format.events import Draft
from ledger.format.evidence import MAX_EVENT_EVIDENCE_BYTES, Table
from ledger.outside.cells import (
    MAX_WHOLE,
    THOUSANDS,
    decimal_text,
    decimal_texts,
    truth_value,
    whole_number,
)
from ledger.outside.tables import InputTable, Source, fold, read_rows
from ledger.rules import steps
from ledger.rules.check import open_sheet
from ledger.rules.declarations import hint
from ledger.rules.results import MAX_DECIMAL_CHARACTERS, MAX_RESULTS
from ledger.rules.state import Study

_KEYS = ("item", "id")
_EXPECTED = {
    "truth": "true, false, 1 or 0",
    "whole": f"a whole number within ±{MAX_WHOLE}, with no thousands separator",
    "decimal": "a finite number with no thousands separator, such as 0.25 or 1e-3",
}

Batch = tuple[Source, str | None]
"""A table, and its arm unless a column says so."""


def result_drafts(study: Study, partition: str, batches: Sequence[Batch]) -> list[Draft]:
    """One event for each arm, with rows in draw order, however they were saved."""
    intake = _Intake(study, partition)
    for source, arm in batches:
        intake.add(read_rows(source, _KEYS, MAX_RESULTS, ["arm", "repeat", *intake.metrics]), arm)
    return list(intake.drafts())


class _Intake:
    """Every result that is due has a slot: arm by arm, and within an arm as in its sheet."""

    def __init__(self, study: Study, partition: str) -> None:
        self.study, self.partition = study, partition
        self.metrics, self.sheets = study.declaration.metrics, study.sheets[partition]
        self.draw = study.draws[partition]
        self.positions = study.positions_by_name(partition)
        *starts, self.size = accumulate((len(s.filled) for s in self.sheets.values()), initial=0)
        self.starts = dict(zip(self.sheets, starts, strict=True))
        self.given = bytearray(self.size)
        self.tables: list[tuple[InputTable, list[int]]] = []
        self.values: Table = {metric: [None] * self.size for metric in self.metrics}

    def add(self, rows: InputTable, arm: str | None) -> None:
        arms, positions = self._arms(rows, arm), self._positions(rows)
        starts = map(self.starts.__getitem__, arms)
        if "repeat" in rows.columns or any(self.sheets[arm].repeats > 1 for arm in set(arms)):
            positions = self._cells(rows, arms, positions)
        slots = list(map(add, starts, positions))
        self.tables.append((rows, slots))
        _scatter(self.given, slots, repeat(1))
        _check_decimal_marks(rows, [n for n, kind in self.metrics.items() if kind == "decimal"])
        for metric, kind in self.metrics.items():
            _scatter(self.values[metric], slots, _values(rows, metric, kind))

    def drafts(self) -> Iterator[Draft]:
        taken = b"".join(sheet.filled for sheet in self.sheets.values())
        count = sum(len(slots) for _, slots in self.tables)
        if self.given.count(1) != count or int.from_bytes(taken) & int.from_bytes(self.given):
            self._refuse_repeated()
        widths = (
            MAX_DECIMAL_CHARACTERS + 4 if k == "decimal" else 20 for k in self.metrics.values()
        )
        per_event = MAX_EVENT_EVIDENCE_BYTES // (100 + sum(widths))
        for arm, start in self.starts.items():
            sheet, items = self.sheets[arm], self.draw.items
            own = slice(start, start + len(sheet.filled))
            if 1 not in (given := self.given[own]):
                continue
            whole: Table = {metric: values[own] for metric, values in self.values.items()}
            if sheet.repeats > 1:
                whole["repeat"] = list(range(sheet.repeats)) * len(items)
                items = [item for item in items for _ in range(sheet.repeats)]
            table = {n: list(compress(c, given)) for n, c in {**whole, "item": items}.items()}
            for first in range(0, len(table["item"]), per_event):
                part = {name: cells[first : first + per_event] for name, cells in table.items()}
                yield steps.results(self.study, self.partition, arm, part)

    def _arms(self, rows: InputTable, given: str | None) -> list[str]:
        if given is not None:
            open_sheet(self.study, self.partition, given)
        if "arm" not in rows.columns:
            if given is None and len(self.sheets) > 1:
                raise BadInput(
                    f"{rows.label} has no column 'arm'. Add one, or say which arm the table is of:"
                    f" {', '.join(self.sheets)}."
                )
            return [given or next(iter(self.sheets))] * len(rows.columns[rows.key])
        cells, arms = rows.filled("arm"), {}
        for cell in dict.fromkeys(cells):
            alike = [arm for arm in self.sheets if fold(arm) == fold(cell)]
            arms[cell] = alike[0] if len(alike) == 1 else cell
            if arms[cell] not in self.sheets:
                reason = f"{rows.at(cells.index(cell))}: {cell!r} is no arm of {self.partition}"
                raise Violation(4, reason, self.draw.seq, hint(cell, self.sheets))
            if given not in (None, arms[cell]):
                raise BadInput(f"{rows.at(cells.index(cell))} is of {cell!r}, not of {given!r}.")
        return list(map(arms.__getitem__, cells))

    def _positions(self, rows: InputTable) -> list[int]:
        names = rows.filled(rows.key)
        positions: list[Any] = list(map(self.positions.get, names))
        if None not in positions:
            return positions
        place, name = rows.at(positions.index(None)), names[positions.index(None)]
        if name in self.positions:
            reason = f"{place}: the item {name!r} was not drawn for {self.partition}"
            raise Violation(4, reason, self.draw.seq, "Record the drawn items only.")
        alike = (known for known in self.positions if _loosely(known) == _loosely(name))
        advice = "".join(
            f" There is {known!r}. Ids are text: see that no program turns them into numbers."
            for known in [*alike][:1]
        )
        raise BadInput(f"{place}: {self.study.name!r} has no item {name[:200]!r}.{advice}")

    def _cells(self, rows: InputTable, arms: list[str], positions: list[int]) -> list[int]:
        cells: list[int] = []
        numbers = _values(rows, "repeat", "whole")
        for arm, position, number in zip(arms, positions, numbers, strict=True):
            repeats = self.sheets[arm].repeats
            if not 0 <= number < repeats:
                raise BadInput(
                    f"{rows.at(len(cells))}: {arm!r} has no repeat {number}."
                    f" Its repeats are numbered from 0 to {repeats - 1}."
                )
            cells.append(position * repeats + number)
        return cells

    def _refuse_repeated(self) -> None:
        seen = dict[int, tuple[InputTable, int]]()
        for rows, slots in self.tables:
            for index, slot in enumerate(slots):
                arm = next(arm for arm in reversed(self.starts) if self.starts[arm] <= slot)
                if slot in seen or self.sheets[arm].filled[slot - self.starts[arm]]:
                    item = rows.columns[rows.key][index]
                    reason = f"{rows.at(index)}: {arm!r} already has a result on {item!r}"
                    if slot in seen:
                        raise BadInput(f"{reason}, in {seen[slot][0].at(seen[slot][1])}.")
                    raise Violation(4, reason, self.draw.seq, "The first result stands.")
                seen[slot] = rows, index


def _scatter(column: MutableSequence[Any], slots: list[int], values: Iterable[Any]) -> None:
    """Puts each value in its slot, which orders a million rows faster than a sort."""
    deque(map(column.__setitem__, slots, values), maxlen=0)


def _values(rows: InputTable, column: str, kind: str) -> list[Any]:
    cells, expected = rows.filled(column), _EXPECTED[kind]
    values: list[Any]
    if kind == "decimal":
        values = decimal_texts(cells)
    else:
        values = list(map(cache(truth_value if kind == "truth" else whole_number), cells))
    if None in values:
        index = values.index(None)
        raise BadInput(f"{rows.at(index)}: {column} is {cells[index][:60]!r}, not {expected}.")
    return values


def _check_decimal_marks(rows: InputTable, columns: list[str]) -> None:
    """Refuses a table in which a comma or a point could be setting off thousands."""

    def holding(mark: str) -> Iterator[tuple[int, str]]:
        for cells in map(rows.column, columns):
            if mark in "".join(cells):
                yield from ((n, c) for n, c in enumerate(cells) if mark in c and decimal_text(c))

    if (comma := next(holding(","), None)) is None:
        return
    if point := next(holding("."), None):
        raise BadInput(
            f"{rows.at(comma[0])} has {comma[1]!r}, and row {rows.number(point[0])} has"
            f" {point[1]!r}. Use one decimal mark throughout, and no thousands separator."
        )
    if rows.separator != ";" and all(THOUSANDS.fullmatch(cell) for _, cell in holding(",")):
        raise BadInput(
            f"{rows.at(comma[0])}: the comma in {comma[1]!r} could mark decimals or thousands."
            " Write a decimal point, and no thousands separator."
        )


def _loosely(name: str) -> str:
    return name.removesuffix(".0").lstrip("0").lower()
