"""Evidence: tables of bulk data, cut into canonical batches that events cite by digest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ledger.errors import BadInput
from ledger.format import canonical

PREFIX = b'{"evidence":'
BATCH_ROWS = 10_000
MAX_EVENT_EVIDENCE_BYTES = 256 << 20
TOO_MUCH = f"its evidence passes the limit of {MAX_EVENT_EVIDENCE_BYTES >> 20} MiB for one event"

OWN_ID = "(content)"
"""A catalogue's column with the digest of an item's content, where its id is an earlier one."""
FINGERPRINT_PREFIX = "#"
CORRECTED_SPLIT = "(partition)"
"""The column that a correction's partitions draw by, in place of `split`."""

Table = dict[str, list[Any]]
"""Columns of equal length, by name."""


def table_of(rows: Sequence[Mapping[str, Any]]) -> Table:
    return {name: [row[name] for row in rows] for name in rows[0]}


def rows_of(table: Table) -> Iterator[dict[str, Any]]:
    return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))


def length(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def only_columns(table: Table, wanted: Callable[[str], bool]) -> Table:
    return {name: cells for name, cells in table.items() if wanted(name)}


def pack(table: Table) -> list[bytes]:
    rows = length(table)
    return [
        line
        for start in range(0, rows, BATCH_ROWS)
        for line in _pack_rows(table, start, min(start + BATCH_ROWS, rows))
    ]


def _pack_rows(table: Table, start: int, stop: int) -> list[bytes]:
    line = canonical.encode(
        {"evidence": {name: cells[start:stop] for name, cells in table.items()}}
    )
    if len(line) <= canonical.MAX_LINE_BYTES or stop - start == 1:
        return [line]
    middle = (start + stop) // 2
    return _pack_rows(table, start, middle) + _pack_rows(table, middle, stop)


def parse(line: bytes) -> Table:
    """The rows of one batch."""
    match canonical.decode(line):
        case {"evidence": dict(batch), **rest} if not rest and _is_table(batch):
            return batch
    raise BadInput("an evidence batch is not a table with columns of equal length")


def append_rows(table: Table, batch: Table) -> None:
    if table and table.keys() != batch.keys():
        raise BadInput("the batches of one table have different columns")
    for name, cells in batch.items():
        # A column such as `split` repeats one string, which need not be in memory once a row.
        if isinstance(cells[0], str) and cells.count(cells[0]) == len(cells):
            cells = cells[:1] * len(cells)
        table.setdefault(name, []).extend(cells)


def _is_table(batch: dict[str, Any]) -> bool:
    lengths = {len(cells) if isinstance(cells, list) else 0 for cells in batch.values()}
    return len(lengths) == 1 and 0 not in lengths
