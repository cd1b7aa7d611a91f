"""Locks on a database file, with a timeout whose error names the holder."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

from ledger.errors import LedgerError

POLL_SECONDS = 0.005

_in_process: dict[Path, threading.Lock] = {}


class HoldsFile(Protocol):
    lock: threading.RLock

    def before_fork(self) -> None: ...

    def in_child(self) -> None: ...


_holders: WeakSet[HoldsFile] = WeakSet()
_forking = threading.local()


class Busy(LedgerError):
    def __init__(self, path: Path, holder: str) -> None:
        super().__init__(
            f"{path.name} is in use by {holder}, and was not free within {wait_seconds():g} s."
            " Nothing was changed; try again when that has finished."
        )


def wait_seconds() -> float:
    with suppress(KeyError, ValueError):
        return max(0.0, float(os.environ["RELIC_WAIT"]))
    return 15.0


@contextmanager
def touching(path: Path) -> Iterator[None]:
    """Held by whatever opens the file: closing it drops DuckDB's lock for the whole process."""
    lock = _in_process.setdefault(path, threading.Lock())
    if not lock.acquire(timeout=wait_seconds()):
        raise Busy(path, "another thread of this process")
    try:
        yield
    finally:
        lock.release()


def across_forks(holder: HoldsFile) -> None:
    """Makes each fork wait until the holder is between steps and has detached its file."""
    _holders.add(holder)


def _before_fork() -> None:
    _forking.held = []
    for holder in list(_holders):
        if holder.lock.acquire(timeout=wait_seconds()):
            _forking.held.append(holder)
            holder.before_fork()


def _after_fork() -> None:
    while _forking.held:
        _forking.held.pop().lock.release()


def _in_child() -> None:
    _in_process.clear()
    for holder in _forking.held:
        holder.in_child()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)


@contextmanager
def write_lock(path: Path, *, create: bool = True) -> Iterator[None]:
    """Spans checking the pin, committing and moving the pin, which DuckDB's own lock cannot."""
    from filelock import FileLock, Timeout

    sidecar = path.with_name(path.name + ".lock")
    if not create:
        sidecar.stat()
    lock = FileLock(sidecar, thread_local=False)
    try:
        lock.acquire(timeout=wait_seconds(), poll_interval=POLL_SECONDS)
    except Timeout:
        holder = ""
        with suppress(OSError):
            holder = sidecar.read_text(errors="replace")[:200]
        raise Busy(path, holder or "another process") from None
    try:
        with suppress(OSError):
            sidecar.write_text(f"process {os.getpid()} ({Path(sys.argv[0]).name})")
        yield
    finally:
        lock.release()
