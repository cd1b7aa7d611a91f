"""What commands cost as a ledger grows: 1,000 studies on one set of items, and a million results.

`python benchmarks/growth.py [FOLDER [PART...]]`, where a part is `studies`, `million` or `rows`.
The ledgers take about ten minutes to build, and are kept if a folder is named. Figures are
processor time, each the best of three runs, with the two sides taking turns.
"""

import csv
import os
import random
import sys
import tempfile
import time
from copy import replace
from itertools import count
from pathlib import Path

import msgspec
from measuring import print_rows, relic, row

from ledger import Ledger

STUDIES, ITEMS, DRAWN = 1000, 50_000, 300
MILLION_ITEMS = 500_000
ARMS = ("candidate", "baseline")
ROUNDS = 3
DECLARATION = """
name = "{name}"
metrics.correct = "truth"
arms = {{ candidate = {{}}, baseline = {{}} }}
partitions.admission = {{ size = {size}, exposed = "allowed", arms = ["candidate", "baseline"] }}

[[gates]]
name = "better"
kind = "margin"
arm = "candidate"
over = "baseline"
metric = "correct"
of = "mean"
at_least = 0.05
"""
ALL = '"all"'


def write_items(path, size):
    if not path.exists():
        rows = (f"{n},What is {n} in the set {path.stem}?\n" for n in range(size))
        path.write_text("id,question\n" + "".join(rows))
    return path


def results(ids, decimals=False):
    chance = random.Random(len(ids))
    for item in ids:
        for arm, skill in zip(ARMS, (0.8, 0.7), strict=True):
            luck = chance.random()
            yield {"item": item, "arm": arm, "correct": luck * skill if decimals else luck < skill}


def book_in(folder):
    folder.mkdir(parents=True, exist_ok=True)
    book = Ledger(folder / "relic.duckdb", home=folder / "home")
    book.warn = lambda doubt: None
    return book


def freeze(book, name):
    book.freeze(name, {arm: f"{name} {arm}".encode() for arm in ARMS})


def ledger_of_studies(folder, studies):
    """Each step is a transaction of its own, as from the command line. The items are read once."""
    book, items = book_in(folder), write_items(folder.parent / "set.csv", ITEMS)
    if (done := len(book.studies())) < studies:
        first = book.preview(DECLARATION.format(name="first", size=DRAWN), items)
    for number in range(done, studies):
        name = f"v{number}"
        declared = msgspec.structs.replace(first.registration.declaration, name=name)
        registration = replace(first.registration, declaration=declared)
        body = msgspec.structs.replace(first.body, study=name)
        book.sign(replace(first, registration=registration, body=body))
        freeze(book, name)
        book.record_all(name, [(list(results(book.open(name))), None)])
    return folder


def one_study(folder, items, size, decimals=False):
    """Takes a new study through every command, and returns what each cost."""
    name = f"s{time.time_ns()}"
    declared = DECLARATION.replace('"truth"', '"decimal"') if decimals else DECLARATION
    (folder / "study.toml").write_text(declared.format(name=name, size=size))
    for arm in ARMS:
        (folder / arm).write_text(f"{name} {arm}")
    costs = {
        "register": relic(folder, "register", "study.toml", "--items", items, "--yes"),
        "note": relic(folder, "note", name, "A note."),
        "freeze": relic(folder, "freeze", name, *(f"{arm}={arm}" for arm in ARMS)),
        "open": relic(folder, "open", name, "admission"),
    }
    with (folder / "results.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ["item", "arm", "correct"])
        table.writeheader()
        table.writerows(results(costs["open"].printed.split(), decimals))
    return costs | {
        "record": relic(folder, "record", name, "results.csv"),
        "status STUDY": relic(folder, "status", name),
        "report STUDY": relic(folder, "report", name),
    }


def compared(what, grown, new, items, size):
    for folder in (grown, new):
        if (folder / "relic.duckdb").exists():
            book_in(folder).state()  # After an upgrade, the first command audits the ledger.
    rounds = [[one_study(folder, items, size) for folder in (grown, new)] for _ in range(ROUNDS)]
    for command in rounds[0][0]:
        ours, peer = (min(each[side][command].processor for each in rounds) for side in (0, 1))
        yield row(f"`{command}` {what}", ours, peer, "s")
    peak = max(cost.megabytes for each in rounds for cost in each[0].values())
    yield row(f"Peak memory of those commands {what}", peak, None, "MB")


def studies(folder):
    tenth = ledger_of_studies(folder / "hundred", STUDIES // 10)
    many, two = ledger_of_studies(folder / "many", STUDIES), ledger_of_studies(folder / "two", 2)
    yield from compared(f"at {STUDIES:,} studies, against 2", many, two, folder / "set.csv", DRAWN)
    large, small = (relic(each, "verify") for each in (many, tenth))
    rates = [len(book_in(f).studies()) / c.processor for f, c in ((many, large), (tenth, small))]
    what = f"`verify` of {STUDIES:,} studies, against a tenth as many"
    yield row(what, *rates, "studies/s")
    yield row("Its peak memory, against the same", large.megabytes, small.megabytes, "MB")


def million(folder):
    (alone := folder / "alone").mkdir(exist_ok=True)
    for kind, decimals in (("17-digit decimals", True), ("truth values", False)):
        (large := folder / f"million-{time.time_ns()}").mkdir()
        costs = one_study(large, write_items(folder / "large.csv", MILLION_ITEMS), ALL, decimals)
        costs["verify"] = relic(large, "verify")
        for command in ("record", "verify"):
            what = f"Peak memory to {command} a million {kind}"
            yield row(what, costs[command].megabytes, None, "MB")
    items = write_items(folder / "small.csv", DRAWN)
    yield from compared("of a small study beside those, against alone", large, alone, items, ALL)


def rows(folder, size=20_000, per_round=300):
    from store import mlflow_run

    book = book_in(folder / f"rows-{time.time_ns()}")
    book.register(DECLARATION.format(name="loop", size=ALL), write_items(folder / "loop.csv", size))
    freeze(book, "loop")
    due, (client, run), steps = results(book.open("loop")), mlflow_run(book.path.parent), count()

    def rate(work, times=per_round):
        """By the clock, since a durable write is mostly a wait for the disk."""
        start = time.perf_counter()
        for _ in range(times):
            work()
        return times / (time.perf_counter() - start)

    def record():
        book.record("loop", [next(due)])

    def in_burst(times=per_round):
        with book.burst():
            return rate(record, times)

    def measured():
        rounds = [
            (
                rate(record, 30),
                in_burst(),
                rate(lambda: client.log_metric(run, "m", 1, step=next(steps))),
            )
            for _ in range(ROUNDS)
        ]
        return map(max, zip(*rounds, strict=True))

    lone_first, burst_first, _ = measured()
    in_burst(size // 2)
    lone, burst, mlflow = measured()
    what, later = "One row a call", f"after {size // 2:,} rows, against the first"
    yield row(f"{what} in a burst, against MLflow's log_metric", burst, mlflow, "rows/s")
    yield row(f"{what} in a burst {later}", burst, burst_first, "rows/s")
    yield row(f"{what} outside a burst {later}", lone, lone_first, "rows/s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (studies, million, rows)}
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(sys.argv[1] if sys.argv[1:] else scratch).absolute()
        kept.mkdir(parents=True, exist_ok=True)
        os.chdir(kept)  # Outside any repository, whose status each registration would ask for.
        print_rows(each for name in sys.argv[2:] or parts for each in parts[name](kept))
