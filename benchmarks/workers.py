"""Two workers against one on the reference engine: on a loopback Dask cluster, and with --jobs.

Each run is a whole study, timed once its workers have started ALFWorld. It needs two idle cores.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import LocalCluster
from measuring import print_rows, row

from relic_engine.api import Ledger
from relic_engine.games.catalogue import practice_catalogue
from relic_engine.playing import jobs
from relic_engine.playing.context import RunContext
from relic_engine.playing.executors import Workers, open_workers
from relic_engine.playing.usercode import UserCode
from relic_engine.policy import DEFAULT_STUMBLE

TASK_TYPE = "look_at_obj_in_light"
GAMES = 40
DECLARATION = f"""
name = "workers"
metrics.success = "truth"
runner = {{ task_types = ["{TASK_TYPE}"], horizon = 30 }}
partitions.admission = {{ size = {GAMES}, arms = ["search"] }}
arms.search.policy = {{ kind = "program", fragments = ["openUnvisited", "goUnvisitedAny"] }}
gates = [{{ name = "wins", kind = "bound", arm = "search", metric = "success", at_least = 1 }}]
"""


@contextmanager
def on_dask(count: int) -> Iterator[Workers]:
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, **loopback) as cluster,
        open_workers("alfworld", None, cluster.scheduler_address) as workers,
    ):
        yield workers


def warm(workers: Workers) -> None:
    catalogue = practice_catalogue()
    conditions = jobs.Conditions("alfworld", 1, DEFAULT_STUMBLE, UserCode())
    worlds = catalogue.worlds([TASK_TYPE])[: 2 * workers.count()]
    calls = ((w.id, (conditions, catalogue.game_file(w.id, TASK_TYPE), [])) for w in worlds)
    list(workers.run(jobs.play_recorded, calls))


def timed_study(workers: Workers) -> tuple[float, str]:
    """Seconds, and the result digest."""
    warm(workers)
    with TemporaryDirectory() as name:
        folder, context = Path(name), RunContext(engine="alfworld", workers=workers)
        (folder / "study.toml").write_text(DECLARATION, encoding="utf-8")
        book = Ledger(folder / "relic.duckdb", home=folder / "home")
        book.context = context
        study, started = book.register(folder / "study.toml", seed=0), time.perf_counter()
        digest = book.run(study).result_digest
        return time.perf_counter() - started, digest


def measure():
    rows, digests = [], set()
    kinds = {
        "Dask workers": on_dask,
        "local processes": lambda n: open_workers("alfworld", n, None),
    }
    for kind, opened in kinds.items():
        seconds = {}
        for count in (1, 2):
            with opened(count) as workers:
                seconds[count], digest = timed_study(workers)
            digests.add(digest)
        what = f"A study of {GAMES} games on the reference engine: two {kind}, against one"
        rows.append(row(what, seconds[2], seconds[1], "s"))
    if len(digests) != 1:
        raise RuntimeError("The result depends on the workers.")
    return rows


if __name__ == "__main__":
    print_rows(measure())
