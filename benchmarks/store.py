"""The ledger beside MLflow and eventsourcing, and at a million events.

Needs the `benchmarks` extra. `python benchmarks/store.py 100000` takes a
smaller large ledger. Sides take turns, and each figure is its side's best round.
"""

import os
import subprocess
import sys
import tempfile
import time
from hashlib import sha256
from itertools import count
from pathlib import Path

from eventsourcing.domain import Aggregate, event
from measuring import print_rows, row

from ledger import Ledger
from ledger.format.bodies import Note, Requested
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.writer import Writer, sign_into
from ledger.studies import operations
from ledger.toml import parse_declaration
from ledger.trust import owed
from ledger.views.audit import audit

RECORD_BYTES = 400
BATCH = 1000
ROUNDS = 5
DECLARATION = """
name = "bench"
metrics = { right = "truth", cost = "whole" }
utilities = { overall = ["right", "-cost"] }
arms = { new = {}, old = {} }
partitions.admission = { size = "all", arms = ["new", "old"] }
gates = [
  { name = "more", kind = "margin", arm = "new", over = "old", metric = "right", at_least = 1 },
  { name = "wins", kind = "paired", arm = "new", over = "old", utility = "overall", at_least = 1 },
]
"""
AUDIT_ALONE = """
import re, sys, time
from pathlib import Path
from ledger.views.audit import audit
from ledger.store.home import Home
start = time.perf_counter()
assert audit(Path(sys.argv[1]), Home(Path(sys.argv[2]))).passed
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
print(time.perf_counter() - start, peak)
"""


class Log(Aggregate):
    @event("Added")
    def add(self, item, right, cost, log):
        self.last = item


def text(size=RECORD_BYTES):
    return os.urandom(size // 2).hex()


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rates(**sides):
    """Each side is how many things it does in a round, and the function that does them."""
    rounds = [{name: seconds(work) for name, (_, work) in sides.items()} for _ in range(ROUNDS)]
    return {name: n / min(took[name] for took in rounds) for name, (n, _) in sides.items()}


def study(path, items=10):
    writer = Writer.create_if_missing(path, Home(path.parent / "home"))
    declared = parse_declaration(DECLARATION, "bench")
    catalogue = {"id": sorted(sha256(b"%d" % n).hexdigest() for n in range(items))}
    operations.register(
        writer, lambda state: steps.registration(state, declared, catalogue, source="numbers"), {}
    )
    return writer


def note():
    return Draft(Note(text(), study="bench"))


def append_notes(book, times):
    for _ in range(times):
        book.note("bench", text())


def burst_notes(book, times):
    with book.burst():
        append_notes(book, times)


def ledger_of_notes(path, size):
    """Signed in memory and imported, since appending them one by one would take a while."""
    seed = study(path.with_suffix(".seed"))

    def lines():
        *written, checkpoint = seed.lines()
        yield from written
        while due := min(BATCH, size - seed.state.size):
            *written, checkpoint = sign_into(seed.history, [note() for _ in range(due)], signer)
            yield from written
        yield checkpoint

    signer = seed.signer()
    Database(path).create(lines())
    with seed.pin.moving(seed.chain.tree, path):
        return path


def mlflow_run(folder):
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_LOGGING_LEVEL="ERROR")
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{folder / 'mlflow.db'}")
    experiment = client.create_experiment(text(8), (folder / "artifacts").as_uri())
    return client, client.create_run(experiment).info.run_id


def evidence(folder, per_round=40 * BATCH):
    from eventsourcing.application import Application
    from mlflow.entities import Metric

    writer = study(folder / "evidence.duckdb", per_round * ROUNDS // 2)
    arms = {"new": {"version": "a"}, "old": {"version": "b"}}
    writer.append(lambda state: [steps.freeze(state.study("bench"), arms)])
    writer.append([Draft(Requested("admission", study="bench"))])
    owed.settle(writer, "bench", {})
    items = writer.state.study("bench").draws["admission"].items
    due = ((arm, items[at : at + BATCH]) for arm in arms for at in range(0, len(items), BATCH))
    logs, numbers = [text(RECORD_BYTES - 80) for _ in range(BATCH)], count(1)

    def ours():
        with writer.burst():
            for _ in range(per_round // BATCH):
                arm, some = next(due)
                right = [item > arm.encode().hex() for item in some]
                table = {"item": some, "right": right, "cost": list(range(BATCH)), "log": logs}
                writer.append([steps.results(writer.state.study("bench"), "admission", arm, table)])

    client, run = mlflow_run(folder)
    settings = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": f"{folder}/es.db"}
    application, log = Application(env=settings), Log()

    def mlflow():
        for _ in range(3):
            client.log_batch(run, [Metric("m", 1.0, 0, next(numbers)) for _ in range(BATCH)])

    def eventsourcing():
        for _ in range(5):
            for item, line in zip(items, logs, strict=False):
                log.add(item, True, 1, line)
            application.save(log)

    found = rates(ours=(per_round, ours), mlflow=(3 * BATCH, mlflow), es=(5 * BATCH, eventsourcing))
    operations.judge(writer, "bench", {})
    audited = rates(ours=(2 * len(items), lambda: passes(writer.path)))["ours"]
    what = "Evidence in durable batches of 1,000, against"
    return [
        row(f"{what} MLflow's log_batch", found["ours"], found["mlflow"], "rows/s"),
        row(f"{what} eventsourcing on SQLite", found["ours"], found["es"], "rows/s"),
        row("Audit of evidence with its gates", audited, None, "rows/s"),
    ]


def passes(path):
    assert audit(path, Home(path.parent / "reader")).passed


def audit_alone(path):
    """Seconds, and peak megabytes, in a process of its own."""
    command = [sys.executable, "-c", AUDIT_ALONE, path, path.parent / "home"]
    took, kilobytes = subprocess.run(command, capture_output=True, check=True).stdout.split()
    return float(took), int(kilobytes) * 1024 / 1e6


def at_scale(folder, size):
    sizes = {"small": 1000, "tenth": size // 10, "large": size}
    paths = {name: ledger_of_notes(folder / f"{name}.duckdb", n) for name, n in sizes.items()}
    (took, megabytes), (tenth_took, _) = audit_alone(paths["large"]), audit_alone(paths["tenth"])
    small, large = (Ledger(paths[name], home=folder / "home") for name in ("small", "large"))
    lone = rates(
        small=(10, lambda: append_notes(small, 10)), large=(10, lambda: append_notes(large, 10))
    )
    burst = rates(
        small=(500, lambda: burst_notes(small, 500)), large=(500, lambda: burst_notes(large, 500))
    )
    at, unit = f"at {size:,} events, against", "events/s"
    return [
        row(f"Appends in a burst {at} 1,000", burst["large"], burst["small"], unit),
        row(f"Lone appends {at} 1,000", lone["large"], lone["small"], unit),
        row(f"Audit {at} a tenth as many", size / took, sizes["tenth"] / tenth_took, unit),
        row("Peak memory of that audit", megabytes, None, "MB"),
    ]


def measure(size=1_000_000):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return [*evidence(folder), *at_scale(folder, size)]


if __name__ == "__main__":
    print_rows(measure(*map(int, sys.argv[1:])))
