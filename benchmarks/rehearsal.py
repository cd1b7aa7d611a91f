"""A thousand rehearsed ladders against twenty demos, each a command in a process of its own.

    python benchmarks/rehearsal.py [GAMES.zip]

The games default to RELIC_TEST_GAMES, and without those to generated worlds.
"""

import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory

DRAWS, DEMOS, DEMOS_TIMED = 1000, 20, 5
MEMORY_MB = 1000


def run(*words: str) -> tuple[float, float]:
    """Seconds and peak megabytes of one command, in an empty folder and home."""
    with TemporaryDirectory() as folder:
        environment = os.environ | {"RELIC_HOME": folder, "RELIC_LEDGER": f"{folder}/relic.duckdb"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "tui", *words], env=environment, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"relic-ledger {' '.join(words)} failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return time.perf_counter() - started, peak / 1e6


def measure(games: str | None = os.environ.get("RELIC_TEST_GAMES")) -> list[dict[str, object]]:
    data, kind = (["--data", games], "official games") if games else ([], "generated worlds")
    demos = DEMOS * median(run("demo", "--seed", str(n), *data)[0] for n in range(DEMOS_TIMED))
    seconds, megabytes = run("rehearse", "ladder", "--draws", str(DRAWS), *data)
    what = f"Rehearse {DRAWS:,} ladders on {kind}"
    return [
        {
            "what": f"{what}, against {DEMOS} demos (from the median of {DEMOS_TIMED})",
            "ours": seconds,
            "peer": demos,
            "unit": "s",
            "ratio": demos / seconds,
            "target": 1,
        },
        {
            "what": f"{what}: peak memory, against its limit",
            "ours": megabytes,
            "peer": MEMORY_MB,
            "unit": "MB",
            "ratio": MEMORY_MB / megabytes,
            "target": 1,
        },
    ]


if __name__ == "__main__":
    for row in measure(*sys.argv[1:2]):
        print("{what}: {ours:.1f} {unit} against {peer:.1f}, ratio {ratio:.2f}".format_map(row))
