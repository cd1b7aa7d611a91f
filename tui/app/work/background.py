"""The way off the UI thread."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from ledger.errors import LedgerError

FAILURES = (LedgerError, OSError)
"""What a user can cause, and is told about in a sentence."""

running: set[object] = set()
"""One token for each call that is under way."""


async def offload[**Arguments, Result](
    call: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    running.add(token := object())
    try:
        return await asyncio.to_thread(call, *args, **kwargs)
    finally:
        running.discard(token)


class Stopped(Exception):
    """The person asked for the work to stop."""


@dataclass
class Task:
    """Long work: its thread reports here, and the interface reads it a few times a second."""

    label: str
    done: int = 0
    total: int | None = None
    stopping: bool = False
    warnings: list[str] = field(default_factory=list)

    def report(self, done: int, total: int | None = None) -> None:
        # A thread cannot be cancelled, so it leaves by itself between games or events.
        if self.stopping:
            raise Stopped
        self.done, self.total = done, total
