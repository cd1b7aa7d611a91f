"""A ledger's lines as the rows of a DuckDB file."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from ledger.errors import BadInput, Fault, LedgerError
from ledger.format import checkpoint, events, evidence
from ledger.format.canonical import MAX_LINE_BYTES
from ledger.store import schema
from ledger.store.attachment import MERGED_BY_DUCKDB_BYTES, Attachment
from ledger.store.files import replacing

_FIRST_PAGE_ROWS = 16
_PAGE_ROWS = 16_384
_PAGE_BYTES = 8 << 20
_BOUNDED_LINE = f"CASE WHEN strlen(line) <= {MAX_LINE_BYTES} THEN encode(line) END"
_TOO_LONG = f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
_CHECKPOINTS = f"SELECT {_BOUNDED_LINE} FROM ledger.main.checkpoint LIMIT 2"
_SET_CHECKPOINT = "UPDATE ledger.main.checkpoint SET line = ?::VARCHAR"
_AHEAD_ROWS, _AHEAD_AFTER_PAGES = 64, 16
_SMALL_BYTES = 128 << 10
_FEW_LINES = 8
_BULK_BYTES = 256 << 10
_MERGED_ROWS = (2048, 256, 32)
_MERGED_BYTES = 4 << 20

_Placed = tuple[str, tuple[Any, ...]]


class _Row(NamedTuple):
    key: int
    seq: int
    line: bytes | None
    """None where it is too long to fetch."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = Attachment(path)
        self.lock = self._file.lock
        self.fingerprint = self._file.fingerprint
        self.expect = self._file.expect
        self._read: object = None
        self._uncommitted: dict[int, bytes] | None = None
        self._ahead: dict[int, bytes] = {}
        self._small_pages = 0
        self._appended: list[tuple[int, int]] = []
        """How many events and batches there were before this turn's commits, and after them."""

    def changed(self) -> bool:
        """Whether another process may have written since `mark_read`."""
        return self._read != self._file.fingerprint()

    def mark_read(self) -> None:
        self._read, self._ahead = self._file.fingerprint(), {}

    def lines(self, events: int = 0, batches: int = 0) -> Iterator[bytes]:
        """The lines in archive order, from after that many events and batches."""
        with self._file.reading(events + 1) as connection:
            size, batch_count = _counts(connection)
            notes = connection.execute(_CHECKPOINTS).fetchall()
        if size < events:
            raise Fault("intact", size + 1, "it was removed while the ledger was open")
        cited = self._rows("evidence", "number", batches, batch_count)
        batch = next(cited, None)
        for line in self._event_lines(events, size):
            events += 1
            yield line
            while batch and (batch.key, batch.seq) == (batches + 1, events):
                yield _in_place(batch.line, evidence.PREFIX, events)
                batches, batch = batches + 1, next(cited, None)
        if batches != batch_count:
            seq = min(max(batch.seq, 1), size + 1) if batch else size + 1
            raise Fault("intact", seq, "the table of evidence holds a row that no event cites")
        for (note,) in notes:
            yield _in_place(note, checkpoint.PREFIX, size + 1)

    def event_lines(self, first: int, last: int) -> list[bytes]:
        return list(self._event_lines(first - 1, last))

    def keep(self, number: int, line: bytes) -> None:
        if self._uncommitted is not None:
            self._uncommitted[number] = line

    def fetch(self, numbers: Sequence[int]) -> Iterator[bytes]:
        done, rows = 0, _FIRST_PAGE_ROWS
        while page := numbers[done : done + rows]:
            found = self._ahead | (self._uncommitted or {})
            if stored := [number for number in page if number not in found]:
                found |= self._fetch_page(stored)
            lines = [found.get(number) or b"" for number in page]
            yield from lines
            done, rows = done + rows, _next_rows(rows, sum(map(len, lines)))

    @contextmanager
    def signing(self) -> Iterator[None]:
        """Inside, batches that are signed can be fetched before they are committed."""
        self._uncommitted = {}
        try:
            yield
        finally:
            self._uncommitted = None

    def count_batches(self, seq: int) -> int:
        """How many batches follow the events up to that one."""
        with self._file.reading(1) as connection:
            query = f"SELECT count(*) FROM ledger.main.evidence WHERE seq <= {seq}"
            return int(connection.execute(query).fetchall()[0][0])

    def count_events(self) -> int:
        with self._file.reading(1) as connection:
            return _counts(connection)[0]

    @contextmanager
    def writing(self) -> Iterator[bytes | None]:
        """Holds the file for `append`, and gives the checkpoint that it has now.

        The caller has the write lock and has checked the pin.
        """
        self._read = None
        with self._file.writing() as connection:
            note = connection.execute(_CHECKPOINTS).fetchall()
            self._appended = []
            yield note[0][0] if note else None
            if self._appended and self.path.stat().st_size > MERGED_BY_DUCKDB_BYTES:
                # The events are committed, and are as good unmerged.
                with suppress(LedgerError):
                    self._merge(*self._appended)
        self.mark_read()

    def append(self, lines: Sequence[bytes], size: int, batches: int) -> None:
        """Commits lines that follow that many events and batches; the last is the checkpoint."""
        with self._file.changing() as connection:
            if bulk := sum(map(len, lines)) > _BULK_BYTES:
                self._file.skip_compression()
            if len(lines) > _FEW_LINES:
                connection.begin()
                _insert(connection, lines, size, batches)
                connection.commit()
            else:
                # A prepared statement takes its values as SQL text, which is slow for long ones.
                run = connection.execute if bulk else self._file.run_prepared
                run(*_insertion(_placed(lines, size, batches)))
        added = sum(line.startswith(events.PREFIX) for line in lines)
        before = self._appended[0] if self._appended else (size, batches)
        self._appended = [before, (size + added, batches + len(lines) - 1 - added)]

    def clear_after(self, batches: int) -> None:
        with self._file.changing() as connection:
            schema.clear_after(connection, batches)

    def keep_log(self) -> None:
        """Copies the write-ahead log aside: writing deletes whatever DuckDB cannot read in it."""
        wal = self._file.wal
        if wal.exists():
            with replacing(wal.with_name(wal.name + ".before-gap")) as made:
                shutil.copyfile(wal, made)

    def require_folder(self) -> None:
        if not self.path.parent.is_dir():
            raise BadInput(f"There is no folder {self.path.parent} to make the ledger in.")

    def require_free(self) -> None:
        self.require_folder()
        for taken in (self.path, self._file.wal):
            if taken.exists() or taken.is_symlink():
                raise BadInput(f"{taken} already exists, and is never overwritten.")

    def create(self, lines: Iterable[bytes]) -> None:
        self.require_free()
        with replacing(self.path) as scratch, self._file.creating(scratch) as connection:
            schema.create_tables(connection)
            connection.execute("SET max_vacuum_tasks = 0")
            _insert(connection, lines, 0, 0, "CHECKPOINT ledger")

    def _fetch_page(self, numbers: list[int]) -> dict[int, bytes]:
        """After many small pages it reads ahead, for a caller that goes through the studies."""
        last = max(numbers)
        ahead = range(last + 1, last + 1 + _AHEAD_ROWS * (self._small_pages >= _AHEAD_AFTER_PAGES))
        wanted = *numbers, *ahead
        with self._file.reading(1) as connection:
            found = dict(
                connection.execute(
                    f"SELECT number, {_BOUNDED_LINE} FROM ledger.main.evidence WHERE number BETWEEN"
                    f" {min(wanted)} AND {max(wanted)} AND number IN {wanted} LIMIT {len(wanted)}"
                ).fetchall()
            )
        small = sum(len(line or b"") for line in found.values()) <= len(wanted) * _SMALL_BYTES
        self._small_pages = self._small_pages + 1 if small else 0
        self._ahead = found if ahead and small else {}
        return found

    def _merge(self, old: tuple[int, int], new: tuple[int, int]) -> None:
        """Each turn adds a row group that slows later ones, so short rows are put together.

        It takes the largest block of rows that this turn completed, unless the turn added more than
        half as many: its own row group is then large enough.
        """
        if self._file.cut_short:
            return
        for table, key, before, after in zip(
            ("events", "evidence"), ("seq", "number"), old, new, strict=True
        ):
            for rows in _MERGED_ROWS:
                start = before - before % rows
                if start + rows <= after <= before + rows // 2:
                    where = f"{key} > {start} AND {key} <= {start + rows}"
                    size = f"SELECT sum(strlen(line)) FROM ledger.main.{table} WHERE {where}"
                    with self._file.changing(searching=True) as connection:
                        if connection.execute(size).fetchall()[0][0] <= _MERGED_BYTES:
                            schema.rewrite(connection, table, where)
                            break

    def _event_lines(self, after: int, last: int) -> Iterator[bytes]:
        for row in self._rows("events", "seq", after, last):
            if row.key != after + 1:
                break
            after += 1
            yield _in_place(row.line, events.PREFIX, after)
        if after < last:
            raise Fault("intact", after + 1, "its row is missing or misnumbered")

    def _rows(self, table: str, key: str, after: int, last: int) -> Iterator[_Row]:
        """Rows in the order of their keys, a page at a time. It may stop at a misnumbered one."""
        # DuckDB loads a line to measure it, and a large file's batches may each be megabytes.
        large = table == "evidence" and self.path.stat().st_size > 2 * _PAGE_BYTES
        rows = _FIRST_PAGE_ROWS * (1 if large else 256 if table == "events" else 16)
        while after < last:
            blamed = after + 1 if table == "events" else 1
            page = f"FROM ledger.main.{table} WHERE {key} > {{}} AND {key} <= {{}}"
            # Lengths first, so that no file can make a page outgrow the memory.
            with self._file.reading(blamed) as connection:
                lengths = connection.execute(
                    f"SELECT {key}, strlen(line) {page.format(after, min(after + rows, last))}"
                    f" ORDER BY {key} LIMIT {rows + 1}"
                ).fetchall()
            rows = _next_rows(rows, sum(length for _, length in lengths))
            while (stop := _page_end(lengths, after)) > after:
                with self._file.reading(blamed) as connection:
                    query = f"SELECT {key}, seq, {_BOUNDED_LINE} {page.format(after, stop)}"
                    fetched = sorted(connection.execute(query).fetchall())
                yield from map(_Row._make, fetched)
                after, lengths = stop, lengths[stop - after :]
                if not lengths:
                    break
            else:
                return


