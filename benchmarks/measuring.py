"""What every benchmark shares: a timed process, a row of figures, and how rows are printed."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

_NAMED = os.environ.get("RELIC_TEST_GAMES")
GAMES = Path(_NAMED).absolute() if _NAMED else None
"""The official games, where a benchmark can use them."""


# A process starts with its parent's peak memory as its own, so a small one has to start it.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
child = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[2:]], os.environ)
_, status, used = os.wait4(child, 0)
with open(sys.argv[1], "w") as file:
    print(status, time.perf_counter() - started, used.ru_maxrss, sum(used[:2]), file=file)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    printed: str
    processor: float
    """Seconds of processor time."""


def timed(folder, *command, stdin=""):
    """One Python process, with that folder as its working folder and its home inside it."""
    environment = os.environ | {"RELIC_HOME": str(Path(folder, "home"))}
    environment.pop("RELIC_LEDGER", None)
    # As when installed, modules are compiled once and not by every process.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out:
        given.write(stdin.encode())
        given.seek(0)
        with tempfile.TemporaryFile() as err:
            streams = {"stdin": given, "stdout": out, "stderr": err}
            with tempfile.NamedTemporaryFile("r") as figures:
                words = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *map(str, command)]
                subprocess.run(words, cwd=folder, env=environment, check=True, **streams)
                status, seconds, peak, processor = map(float, figures.read().split())
            if status:
                err.seek(0)
                raise RuntimeError(f"{command} failed: {err.read().decode()}")
        out.seek(0)
        peak *= 1 if sys.platform == "darwin" else 1024
        return Cost(seconds, peak / 1e6, out.read().decode(), processor)


def relic(folder, *words, stdin=""):
    return timed(folder, "-m", "tui", *words, stdin=stdin)


def afresh(*words):
    with tempfile.TemporaryDirectory() as folder:
        return relic(folder, *words)


def row(what, ours, peer, unit):
    """The ratio is higher where we do better: a rate is better high, and a cost low."""
    if peer is None:
        return what, ours, None, unit, None
    ratio = ours / peer if "/" in unit else peer / ours
    return what, ours, peer, unit, ratio


def figure(value):
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_rows(rows):
    print("| What | Ours | Peer or limit | Unit | Ratio |")
    print("|---|---:|---:|---|---:|")
    for what, ours, peer, unit, ratio in rows:
        cells = what, figure(ours), figure(peer), unit, figure(ratio)
        print(f"| {' | '.join(cells)} |", flush=True)
