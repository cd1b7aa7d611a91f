"""Studies of one's own: a million results from a CSV to the decision, and a large grammar."""

import json
import os
import random
import resource
import tempfile
import time
from pathlib import Path

from measuring import print_rows, relic, row

from ledger.store.home import Home
from ledger.store.reader import Reader

ITEMS = 500_000
ARMS = ("candidate", "baseline")
PEER_RESULTS = 100_000
"""MLflow's rate is taken on a tenth as many, which can only flatter it."""

OUTSIDE = """
name = "million"
metrics.score = "{kind}"
utilities.best = ["score"]
arms = {{ candidate = {{}}, baseline = {{}} }}
partitions.admission = {{ size = "all", arms = ["candidate", "baseline"] }}

[[gates]]
name = "margin"
kind = "margin"
arm = "candidate"
over = "baseline"
metric = "score"
of = "mean"
at_least = 0.01

[[gates]]
name = "sign test"
kind = "sign_test"
arm = "candidate"
over = "baseline"
utility = "best"
at_most = 0.05
"""
KINDS = ["cabinet", "countertop", "desk", "diningtable", "drawer", "shelf", "sidetable", "sofa"]
FRAGMENTS = f"""
def go_to(kind):
    def fragment(view):
        for go in view.options("go to"):
            if go.receptacle_type == kind and go.receptacle not in view.memory.visited:
                return go.text
    return fragment

{", ".join(KINDS)} = map(go_to, {KINDS})
"""


def our_rate(folder: Path, kind: str) -> float:
    """Times `record`: it checks the ledger, reads, signs, commits, decides and prints."""
    chance = random.Random(0)
    (folder / "study.toml").write_text(OUTSIDE.format(kind=kind))
    (folder / "items.csv").write_text("id,x\n" + "".join(f"i{n},{n}\n" for n in range(ITEMS)))
    with (folder / "results.csv").open("w") as results:
        results.write("item,arm,score\n")
        for item in range(ITEMS):
            for arm, skill in zip(ARMS, (0.8, 0.7), strict=True):
                draw = chance.random()
                results.write(
                    f"i{item},{arm},{draw < skill if kind == 'truth' else draw * skill}\n"
                )
    relic(folder, "register", "study.toml", "--items", "items.csv", "--yes")
    relic(folder, "freeze", "million", "candidate=study.toml", "baseline=items.csv")
    relic(folder, "open", "million", "admission")
    seconds, _, printed, _ = relic(folder, "record", "million", "results.csv", "--json")
    assert json.loads(printed)["studies"][0]["decision"] == "admitted"
    return ITEMS * len(ARMS) / seconds


def mlflow_rate(folder: Path) -> float:
    """Times `log_batch` alone, on SQLite, in its largest batches, of values already in memory."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow import MlflowClient
    from mlflow.entities import Metric

    client = MlflowClient(f"sqlite:///{folder / 'mlflow.db'}")
    run = client.create_run(client.create_experiment("million", str(folder))).info.run_id
    metrics = [Metric(ARMS[n % 2], random.random(), 0, n // 2) for n in range(PEER_RESULTS)]
    start = time.perf_counter()
    for first in range(0, len(metrics), 1000):
        client.log_batch(run, metrics[first : first + 1000])
    return len(metrics) / (time.perf_counter() - start)


def grammar_cost(folder: Path, own: list[str], length: int) -> tuple[float, int, int]:
    """CPU seconds of `run` on B5.2 with these fragments added; its programs and episodes."""
    relic(folder, "new", "large.toml", "--from", "b5.2")
    text = (folder / "large.toml").read_text()
    text = text.replace('"goDestination"]', json.dumps(["goDestination", *own])[1:])
    (folder / "large.toml").write_text(text.replace("length = 3", f"length = {length}"))
    (folder / "mine.py").write_text(FRAGMENTS)
    relic(folder, "register", "large.toml", "--code", "mine.py", "--seed", "1", "--yes")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    relic(folder, "run", "large", "--code", "mine.py")
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    study = Reader(folder / "relic.duckdb", Home(folder / "home")).state.study("large")
    proposed = study.proposals["classes"]
    return seconds, proposed.body.detail["programs"], len(proposed.tables["episodes"]["item"])


def in_scratch(work, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        return work(Path(folder), *arguments)


def measure():
    peer, rows = in_scratch(mlflow_rate), []
    for kind, words in (("truth", "truth values"), ("decimal", "17-digit decimals")):
        ours = in_scratch(our_rate, kind)
        what = f"A CSV of a million {words} to the decision, against MLflow's batches"
        rows.append(row(what, ours, peer, "results/s"))
    (few_s, few, few_played), (many_s, many, many_played) = (
        in_scratch(grammar_cost, *grammar) for grammar in (([], 3), (KINDS, 4))
    )
    ours, peer = 1000 * many_s / many_played, 1000 * few_s / few_played
    what = (
        f"B5.2 run with {many:,} programs ({many_played:,} distinct episodes, {many_s:.1f} s),"
        f" against {few} ({few_played}, {few_s:.1f} s)"
    )
    return [*rows, row(what, ours, peer, "CPU ms an episode")]


if __name__ == "__main__":
    print_rows(measure())
