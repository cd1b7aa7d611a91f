"""A sandboxed DuckDB connection that attaches the file briefly, so other processes can use it."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

import duckdb

from ledger.errors import BadInput, Fault, LedgerError
from ledger.store import schema
from ledger.store.locks import POLL_SECONDS, Busy, touching, wait_seconds

# Small row groups bound what DuckDB rewrites when the file is let go.
_OPTIONS = "TYPE duckdb, ROW_GROUP_SIZE 2048"

# Each write adds a row group. DuckDB merges up to 2,048 rows into one, however large they are, and
# must then unpack them all to read any. So it merges small files only; see `Database._merge`.
MERGED_BY_DUCKDB_BYTES = 2 << 20

_HELD = ("Could not set lock", "File is already open in", "being used by another process")
# DuckDB reports these like damage, but they say nothing about the file's contents.
_NO_ACCESS = re.compile(r"Cannot open file|Permission (denied|Error)|Too many open files")
_HOLDER = re.compile(r"(?:lock is held|already open) in\s+(.*?)(?: by user|\. |$)")


_connecting: list[Callable[[], duckdb.DuckDBPyConnection]] = []


@contextmanager
def connecting_ahead() -> Iterator[None]:
    """Opens a connection on another core, for a caller that will need one and does not fork."""
    from concurrent.futures import ThreadPoolExecutor

    def warmed() -> duckdb.DuckDBPyConnection:
        schema.list_catalogue(connection := _connect(), whole=False)  # The first listing is slow.
        return connection

    with ThreadPoolExecutor(1) as pool:
        _connecting.append(pool.submit(warmed).result)
        try:
            yield
        finally:
            _connecting.clear()


def _connect(threads: int = 1, compression: str = "zstd") -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # Trying each method in turn takes most of a lone append's time, and zstd wins.
            "force_compression": compression,
            "python_enable_replacements": False,
            # By default DuckDB keeps up to 512 MB that it has freed.
            "allocator_bulk_deallocation_flush_threshold": "8MB",
            "threads": threads,
            # A forked child lacks these threads, and hangs or crashes when it frees their pool.
            "async_threads": 0,
            "temp_directory": "",
        }
    )


class Sandbox:
    """An in-memory database that can reach only the given files, and whose settings are fixed."""

    def __init__(self, *paths: Path, threads: int = 1) -> None:
        if not paths:
            self.connection = _connect(threads, "auto")
        else:
            self.connection = _connecting.pop()() if _connecting else _connect(threads)
        # Optimising an insert of one row takes a sixth of its time, and gains nothing.
        self.inserting = self.connection.cursor().execute("PRAGMA disable_optimizer")
        suffixes = ("", ".wal", ".wal.checkpoint", ".wal.recovery")
        allowed = ", ".join(quoted(f"{path}{suffix}") for path in paths for suffix in suffixes)
        self.connection.execute(
            f"SET allowed_paths = [{allowed}]; SET enable_external_access = false;"
            " SET allowed_configs = ['force_compression', 'max_vacuum_tasks'];"
            " SET lock_configuration = true"
        )

    def close(self) -> None:
        self.inserting.close()
        self.connection.close()


@lru_cache(4)
def _idle_sandboxes(path: Path) -> list[Sandbox]:
    """At most one, which the file's readers share: connecting costs more than a small ledger."""
    return []


