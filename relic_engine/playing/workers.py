"""The interface between the runner and whatever executes its jobs.

A job is a function of a game file and a policy. It is handed no ledger and no key.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from itertools import islice
from typing import Any

import msgspec

GO_ON = "What was recorded is safe: run the command again to go on."

RECOUNT_SECONDS = 2


class Workers(msgspec.Struct, frozen=True):
    """With no `submit`, jobs run here, one after another."""

    submit: Callable[..., futures.Future[Any]] | None = None
    count: Callable[[], int] = lambda: 1
    """How many jobs can run at once. A cluster's workers come and go."""

    def start[Result](
        self, job: Callable[..., Result], *arguments: object
    ) -> futures.Future[Result]:
        if self.submit:
            return self.submit(job, *arguments)
        future = futures.Future[Result]()
        future.set_result(job(*arguments))
        return future

    def run[Key, Result](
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
                for done in futures.wait(running, RECOUNT_SECONDS, futures.FIRST_COMPLETED).done:
                    yield running.pop(done), done.result()
        finally:
            for future in running:
                future.cancel()


def threads(count: int) -> Workers:
    """Workers in this process, for jobs that mostly wait."""
    return Workers(in_thread, lambda: count) if count > 1 else Workers()


def in_thread[Result](job: Callable[..., Result], *arguments: object) -> futures.Future[Result]:
    """Unlike a pool's thread, this one does not hold up the exit if the job never returns."""
    future = futures.Future[Result]()

    def work() -> None:
        try:
            future.set_result(job(*arguments))
        except BaseException as error:
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=work, daemon=True).start()
    return future
