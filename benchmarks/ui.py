"""The terminal UI in a real pseudo-terminal: first paint, keys while work runs, and paging.

Each time runs from starting the process, or sending the key, to reading the text that answers it.
`python benchmarks/ui.py 100000` takes a smaller large ledger.
"""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

from measuring import print_rows, row
from store import ledger_of_notes

ROUNDS = 7
PAGES = 20
KEYS_AT_WORK = 40
UP, PAGE_UP, END = b"\x1b[A", b"\x1b[5~", b"\x1b[F"
APP = ["-m", "tui", "tui"]
EMPTY_APP = """
import duckdb
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("Painted")

Empty().run()
"""


class Terminal:
    def __init__(self, keyboard):
        self._keyboard, self._event = keyboard, None

    def wait_for(self, pattern, seconds=600):
        seen, deadline = b"", time.monotonic() + seconds
        while not (found := re.search(pattern, seen)):
            if not select.select([self._keyboard], [], [], max(0, deadline - time.monotonic()))[0]:
                raise TimeoutError(f"The app never showed {pattern!r}.")
            seen = seen[-200:] + os.read(self._keyboard, 1 << 16)
        return found

    def send(self, key):
        os.write(self._keyboard, key)

    def seconds_to_another_event(self, key):
        """Until the timeline has read and shown the event that the key moves to."""
        while select.select([self._keyboard], [], [], 0.03)[0]:
            os.read(self._keyboard, 1 << 16)
        start = time.perf_counter()
        self.send(key)
        self._event = self.wait_for(rb"Event (?!%s\D)([\d,]+)\D" % (self._event or b"none"))[1]
        return time.perf_counter() - start


@contextmanager
def terminal(folder, *arguments):
    keyboard, screen = pty.openpty()
    termios.tcsetwinsize(screen, (50, 160))
    environment = os.environ | {"RELIC_HOME": str(folder / "home"), "TERM": "xterm-256color"}
    # As when installed, both sides start from compiled modules after their first round.
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "compiled")}
    streams = {"stdin": screen, "stdout": screen, "stderr": screen}
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=environment, **streams
    ) as app:
        try:
            yield Terminal(keyboard)
        finally:
            app.kill()
            os.close(keyboard)
            os.close(screen)


def first_paint(folder, large):
    sides = {
        "empty": (["-c", EMPTY_APP], b"Painted"),
        "start": (APP, b"Start a study of your own"),
        "large": ([*APP, large.name], b"Checking"),
    }
    best = dict.fromkeys(sides, float("inf"))
    for _ in range(ROUNDS):
        for side, (arguments, words) in sides.items():
            start = time.perf_counter()
            with terminal(folder, *arguments) as app:
                app.wait_for(words)
                best[side] = min(best[side], 1000 * (time.perf_counter() - start))
    return best


def timeline(app):
    app.wait_for(b"Next step")
    app.seconds_to_another_event(b"3")


def paging(app):
    pages = [app.seconds_to_another_event(PAGE_UP) for _ in range(PAGES)]
    app.seconds_to_another_event(END)
    return 1000 * mean(pages)


def keys(app):
    return [1000 * app.seconds_to_another_event(UP) for _ in range(KEYS_AT_WORK)]


def measure(events=1_000_000):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = ledger_of_notes(folder / "small.duckdb", 1000)
        large = ledger_of_notes(folder / "large.duckdb", events)
        paint = first_paint(folder, large)
        with terminal(folder, *APP, large.name) as many, terminal(folder, *APP, small.name) as few:
            timeline(few)
            timeline(many)
            rounds = [(paging(many), paging(few)) for _ in range(3)]
            idle, start = keys(many), time.perf_counter()
            many.send(b"v")
            many.wait_for(b"running")
            many.send(b"3")
            many.wait_for(b"Every kind")
            working = keys(many)
            many.send(b"4")
            many.wait_for(b"not checked", seconds=30)  # Or the work ended before the keys did.
            many.wait_for(b"match the")
            work = 1000 * (time.perf_counter() - start)
    empty, verifying = "against an empty Textual app with DuckDB", f"verifying {events:,} events"
    rows = [
        (f"UI: first paint of the start screen, {empty}", paint["start"], paint["empty"]),
        (f"UI: first paint on {events:,} events, {empty}", paint["large"], paint["empty"]),
        (
            f"UI: a page of {events:,} events, against 1,000",
            *map(min, zip(*rounds, strict=True)),
        ),
        (f"UI: slowest key while {verifying}, against the work itself", max(working), work),
        (f"UI: median key while {verifying}, against at rest", median(working), median(idle)),
    ]
    return [row(*figures, "ms") for figures in rows]


if __name__ == "__main__":
    print_rows(measure(*map(int, sys.argv[1:])))
