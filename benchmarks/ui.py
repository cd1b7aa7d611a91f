"""The terminal UI in a real pseudo-terminal: first paint, paging, and whole studies.

Each time runs from starting the process, or sending the key, to reading the text that answers it.
`python benchmarks/ui.py 100000` takes a smaller large ledger. The studies are those of `inputs`.
"""

import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

from inputs import prepare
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
# The app itself, but F9 rings the bell on any screen, to show how long a key waits.
RINGING_APP = """
from tui.app.app import RelicApp
from tui.cli import main

async def on_event(app, event, usual=RelicApp.on_event):
    app.bell() if getattr(event, "key", "") == "f9" else await usual(app, event)

RelicApp.on_event = on_event
main()
"""
F9, DOWN = b"\x1b[20~", "\x1b[B"
FINAL = "cannot be undone"
FORMATS = {
    "CSV": ("items.csv", "results.csv"),
    "Parquet": ("items.parquet", "results.parquet"),
    "lm-evaluation-harness": ("new.jsonl", f"{DOWN}new.jsonl{DOWN}old.jsonl"),
    "Inspect": ("new.eval", f"{DOWN}new.eval{DOWN}old.eval"),
}


class Terminal:
    def __init__(self, keyboard):
        self._keyboard, self._event = keyboard, None

    def wait_for(self, pattern, seconds=600):
        seen, deadline = b"", time.monotonic() + seconds
        while not (found := re.search(pattern, seen)):
            if not select.select([self._keyboard], [], [], max(0, deadline - time.monotonic()))[0]:
                raise TimeoutError(f"The app never showed {pattern!r}.")
            seen += os.read(self._keyboard, 1 << 16)
        return found

    def send(self, key):
        os.write(self._keyboard, key)

    def rest(self, seconds):
        while select.select([self._keyboard], [], [], seconds)[0]:
            os.read(self._keyboard, 1 << 16)

    def work(self, keys, words):
        """Seconds until the keys have brought up the words, and for the slowest key meanwhile."""
        *moves, last = re.split(r"(?<=\x1b\[[AB])", keys)
        for move in ("", *moves):  # Keys that are sent at once all go to the field that has focus.
            self.send(move.encode() + F9)
            self.wait_for(b"\a")
            time.sleep(0.3)
            self.rest(0.1)
        seen, slowest, start = b"", 0, time.perf_counter()
        self.send(last.encode())
        while not re.search(words.encode(), seen):
            if (sent := time.perf_counter()) > start + 600:
                raise TimeoutError(f"The app never showed {words!r}.")
            self.send(F9)
            seen = seen[-200:] + self.wait_for(b"\a").string
            slowest = max(slowest, time.perf_counter() - sent)
            time.sleep(0.02)
        return time.perf_counter() - start, slowest

    def seconds_to_another_event(self, key):
        """Until the timeline has read and shown the event that the key moves to."""
        self.rest(0.03)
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


def outside_study(items, results):
    """Each step's name if it is timed, its keys, and the words that show that it has ended."""
    return [
        ("", "sure.toml\r", "Name the file"),
        ("check the items", DOWN + items, "Nothing is signed yet"),
        ("edit a threshold", DOWN * 3 + "0.01\r", FINAL),
        ("", "\x1b", "Nothing is signed yet"),
        ("", "\x12", "Simulate"),
        ("rehearse", "\r", "With .* admission items"),
        ("", "\r", FINAL),
        ("register", "\r", "sure: freeze"),
        ("", " ", "leave out"),
        ("", f"study.toml{DOWN}mine.toml\r", FINAL),
        ("", "\r", "sure: open"),
        *agreed("open", "sure: record"),
        ("", " ", "decimal mark"),
        ("", results + "\r", FINAL),
        ("record, and show the intervals", "\r", "ADMITTED"),
        ("", f"{UP.decode() * 2}\x1b[C", "Differs"),
        ("ten searches of the grid, then a dialog", "fd" * 5 + "y", "departed"),
        ("deviate", "timed\r", "Deviation at"),
        ("", "r", "Retract sure"),
        ("retract", "timed\r", "RETRACTED"),
    ]


def study_on_games(name, *before_freeze):
    rehearsal = [("", "\x12", "Play them"), ("rehearse", "\r", f"{name} is admitted")]
    return [
        ("", f"{name}.toml\r", "Nothing is signed yet"),
        *([] if before_freeze else rehearsal),
        ("", "\r", FINAL),
        ("register", "\r", ": open the training|: freeze"),
        *before_freeze,
        *agreed("freeze", ": open the admission"),
        *agreed("open", ": (let|play) the"),
        ("play", " ", ": compute the"),
        ("", " ", ": decide the"),
        ("decide, and show the intervals", " ", "ADMITTED|ABSTAINED"),
    ]


def agreed(what, words):
    return [("", " ", FINAL), (what, "\r", words)]


def studies():
    training = [
        *agreed("", ": check the obstruction"),
        ("check the obstruction", " ", ": train the learner"),
        ("train", " ", ": freeze"),
    ]
    walks = {name: outside_study(*files) for name, files in FORMATS.items()}
    return walks | {
        "agent": study_on_games("agent"),
        "learner": study_on_games("learner", *training),
    }


def time_studies():
    costs = defaultdict(list)
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            prepare(folder := Path(scratch), times)
            for name, steps in studies().items():
                for what, cost in walk(folder, name, steps):
                    costs[f"{name}: {what}"] += cost
    print("\n| In the UI, seconds | Usual size | Slowest key | Ten times it | Slowest key |")
    print("|---|---:|---:|---:|---:|")
    for what, figures in costs.items():
        print(f"| {what} | {' | '.join(f'{each:.2f}' for each in figures)} |")


def walk(folder, name, steps):
    shutil.rmtree(folder / "home", ignore_errors=True)  # Or its items would count as seen.
    options = "tui", "--ledger", f"{name}.duckdb", "--seed", "3", "--code", "agent.py"
    with terminal(folder, "-c", RINGING_APP, *options) as app:
        app.wait_for(b"Rehearse the ladder")
        for what, keys, words in [("", "\r", "register it"), ("", "d", "TOML file of"), *steps]:
            cost = app.work(keys, words)
            if what:
                yield what, cost


if __name__ == "__main__":
    print_rows(measure(*map(int, sys.argv[1:])))
    time_studies()
