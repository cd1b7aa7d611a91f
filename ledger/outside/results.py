"""Tables and logs of results as events. Every row is checked first, and a bad one is named."""

import hashlib
import os
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import replace
from itertools import compress, starmap
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import msgspec

from ledger.errors import BadInput, LedgerError, Violation
from ledger.format import bodies
from ledger.format.declaration import ADMISSION, CONFIRMATION, CRASHED
from ledger.format.events import Draft, citing
from ledger.format.evidence import BATCH_ROWS, MAX_EVENT_EVIDENCE_BYTES, Table
from ledger.outside.log_scores import refuse_swapped, scores_table
from ledger.outside.logs import read_logs
from ledger.outside.tables import InputTable, Source, fold, read_batches
from ledger.outside.values import (
    NO_VALUE,
    DecimalMarks,
    metric_values,
    typed_values,
    without_thousands,
)
from ledger.rules.check import open_sheet
from ledger.rules.declarations import hint
from ledger.rules.results import MAX_DECIMAL_CHARACTERS, MAX_RESULTS
from ledger.rules.state import Study
from ledger.wording import counted

_KEYS = ("item", "id")


class Batch(NamedTuple):
    """A table or a log, and how to read it."""

    source: Source
    arm: str | None = None
    """Not needed where a column gives each row's arm."""
    columns: Mapping[str, str] | None = None
    """The file's own name for `item`, `arm`, `repeat` or a metric."""
    decimal_mark: str | None = None


def result_drafts(study: Study, batches: Sequence[Batch]) -> tuple[list[Draft], list[str]]:
    """The events for the open partition, and warnings. No events if all is on record already."""
    # They may be read a second time, as the results of a partition that is decided.
    batches = [
        batch._replace(source=list(batch.source)) if isinstance(batch.source, Iterator) else batch
        for batch in starmap(Batch, batches)
    ]
    confirmable = study.decision == "admitted" and CONFIRMATION in study.declaration.partitions
    partition = study.undecided or (CONFIRMATION if confirmable else ADMISSION)
    try:
        open_sheet(study, partition, study.declaration.partitions[partition].arms[0])
        intake = _Intake(study, partition, batches)
    except Violation:
        for decided in study.decisions:
            with suppress(LedgerError):
                if not _Intake(study, decided, batches).drafts():
                    return [], []
        raise
    return intake.drafts(), intake.warnings


class _Part(msgspec.Struct):
    """The new results of one arm from one source."""

    arm: str
    place: str
    """The name of the file or table, and the word for its rows."""
    numbers: Any
    cells: array[int]
    values: Table = {}
    origin: bodies.Origin | None = None


