"""A ledger's lines as the rows of a DuckDB file."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from ledger.errors import BadInput, Fault
from ledger.format import checkpoint, events, evidence
from ledger.format.canonical import MAX_LINE_BYTES
from ledger.store import schema
from ledger.store.attachment import OPTIONS, Attachment, Sandbox, failing_as, quoted
from ledger.store.files import replacing

_PAGE_ROWS = 16_384
_PAGE_BYTES = 16 << 20
_BOUNDED_LINE = f"CASE WHEN strlen(line) <= {MAX_LINE_BYTES} THEN encode(line) END"
_TOO_LONG = f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
_CHECKPOINTS = f"SELECT {_BOUNDED_LINE} FROM ledger.main.checkpoint LIMIT 2"
_SET_CHECKPOINT = "UPDATE ledger.main.checkpoint SET line = ?"
_FEW_LINES = 8
_BULK_BYTES = 256 << 10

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
        self._read: object = None
        self._parsed: dict[str, duckdb.Statement] = {}

    def changed(self) -> bool:
        """Whether another process may have written since `mark_read`."""
        return self._read != self._file.fingerprint()

    def mark_read(self) -> None:
        self._read = self._file.fingerprint()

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
            yield note[0][0] if note else None
        self.mark_read()

    def append(self, lines: Sequence[bytes], events: int, batches: int) -> None:
        """Commits lines that follow that many events and batches; the last is the checkpoint."""
        with self._file.changing() as connection:
            if sum(map(len, lines)) > _BULK_BYTES:
                self._file.defer_compression()
            if len(lines) <= _FEW_LINES:
                self._insert_few(connection, _placed(lines, events, batches))
            else:
                connection.begin()
                _insert(connection, lines, events, batches)
                connection.commit()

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
        with replacing(self.path) as scratch:
            try:
                with failing_as(self._file.unwritable), closing(Sandbox(scratch)) as sandbox:
                    _fill(sandbox.connection, scratch, lines)
            finally:
                Attachment(scratch).wal.unlink(missing_ok=True)

    def _insert_few(self, connection: duckdb.DuckDBPyConnection, rows: Iterable[_Placed]) -> None:
        """A statement costs more than a signature and the disk together, so these get just one."""
        into: dict[str, list[tuple[Any, ...]]] = {"checkpoint": [], "evidence": [], "events": []}
        for table, row in rows:
            into[table].append(row)
        text = _one_statement(len(into["events"]), len(into["evidence"]))
        if text not in self._parsed:
            [self._parsed[text]] = connection.extract_statements(text)
        values = chain(*into["checkpoint"], *into["evidence"], *into["events"])
        connection.execute(self._parsed[text], list(values))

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
        while after < last:
            page = f"FROM ledger.main.{table} WHERE {key} > {after} AND {key} <="
            with self._file.reading(after + 1 if table == "events" else 1) as connection:
                # Lengths first, so that no file can make a page outgrow the memory.
                lengths = connection.execute(
                    f"SELECT {key}, strlen(line) {page} {min(after + _PAGE_ROWS, last)}"
                    f" ORDER BY {key} LIMIT {_PAGE_ROWS + 1}"
                ).fetchall()
                # DuckDB unpacks up to 2,048 rows for each page, so pages grow with the file.
                budget = _PAGE_BYTES * (1 + self.path.stat().st_size // (8 << 20))
                if (stop := _page_end(lengths, after, budget)) == after:
                    return
                fetched = connection.execute(f"SELECT {key}, seq, {_BOUNDED_LINE} {page} {stop}")
                rows = sorted(fetched.fetchall())
            yield from map(_Row._make, rows)
            after = stop


def _counts(connection: duckdb.DuckDBPyConnection) -> tuple[int, int]:
    [(size, batches)] = connection.execute(
        "SELECT (SELECT count(*) FROM ledger.main.events), count(*) FROM ledger.main.evidence"
    ).fetchall()
    return size, batches


def _page_end(lengths: list[tuple[int, int]], after: int, budget: int) -> int:
    """The last key of a page that follows `after`, in which each key occurs exactly once."""
    total = 0
    for key, length in lengths:
        if key == after:
            return after - 1
        if key != after + 1 or total > budget:
            break
        after, total = key, total + length
    return after


def _in_place(line: bytes | None, prefix: bytes, seq: int) -> bytes:
    if line is None:
        raise Fault("intact", seq, _TOO_LONG)
    if not line.startswith(prefix):
        raise Fault("intact", seq, "a row holds a line that does not belong in its table")
    return line


def _fill(connection: duckdb.DuckDBPyConnection, path: Path, lines: Iterable[bytes]) -> None:
    options = f"{OPTIONS}, BLOCK_SIZE 16384, STORAGE_VERSION 'v2.0.0'"
    connection.execute(f"ATTACH {quoted(path)} AS ledger ({options})")
    schema.create_tables(connection)
    _insert(connection, lines, 0, 0)
    # Unlike DETACH alone, this fails if the log cannot be folded into the file.
    connection.execute("CHECKPOINT ledger; DETACH ledger")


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
    connection: duckdb.DuckDBPyConnection, lines: Iterable[bytes], seq: int, number: int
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
    connection.execute(_SET_CHECKPOINT, note)


def _one_statement(size: int, batches: int) -> str:
    cited = f", cited AS (INSERT INTO ledger.main.evidence VALUES {'(?, ?, ?),' * batches})"
    return (
        f"WITH newest AS ({_SET_CHECKPOINT}){cited if batches else ''}"
        f" INSERT INTO ledger.main.events VALUES {'(?, ?),' * size}"
    )
