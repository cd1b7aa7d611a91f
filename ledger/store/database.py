"""The DuckDB file. It is attached only for moments, so that other processes get their turn."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from ledger.errors import BadInput, Fault, LedgerError
from ledger.format import checkpoint, events
from ledger.store import schema
from ledger.store.files import replacing
from ledger.store.locks import POLL_SECONDS, Busy, touching, wait_seconds

_EVENTS_PER_PAGE = 20_000
_BATCHES_PER_PAGE = 64
_HOLDER = re.compile(r"lock is held in (.*?)(?: by user|\. )")


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._wal = path.with_name(path.name + ".wal")
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._attached = False
        self._checked: object = None
        self._read: object = None

    def changed(self) -> bool:
        """Whether the file may hold events that `lines` has not yet given."""
        return self._read != self._fingerprint()

    def lines(self, events: int = 0, batches: int = 0) -> Iterator[bytes]:
        """The lines in archive order, from after that many events and batches."""
        with self._reading(events + 1) as connection:
            fingerprint = self._fingerprint()
            counts = "SELECT (SELECT count(*) FROM ledger.events), count(*) FROM ledger.evidence"
            [(size, batch_count)] = connection.execute(counts).fetchall()
            notes = connection.execute(
                "SELECT encode(line) FROM ledger.checkpoint LIMIT 2"
            ).fetchall()
        if size < events:
            raise Fault("intact", size + 1, "it was removed while the ledger was open")
        evidence = self._rows("evidence", "number", batches, batch_count, _BATCHES_PER_PAGE)
        batch = next(evidence, None)
        for found, _, line in self._rows("events", "seq", events, size, _EVENTS_PER_PAGE):
            events += 1
            if found != events:
                break
            yield line
            while batch and batch[:2] == (batches + 1, events):
                yield batch[2]
                batches, batch = batches + 1, next(evidence, None)
        else:
            events += 1
        if events != size + 1:
            raise Fault("intact", events, "its row is missing or misnumbered")
        if batches != batch_count:
            seq = min(max(batch[1], 1), size + 1) if batch else size + 1
            raise Fault("intact", seq, "the table of evidence holds a row that no event cites")
        yield from (note for (note,) in notes)
        self._read = fingerprint

    def event_lines(self, first: int, last: int) -> list[bytes]:
        return [row[2] for row in self._rows("events", "seq", first - 1, last, _EVENTS_PER_PAGE)]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Holds the file for `append`. The caller has the write lock and has checked the pin."""
        with touching(self.path):
            self._read = None
            with self._attach("READ_WRITE", 1):
                yield
            self._checked = self._read = self._fingerprint()

    def append(self, lines: Iterable[bytes], events: int, batches: int) -> None:
        """Commits lines that follow that many events and batches; the last is the checkpoint."""
        assert self._connection is not None
        try:
            _insert(self._connection, lines, events, batches)
        except duckdb.Error as error:
            raise LedgerError(f"Could not write to {self.path}: {error}") from None

    def create(self, lines: Iterable[bytes]) -> None:
        for taken in (self.path, self._wal):
            if taken.exists() or taken.is_symlink():
                raise BadInput(f"{taken} already exists, and is never overwritten.")
        with replacing(self.path) as scratch, _connect(scratch) as connection:
            try:
                options = "TYPE duckdb, BLOCK_SIZE 16384, STORAGE_VERSION 'v2.0.0'"
                connection.execute(f"ATTACH {_quoted(scratch)} AS ledger ({options})")
                schema.create_tables(connection)
                connection.execute("INSERT INTO ledger.checkpoint VALUES ('')")
                _insert(connection, lines, 0, 0)
                connection.execute("DETACH ledger")
            except duckdb.Error as error:
                raise LedgerError(f"Could not create {self.path}: {error}") from None
            finally:
                scratch.with_name(scratch.name + ".wal").unlink(missing_ok=True)

    def _rows(self, table: str, key: str, after: int, last: int, page: int) -> Iterator[Any]:
        for start in range(after, last, page):
            with self._reading(start + 1 if table == "events" else 1) as connection:
                rows = connection.execute(
                    f"SELECT {key}, seq, encode(line) FROM ledger.{table}"
                    f" WHERE {key} > {start} AND {key} <= {min(start + page, last)} ORDER BY {key}"
                ).fetchall()
            yield from rows

    @contextmanager
    def _reading(self, seq: int) -> Iterator[duckdb.DuckDBPyConnection]:
        if self._attached and self._connection:
            yield self._connection
            return
        with touching(self.path), self._attach("READ_ONLY", seq) as connection:
            try:
                yield connection
            except duckdb.Error as error:
                raise Fault("intact", seq, f"DuckDB cannot read the file: {error}") from None

    @contextmanager
    def _attach(self, mode: str, seq: int) -> Iterator[duckdb.DuckDBPyConnection]:
        if not self.path.exists():
            raise BadInput(f"{self.path} does not exist any more.")
        connection = self._connection = self._connection or _connect(self.path)
        try:
            self._wait_to_attach(connection, mode, seq)
            self._attached = True
            if self._checked != (fingerprint := self._fingerprint()):
                schema.check_catalogue(connection, self.path)
                self._checked = fingerprint
            yield connection
        except BaseException:
            # Closing rolls back whatever was cut short, and a new connection starts clean.
            self._connection = None
            connection.close()
            raise
        else:
            try:
                connection.execute("DETACH ledger")
            except duckdb.Error:
                # What was committed is safe in the write-ahead log, even on a full disk.
                self._connection = None
                connection.close()
        finally:
            self._attached = False

    def _wait_to_attach(self, connection: duckdb.DuckDBPyConnection, mode: str, seq: int) -> None:
        deadline = time.monotonic() + wait_seconds()
        # Small row groups bound what DuckDB rewrites when the file is let go.
        options = f"TYPE duckdb, {mode}, ROW_GROUP_SIZE 2048"
        while True:
            try:
                connection.execute(f"ATTACH {_quoted(self.path)} AS ledger ({options})")
                return
            except duckdb.Error as error:
                if "Could not set lock" in str(error):
                    if time.monotonic() > deadline:
                        holder = _HOLDER.search(str(error))
                        raise Busy(self.path, holder[1] if holder else "another process") from None
                    time.sleep(POLL_SECONDS)
                elif mode == "READ_ONLY":
                    raise Fault("intact", seq, f"DuckDB cannot read the file: {error}") from None
                else:
                    raise LedgerError(f"Could not write to {self.path}: {error}") from None

    def _fingerprint(self) -> object:
        marks = []
        for path in (self.path, self._wal):
            with suppress(FileNotFoundError):
                found = path.stat()
                marks.append((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        return marks


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    """An in-memory connection that can reach this one database and nothing else."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": 1,
            "temp_directory": "",
        }
    )
    suffixes = ("", ".wal", ".wal.checkpoint", ".wal.recovery")
    allowed = ", ".join(_quoted(f"{path}{suffix}") for suffix in suffixes)
    connection.execute(
        f"SET allowed_paths = [{allowed}]; SET enable_external_access = false;"
        " SET lock_configuration = true"
    )
    return connection


def _insert(
    connection: duckdb.DuckDBPyConnection, lines: Iterable[bytes], seq: int, number: int
) -> None:
    connection.begin()
    with (
        connection.appender("ledger.main.events") as event_rows,
        connection.appender("ledger.main.evidence") as evidence_rows,
    ):
        for line in lines:
            if line.startswith(events.PREFIX):
                seq += 1
                event_rows.append_row(seq, line.decode())
            elif line.startswith(checkpoint.PREFIX):
                note = line.decode()
            else:
                number += 1
                evidence_rows.append_row(number, seq, line.decode())
    connection.execute(f"UPDATE ledger.checkpoint SET line = {_quoted(note)}; COMMIT")


def _quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"
