"""Starts the workers that the user asks for: local processes, or a Dask cluster."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from ledger.errors import BadInput
from relic_engine.playing.workers import GO_ON, Workers

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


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


def _live_while_open(watched: Connection) -> None:
    """Ends this worker, even in the middle of a job, when its parent gives up or is killed."""

    def watch() -> None:
        watched.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