class Attachment:
    def __init__(self, path: Path) -> None:
        # DuckDB takes what follows a ? for a URL's query, and a backslash for a folder's end.
        for mark, name in {"?": "question mark", "\\": "backslash"}.items():
            if mark != os.sep and mark in str(path):
                raise BadInput(f"DuckDB cannot use a path with a {name}, so rename it: {path}")
        self.lock = threading.RLock()
        self.path = path
        self.wal = path.with_name(path.name + ".wal")
        self._held: Sandbox | None = None
        self.cut_short = False
        self._compressing = True
        self._prepared: dict[str, str] = {}
        self._checked: object = None
        """The file's fingerprint when its catalogue last passed, or None if all of it is due."""

    def fingerprint(self) -> object:
        marks = []
        for path in (self.path, self.wal):
            with suppress(FileNotFoundError):
                found = path.stat()
                marks.append((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        return marks

    def expect(self, *, untouched: bool) -> None:
        """Says whether only this machine's writers have changed the file since it was checked."""
        self._checked = (self._checked or ()) if untouched else None

    @contextmanager
    def creating(self, scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
        """Attaches a new file that will take this one's place. The connection then serves both."""
        options = f"{_OPTIONS}, BLOCK_SIZE 16384, STORAGE_VERSION 'v2.0.0'"
        with failing_as(self.unwritable), ExitStack() as undo:
            undo.callback(Attachment(scratch).wal.unlink, missing_ok=True)
            sandbox = undo.enter_context(closing(Sandbox(self.path, scratch)))
            sandbox.connection.execute(f"ATTACH {quoted(scratch)} AS ledger ({options})")
            yield sandbox.connection
            # Unlike DETACH alone, this fails if the log cannot be folded into the file.
            sandbox.connection.execute("CHECKPOINT ledger; DETACH ledger")
            undo.pop_all()
        _idle_sandboxes(self.path)[:] = [sandbox]

    @contextmanager
    def reading(self, seq: int) -> Iterator[duckdb.DuckDBPyConnection]:
        """`seq` is the event to blame if the file cannot be read."""
        with self.lock, failing_as(partial(self._unreadable, seq)):
            if self._held:
                yield self._held.connection
            else:
                with self._attached("READ_ONLY") as sandbox:
                    yield sandbox.connection

    @contextmanager
    def writing(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with failing_as(self.unwritable), self._attached("READ_WRITE") as sandbox:
            merging = self.path.stat().st_size <= MERGED_BY_DUCKDB_BYTES
            sandbox.connection.execute(
                f"SET max_vacuum_tasks = {100 if merging else 0}; SET force_compression = 'zstd'"
            )
            self._compressing = True
            yield sandbox.connection
        self._checked = self.fingerprint()

    @contextmanager
    def changing(self, *, searching: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
        """One transaction, inside `writing`. After a failure the file must be detached.

        One that is `searching` gets the optimiser, without which a filter reads the whole table.
        """
        assert self._held is not None
        self.cut_short = True
        with failing_as(self.unwritable):
            yield self._held.connection if searching else self._held.inserting
        self.cut_short = False

    def run_prepared(self, statement: str, values: Iterable[int | str]) -> None:
        """Inside `changing`. Only SQL's EXECUTE keeps a plan, and it takes only literals.

        Each parameter must be a VARCHAR that is used once, or DuckDB plans the statement again.
        """
        assert self._held is not None
        if (name := self._prepared.get(statement)) is None:
            name = self._prepared[statement] = f"plan{len(self._prepared)}"
            self._held.inserting.execute(f"PREPARE {name} AS {statement}")
        self._held.inserting.execute(f"EXECUTE {name}({', '.join(map(quoted, values))})")

    def skip_compression(self) -> None:
        """Compressing bulk takes longer than all else in its write, and slows each reading."""
        assert self._held is not None
        if self._compressing:
            self._held.connection.execute("SET force_compression = 'uncompressed'")
            self._compressing = False

    def unwritable(self, error: Exception) -> LedgerError:
        return LedgerError(f"Could not write to {self.path}: {error}")

    def _unreadable(self, seq: int, error: Exception) -> LedgerError:
        if isinstance(error, duckdb.OutOfMemoryException) or _NO_ACCESS.search(str(error)):
            return LedgerError(f"Could not read {self.path}: {error}")
        reason = f"DuckDB cannot read the file: {error}"
        if "replaying WAL" in str(error):
            reason += (
                f" Put back a sound copy, or move {self.wal.name} aside: if events are lost with"
                " it, `relic-ledger admit-gap` puts that on record."
            )
        return Fault("intact", seq, reason)

    @contextmanager
    def _attached(self, mode: str) -> Iterator[Sandbox]:
        if not self.path.exists():
            raise BadInput(f"{self.path} does not exist any more.")
        with touching(self.path):
            idle = _idle_sandboxes(self.path)
            sandbox = idle.pop() if idle else Sandbox(self.path)
            try:
                self._wait_to_attach(sandbox.connection, mode)
                if self._checked != (fingerprint := self.fingerprint()):
                    whole = self._checked is None
                    schema.check_catalogue(sandbox.connection, self.path, whole=whole)
                    self._checked = fingerprint
                self._held, self.cut_short, self._prepared = sandbox, False, {}
                yield sandbox
                # What was committed is safe in the write-ahead log, even on a full disk.
                with suppress(duckdb.Error):
                    if not self.cut_short:
                        for name in self._prepared.values():
                            sandbox.inserting.execute(f"DEALLOCATE {name}")
                        sandbox.connection.execute("DETACH ledger")
                        idle.append(sandbox)
            finally:
                self._held = None
                if not idle:
                    # Closing rolls back whatever was cut short, and the next starts clean.
                    sandbox.close()

    def _wait_to_attach(self, connection: duckdb.DuckDBPyConnection, mode: str) -> None:
        deadline = time.monotonic() + wait_seconds()
        while True:
            try:
                connection.execute(f"ATTACH {quoted(self.path)} AS ledger ({_OPTIONS}, {mode})")
                return
            except duckdb.IOException as error:
                if not any(words in str(error) for words in _HELD):
                    raise
                if time.monotonic() > deadline:
                    holder = _HOLDER.search(str(error))
                    raise Busy(self.path, holder[1] if holder else "another process") from None
                time.sleep(POLL_SECONDS)


@contextmanager
def failing_as(ours: Callable[[Exception], LedgerError]) -> Iterator[None]:
    """Converts DuckDB's errors to ours, and its interrupt error to KeyboardInterrupt."""
    try:
        yield
    except (duckdb.Error, UnicodeError, OverflowError) as error:
        raise ours(error) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"
