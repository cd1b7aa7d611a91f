"""Signatures that are waiting to be checked, on every core.

Parsing and checking take turns. A check lets go of the interpreter, but to take it back from a
thread that is parsing costs half as much as the check.
"""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue

from ledger.errors import Fault
from ledger.format.events import signed_message
from ledger.format.signing import holds

_TURN_BYTES = 128 << 10
# More would only wait for the reader, which parses on one core.
_MOST_HELPERS = 7
_IDLE_SECONDS = 5


class Backlog:
    def __init__(self) -> None:
        self._due: SimpleQueue[tuple[int, str, str, bytes] | None] = SimpleQueue()
        self._bytes = 0
        self._forged: list[int] = []
        self._helpers: list[Future[None]] | None = None

    def add(self, seq: int, key: str, signature: str, line: bytes) -> None:
        self._due.put((seq, key, signature, line))
        self._bytes += len(line)
        if self._bytes > _TURN_BYTES:
            self._bytes = 0
            if self._helpers is None:
                self._start_helpers()
            self._check_all(0)
            if self._forged:
                self.finish()

    def finish(self) -> None:
        """Checks whatever is left, and raises for the first signature that does not hold."""
        helpers, self._helpers = self._helpers or [], None
        self._check_all(0)
        for _ in helpers:
            self._due.put(None)
        for helper in helpers:
            helper.result()
        self._due = SimpleQueue()
        if self._forged:
            raise Fault("intact", min(self._forged), "its signature does not hold")

    def _start_helpers(self) -> None:
        pool = ThreadPoolExecutor(_MOST_HELPERS)
        count = min((os.cpu_count() or 1) - 1, _MOST_HELPERS)
        self._helpers = [pool.submit(self._check_all, _IDLE_SECONDS) for _ in range(count)]
        pool.shutdown(wait=False)

    def _check_all(self, patience: float) -> None:
        with suppress(Empty):
            while due := self._due.get(timeout=patience):
                seq, key, signature, line = due
                if not holds(key, signature, signed_message(line)):
                    self._forged.append(seq)
