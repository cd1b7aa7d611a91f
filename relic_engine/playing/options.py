"""The options with which games are played, for Python and the command line alike."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from ledger.errors import BadInput
from relic_engine.games.interface import EngineName

if TYPE_CHECKING:
    from relic_engine.playing.context import RunContext

PathLike = str | os.PathLike[str]

MAX_CONCURRENCY = 1024


class PlayOptions(TypedDict, total=False):
    """As the command line's options. A `Ledger` keeps `data`, `code` and `engine` for later."""

    data: PathLike | None
    code: PathLike | Iterable[PathLike]
    engine: EngineName
    jobs: int | None
    scheduler: str | None
    concurrency: int | None
    score_errors: bool


@contextmanager
def configured(context: RunContext, options: PlayOptions) -> Iterator[RunContext]:
    """The context with these options applied, and their workers running."""
    from relic_engine.playing.executors import open_workers
    from relic_engine.playing.usercode import UserCode

    if unknown := options.keys() - PlayOptions.__annotations__.keys():
        known = ", ".join(PlayOptions.__annotations__)
        raise BadInput(f"There is no option {min(unknown)!r}. Games are played with: {known}.")
    if data := options.get("data"):
        context.use_data(Path(data))
    if code := options.get("code"):
        paths = code if isinstance(code, Iterable) and not isinstance(code, str) else [code]
        context.code = UserCode.read([Path(path) for path in paths])
    if (engine := options.get("engine", context.engine)) not in ("fast", "alfworld"):
        raise BadInput(f"The engine is 'fast' or 'alfworld', not {engine!r}.")
    context.engine, before = engine, context.workers
    if (concurrency := options.get("concurrency")) is not None:
        if not (isinstance(concurrency, int) and 1 <= concurrency <= MAX_CONCURRENCY):
            raise BadInput(
                f"The concurrency is from 1 to {MAX_CONCURRENCY:,}, not {concurrency!r}."
            )
        if options.get("jobs") or options.get("scheduler"):
            raise BadInput(
                "--concurrency plays in one process, so leave out --jobs or --scheduler."
            )
    outer = context.concurrency, context.score_errors
    context.concurrency = concurrency or context.concurrency
    context.score_errors |= bool(options.get("score_errors"))
    jobs = 1 if context.concurrency > 1 else options.get("jobs")
    try:
        with (
            nullcontext(before)
            if before.submit
            else open_workers(engine, jobs, options.get("scheduler"))
        ) as context.workers:
            yield context
    finally:
        context.workers, (context.concurrency, context.score_errors) = before, outer