class _Intake:
    """Reads results for one partition. One that is on record already, and equal, is skipped."""

    def __init__(self, study: Study, partition: Any, batches: Sequence[Batch]) -> None:
        self.study, self.partition = study, partition
        self.metrics, self.sheets = study.declaration.metrics, study.sheets[partition]
        self.draw, self.positions = study.draws[partition], study.positions_by_name(partition)
        self.parts: list[_Part] = []
        self.undrawn: set[str] = set()
        self.warnings: list[str] = []
        for batch in batches:
            self._read(batch)
        for arm in self.sheets:
            self._refuse_repeated(arm)
        if sum(len(part.cells) for part in self.parts) == study.missing(partition):
            # No batch follows, and signing needs the memory.
            del self.positions
            study.forget_positions_by_name()

    def drafts(self) -> list[Draft]:
        """An event for each source and arm, with its rows in draw order."""
        return [*self._seen(), *(draft for part in self.parts for draft in self._results(part))]

    def _read(self, batch: Batch) -> None:
        study, renamed = self.study, dict(batch.columns or {})
        known = [*_KEYS, "arm", "repeat", *self.metrics]
        if batch.arm is not None and batch.arm not in self.sheets:
            raise self._no_arm(batch.arm, "")
        if batch.decimal_mark not in (None, ".", ","):
            raise BadInput("The decimal mark is '.' or ','.")
        if logs := read_logs(batch.source):
            arm = batch.arm or self._only_arm(f"{batch.source} is a log of one model. Say")
            for log in logs:
                rows, origin = scores_table(study, arm, log, renamed)
                if not study.declaration.crashed and (scored := self._scored(rows)) is not rows:
                    unscored, rows = len(rows.numbers) - len(scored.numbers), scored
                    origin = msgspec.structs.replace(origin, unscored=unscored)
                    self.warnings.append(
                        f"{log.path} has no score for {counted(unscored, 'sample')}, as after an"
                        " error. The declaration has no [crashed] table to say what such a sample"
                        " scores, so the study stays pending while any that was drawn has none."
                    )
                self._take([rows], Batch(log.path, arm, None, "."), origin)
            return
        for ours in renamed:
            if fold(ours) not in map(fold, known):
                raise BadInput(f"No column called {ours!r} is read. {hint(ours, known)}")
        chosen = {name: theirs for name, theirs in renamed.items() if fold(name) not in known[:4]}
        tables = read_batches(batch.source, _KEYS, MAX_RESULTS, renamed, known)
        self._take(tables, batch, bodies.Origin(columns=chosen, chosen=tuple(sorted(chosen))))

    def _take(self, tables: Iterable[InputTable], batch: Batch, origin: bodies.Origin) -> None:
        parts: dict[str, _Part] = {}
        marks, drawn, first = DecimalMarks(self.metrics), 0, None
        for table in tables:
            first = first or table
            rows, arms, positions = self._drawn_rows(table, batch.arm)
            if not positions:
                continue
            drawn += len(positions)
            crashed = self._score_crashes(rows)
            if batch.decimal_mark:
                without_thousands(rows, self.study.declaration, batch.decimal_mark)
            else:
                marks.add(rows)
            values = metric_values(rows, self.study.declaration)
            cells = self._cells(rows, arms, positions)
            for arm in dict.fromkeys(arms):
                if arm not in parts:
                    numbers = array("q") if rows.unit == "row" else []
                    parts[arm] = _Part(arm, f"{rows.label}, {rows.unit}", numbers, array("q"))
                own = [each == arm for each in arms]
                self._extend(parts[arm], rows, own, cells, values | crashed)
        marks.check()
        if first and not drawn:
            self._refuse_undrawn(first, batch.arm)
        new = [part for part in parts.values() if part.cells]
        path = Path(batch.source) if isinstance(batch.source, str | os.PathLike) else None
        if new and not origin.sha256 and path and path.is_file():
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            origin = msgspec.structs.replace(origin, sha256=digest)
        if new and first and origin.harness:
            refuse_swapped(self.study, new[0].arm, origin, first.label)
        if origin.sha256 and first and "arm" in first.columns:
            origin = msgspec.structs.replace(origin, by_arm=True)
        signed = origin if self.study.format > 1 and origin != bodies.Origin() else None
        self.parts += (replace(part, origin=signed) for part in new)

    def _drawn_rows(
        self, rows: InputTable, given: str | None
    ) -> tuple[InputTable, list[str], list[int]]:
        """The rows that this partition takes, with the arm and the place in the draw of each."""
        arms, names = self._arms(rows, given), rows.filled(rows.key)
        positions: list[Any] = list(map(self.positions.get, names))
        if None not in positions and self.sheets.keys() >= set(arms):
            return rows, arms, positions
        for index, name in enumerate(names):
            if name not in self.positions:
                name = self._respelled(name, rows.at(index))
                positions[index] = self.positions[name]
            if positions[index] is None:
                self.undrawn.add(name)
        taken = [
            at is not None and arm in self.sheets for at, arm in zip(positions, arms, strict=True)
        ]
        if self.study.format == 1:
            self._refuse_undrawn(rows.where([not each for each in taken]), given)
        return rows.where(taken), [*compress(arms, taken)], [*compress(positions, taken)]

    def _arms(self, rows: InputTable, given: str | None) -> list[str]:
        if "arm" not in rows.columns:
            advice = f"{rows.label} has no column 'arm'. Add one, use --column arm=NAME, or say"
            return [given or self._only_arm(advice)] * len(rows.numbers)
        cells, arms, declared = rows.filled("arm"), {}, self.study.declaration.arms
        for cell in dict.fromkeys(cells):
            alike = [arm for arm in declared if fold(arm) == fold(cell)]
            arms[cell] = alike[0] if len(alike) == 1 else cell
            if arms[cell] not in declared:
                raise self._no_arm(cell, f"{rows.at(cells.index(cell))}: ")
            if given not in (None, arms[cell]):
                raise BadInput(f"{rows.at(cells.index(cell))} is of {cell!r}, not of {given!r}.")
        return list(map(arms.__getitem__, cells))

    def _only_arm(self, advice: str) -> str:
        if len(self.sheets) > 1:
            raise BadInput(f"{advice} which arm it is of, as ARM=FILE: {', '.join(self.sheets)}.")
        return next(iter(self.sheets))

    def _scored(self, rows: InputTable) -> InputTable:
        scored = list(map(NO_VALUE.isdisjoint, zip(*map(rows.column, self.metrics), strict=True)))
        return rows if all(scored) else rows.where(scored)

    def _score_crashes(self, rows: InputTable) -> Table:
        """Fills empty cells as the declaration says, and returns a column that marks those rows."""
        if not (declared := self.study.declaration.crashed):
            return {}
        crashed = [False] * len(rows.numbers)
        for metric in self.metrics:
            for index, cell in enumerate(cells := rows.column(metric)):
                if cell in NO_VALUE:
                    # With an exponent, it passes under either decimal mark.
                    whole, _, fraction = declared[metric].partition(".")
                    cells[index] = f"{whole}{fraction}e-{len(fraction)}" if fraction else whole
                    crashed[index] = True
        return {CRASHED: crashed}

    def _cells(self, rows: InputTable, arms: list[str], positions: list[int]) -> list[int]:
        if "repeat" not in rows.columns and all(self.sheets[a].repeats == 1 for a in set(arms)):
            return positions
        cells: list[int] = []
        numbers = typed_values(rows, "repeat", "whole")
        for arm, position, number in zip(arms, positions, numbers, strict=True):
            repeats = self.sheets[arm].repeats
            if not 0 <= number < repeats:
                raise BadInput(
                    f"{rows.at(len(cells))}: {arm!r} has no repeat {number}."
                    f" Its repeats are numbered from 0 to {repeats - 1}."
                )
            cells.append(position * repeats + number)
        return cells

    def _extend(
        self, part: _Part, rows: InputTable, new: list[bool], cells: list[int], values: Table
    ) -> None:
        sheet = self.sheets[part.arm]
        if sheet.missing < len(sheet.filled):
            for index in [i for i, own in enumerate(new) if own and sheet.filled[cells[i]]]:
                new[index] = False
                if any(sheet.columns[name][cells[index]] != values[name][index] for name in values):
                    item = rows.columns[rows.key][index]
                    reason = (
                        f"{rows.at(index)}: {part.arm!r} already has another result on {item!r}"
                    )
                    raise Violation(4, reason, self.draw.seq, "The first result stands.")
        part.cells.extend(compress(cells, new))
        part.numbers.extend(compress(rows.numbers, new))
        for name, column in values.items():
            part.values.setdefault(name, []).extend(compress(column, new))

    def _results(self, part: _Part) -> Iterator[Draft]:
        widths = (
            MAX_DECIMAL_CHARACTERS + 4 if k == "decimal" else 20 for k in self.metrics.values()
        )
        per_event = MAX_EVENT_EVIDENCE_BYTES // (100 + sum(widths))
        order = _sorted_indexes(part.cells, len(self.sheets[part.arm].filled))
        repeats, items = self.sheets[part.arm].repeats, self.draw.items
        body = bodies.Results(self.partition, part.arm, origin=part.origin, study=self.study.name)
        for first in range(0, len(order), per_event):
            some = order[first : first + per_event]
            table = {name: [*map(column.__getitem__, some)] for name, column in part.values.items()}
            cells = list(map(part.cells.__getitem__, some))
            table["item"] = cells if repeats == 1 else [cell // repeats for cell in cells]
            if len(some) <= BATCH_ROWS or not self.study.takes_positions:
                table["item"] = list(map(items.__getitem__, table["item"]))
            if repeats > 1:
                table["repeat"] = [cell % repeats for cell in cells]
            draft = citing(body, results=table)
            # The writer reads the batches back, so a large table need not stay in memory.
            yield draft if len(some) <= BATCH_ROWS else replace(draft, tables={})

    def _seen(self) -> Iterator[Draft]:
        if self.undrawn:
            study = self.study
            items = {item for item, name in study.item_names.items() if name in self.undrawn}
            items.difference_update(study.seen_items(), *(d.items for d in study.draws.values()))
            if items:
                yield citing(bodies.Seen(study=study.name), items={"id": sorted(items)})

    def _refuse_repeated(self, arm: str) -> None:
        parts, sheet = [part for part in self.parts if part.arm == arm], self.sheets[arm]
        if sum(len(part.cells) for part in parts) < 2:
            return
        taken = bytearray(len(sheet.filled))
        for part in parts:
            for index, cell in enumerate(part.cells):
                if taken[cell]:
                    earlier = next(each for each in parts if cell in each.cells)
                    name = self.study.item_names[self.draw.items[cell // sheet.repeats]]
                    raise BadInput(
                        f"{part.place} {part.numbers[index]}: {arm!r} already has a result on"
                        f" {name!r}. {earlier.place}"
                        f" {earlier.numbers[earlier.cells.index(cell)]} gave the first."
                    )
                taken[cell] = 1

    def _refuse_undrawn(self, rows: InputTable, given: str | None) -> None:
        if not rows.numbers:
            raise BadInput(f"{rows.label} has no sample with a score.")
        if (arm := self._arms(rows, given)[0]) not in self.sheets:
            raise self._no_arm(arm, f"{rows.at(0)}: ")
        name = rows.columns[rows.key][0]
        reason = f"{rows.at(0)}: the item {name!r} was not drawn for {self.partition}"
        raise Violation(4, reason, self.draw.seq, "Record the items that `open` lists.")

    def _no_arm(self, arm: str, place: str) -> Violation:
        reason = f"{place}{arm!r} is no arm of {self.partition}"
        return Violation(4, reason, self.draw.seq, hint(arm, self.sheets))

    def _respelled(self, name: str, place: str) -> str:
        """The registered name that differs only in how its accents are encoded."""
        for spelling in (normalize("NFC", name), normalize("NFD", name)):
            if spelling in self.positions:
                return spelling
        alike = (known for known in self.positions if _loosely(known) == _loosely(name))
        advice = "".join(
            f" There is {known!r}. Ids are text: see that no program turns them into numbers."
            for known in [*alike][:1]
        )
        raise BadInput(f"{place}: {self.study.name!r} has no item {name[:200]!r}.{advice}")


def _sorted_indexes(cells: array[int], limit: int) -> array[int]:
    """The indexes of distinct numbers below `limit`, from that of the least to the greatest."""
    if 16 * len(cells) < limit:
        return array("q", sorted(range(len(cells)), key=cells.__getitem__))
    # Where they fill much of their range, putting each in its place is far quicker than sorting.
    places = array("q", [-1]) * limit
    for index, cell in enumerate(cells):
        places[cell] = index
    return places if len(cells) == limit else array("q", filter((-1).__lt__, places))


def _loosely(name: str) -> str:
    return name.removesuffix(".0").lstrip("0").lower()