def _next_rows(rows: int, size: int) -> int:
    """Returns the next page's row count, given the last page's rows and size."""
    return max(_FIRST_PAGE_ROWS, min(_PAGE_ROWS, rows * 16, rows * _PAGE_BYTES // (size + 1)))


def _counts(connection: duckdb.DuckDBPyConnection) -> tuple[int, int]:
    [(size, batches)] = connection.execute(
        "SELECT (SELECT count(*) FROM ledger.main.events), count(*) FROM ledger.main.evidence"
    ).fetchall()
    return size, batches


def _page_end(lengths: list[tuple[int, int]], after: int) -> int:
    """The last key of a page that follows `after`, in which each key occurs exactly once."""
    total = 0
    for key, length in lengths:
        if key == after:
            return after - 1
        if key != after + 1 or total > _PAGE_BYTES:
            break
        after, total = key, total + length
    return after


def _in_place(line: bytes | None, prefix: bytes, seq: int) -> bytes:
    if line is None:
        raise Fault("intact", seq, _TOO_LONG)
    if not line.startswith(prefix):
        raise Fault("intact", seq, "a row holds a line that does not belong in its table")
    return line


def _placed(lines: Iterable[bytes], seq: int, number: int) -> Iterator[_Placed]:
    """Each line's table and its row there, after that many events and batches."""
    for line in lines:
        if line.startswith(events.PREFIX):
            seq += 1
            yield "events", (seq, line.decode())
        elif line.startswith(checkpoint.PREFIX):
            yield "checkpoint", (line.decode(),)
        else:
            number += 1
            yield "evidence", (number, seq, line.decode())


def _insert(
    connection: duckdb.DuckDBPyConnection,
    lines: Iterable[bytes],
    seq: int,
    number: int,
    each_page: str = "",
) -> None:
    with (
        connection.appender("ledger.main.events") as event_rows,
        connection.appender("ledger.main.evidence") as evidence_rows,
    ):
        held = 0
        for table, row in _placed(lines, seq, number):
            if table == "checkpoint":
                note = row
            else:
                (event_rows if table == "events" else evidence_rows).append_row(*row)
            if (held := held + len(row[-1])) > _PAGE_BYTES:
                event_rows.flush()
                evidence_rows.flush()
                held = 0
                if each_page:
                    connection.execute(each_page)
    connection.execute(_SET_CHECKPOINT, note)


def _insertion(rows: Iterable[_Placed]) -> tuple[str, list[Any]]:
    """A statement costs more than a signature and the disk together, so a few rows get just one."""
    into: dict[str, list[tuple[Any, ...]]] = {"checkpoint": [], "evidence": [], "events": []}
    for table, row in rows:
        into[table].append(row)
    text = _one_statement(len(into["events"]), len(into["evidence"]))
    return text, [*chain(*into["checkpoint"], *into["evidence"], *into["events"])]


@cache
def _one_statement(size: int, batches: int) -> str:
    def insert(table: str, cells: str, rows: int) -> str:
        return f"INSERT INTO ledger.main.{table} {' UNION ALL '.join([f'SELECT {cells}'] * rows)}"

    number = "?::VARCHAR::BIGINT"
    row = f"{number}, ?::VARCHAR"
    cited = f", cited AS ({insert('evidence', f'{number}, {row}', batches)})" if batches else ""
    return f"WITH newest AS ({_SET_CHECKPOINT}){cited} {insert('events', row, size)}"
