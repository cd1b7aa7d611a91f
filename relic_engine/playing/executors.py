"""The one seam between the runner and wherever its jobs run."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """With no executor, jobs run here, one after another."""

    executor: Executor | None = None
    count: int = 1

    def run(
        self, job: Callable[..., Result], calls: Iterable[tuple[Key, tuple[Any, ...]]]
    ) -> Iterator[tuple[Key, Result]]:
        """Results as they finish. A call is taken from `calls` only once a worker is free."""
        if self.executor is None:
            yield from ((key, job(*arguments)) for key, arguments in calls)
            return
        waiting, running = iter(calls), dict[Future[Result], Key]()
        try:
            while True:
                for key, arguments in islice(waiting, self.count - len(running)):
                    running[self.executor.submit(job, *arguments)] = key
                if not running:
                    return
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(done), done.result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def open_workers(engine: str, jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """By default only the reference engine gets several: the fast one is done before they start."""
    count = jobs or ((os.cpu_count() or 1) if engine == "alfworld" else 1)
    if count == 1:
        yield Workers()
        return
    with ThreadPoolExecutor(count) as executor:
        yield Workers(executor, count)
