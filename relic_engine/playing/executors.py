"""The one seam between the runner and wherever its jobs run.

A job is a function of a game file and a policy. It is handed no ledger and no key.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from ledger.errors import BadInput

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Key = TypeVar("Key")
Result = TypeVar("Result")

GO_ON = "What was recorded is safe: run the command again to go on."

_RECOUNT_SECONDS = 2


@dataclass(frozen=True)
class Workers:
    """With no `submit`, jobs run here, one after another."""

    submit: Callable[..., futures.Future[Any]] | None = None
    count: Callable[[], int] = lambda: 1
    """How many jobs can run at once. A cluster's workers come and go."""

    def run(
        self, job: Callable[..., Result], calls: Iterable[tuple[Key, tuple[Any, ...]]]
    ) -> Iterator[tuple[Key, Result]]:
        """Results as they finish. A call is taken from `calls` only once a worker is free."""
        if self.submit is None:
            yield from ((key, job(*arguments)) for key, arguments in calls)
            return
        waiting, running = iter(calls), dict[futures.Future[Result], Key]()
        try:
            while True:
                for key, arguments in islice(waiting, max(0, self.count() - len(running))):
                    running[self.submit(job, *arguments)] = key
                if not running:
                    return
                for done in futures.wait(running, _RECOUNT_SECONDS, futures.FIRST_COMPLETED).done:
                    yield running.pop(done), done.result()
        finally:
            for future in running:
                future.cancel()


def open_workers(
    engine: str, jobs: int | None, scheduler: str | None
) -> AbstractContextManager[Workers]:
    """By default only the reference engine gets several: the fast one is done before they start."""
    if scheduler is not None:
        if jobs is not None:
            raise BadInput("Choose either --jobs or --scheduler: a cluster has its own workers.")
        from relic_engine.playing.cluster import cluster_workers

        return cluster_workers(scheduler)
    count = jobs or (min(os.cpu_count() or 1, 8) if engine == "alfworld" else 1)
    return nullcontext(Workers()) if count == 1 else _local_workers(count)


@contextmanager
def _local_workers(count: int) -> Iterator[Workers]:
    from multiprocessing import get_context

    # A forked worker would inherit the keys in this process's memory, and its hold on the ledger.
    context = get_context("spawn")
    watched, lifeline = context.Pipe(duplex=False)
    pool = futures.ProcessPoolExecutor(count, context, _live_while_open, (watched,))
    with watched, lifeline:
        try:
            yield Workers(pool.submit, lambda: count)
        except futures.BrokenExecutor:
            raise BadInput(f"A worker process died. {GO_ON}") from None
        except BaseException:
            lifeline.close()
            raise
        finally:
            pool.shutdown()


def _live_while_open(watched: "Connection") -> None:
    """Ends this worker, even in the middle of a job, when its parent gives up or is killed."""

    def watch() -> None:
        watched.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
