"""What confidence bounds cost: at a million results, and against SciPy's bootstrap."""

import random
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
from measuring import print_rows, relic, row
from scipy import stats
from validity import Design, bound, classes, latencies, margin, ranking

ITEMS, SAMPLE = 500_000, 2000
STUDY = """
name = "million"
metrics.score = "{kind}"
arms = {{ new = {{}}, old = {{}} }}
partitions.admission = {{ size = "all", arms = ["new", "old"] }}

[[gates]]
name = "better"
kind = "margin"
arm = "new"
over = "old"
metric = "score"
of = "mean"
at_least = 0.01
{confidence}
"""


def processor_seconds(kind: str, group_size: int, confidence: str) -> tuple[float, float]:
    """Of `record` and of `verify`."""
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "study.toml").write_text(STUDY.format(kind=kind, confidence=confidence))
        rows = (f"i{n},{n}" + f",{n // group_size}" * (group_size > 1) for n in range(ITEMS))
        header = "id,x" + ",group" * (group_size > 1)
        (folder / "items.csv").write_text("\n".join([header, *rows]))
        with (folder / "results.csv").open("w") as results:
            results.write("item,arm,score\n")
            for item in range(ITEMS):
                for arm, skill in (("new", 0.8), ("old", 0.7)):
                    draw = chance.random()
                    score = draw < skill if kind == "truth" else Decimal(f"{draw * skill:.6f}")
                    results.write(f"i{item},{arm},{score}\n")
        relic(folder, "register", "study.toml", "--items", "items.csv", "--yes")
        relic(folder, "freeze", "million", "new=study.toml", "old=items.csv")
        relic(folder, "open", "million", "admission")
        recorded = relic(folder, "record", "million", "results.csv")
        assert "Decision: admitted" in recorded.printed
        return recorded.processor, relic(folder, "verify").processor


def median_difference(new, old, axis):
    return np.median(new, axis) - np.median(old, axis)


def auc(scores, labels, axis):
    positives = labels.sum(axis)
    ranks = (stats.rankdata(scores, axis=axis) * labels).sum(axis)
    return (ranks - positives * (positives + 1) / 2) / (positives * (SAMPLE - positives))


def macro_f1(said, labels, axis):
    masks = [(said == name, labels == name) for name in range(3)]
    return sum(2 * (a & b).sum(axis) / (a.sum(axis) + b.sum(axis)) for a, b in masks) / 3


def against_bootstrap():
    """The bootstrap is SciPy's quickest: vectorised, percentile, with its default resamples."""
    predictions = classes([0.7, 0.2, 0.1], 0.7)[0]
    for name, draw, gate, metric, statistic in (
        ("a margin of medians", latencies, margin("median"), "decimal", median_difference),
        ("AUC", ranking(0.8, 0.5), bound("auc", label="y", at_least=0), "decimal", auc),
        ("macro-F1", predictions, bound("macro_f1", label="y", at_least=0), "whole", macro_f1),
    ):
        design = Design(name, [1] * SAMPLE, draw, gate, metric=metric)
        drawn = draw(np.random.default_rng(0), design.groups, 0)
        scores, start = design.scores(drawn), time.process_time()
        assert design.rule.measure(scores).low is not None
        middle = time.process_time()
        stats.bootstrap(
            (drawn[0], drawn[-1]), statistic, paired=True, method="percentile", batch=500
        )
        ours, theirs = 1000 * (middle - start), 1000 * (time.process_time() - middle)
        what = f"Bounds on {name}, {SAMPLE:,} items, against `scipy.stats.bootstrap`"
        yield row(what, ours, theirs, "CPU ms")


BOUND = "confidence = 0.95\napproximate = true"


def measure():
    yield from against_bootstrap()
    for kind, group_size in (("truth", 1), ("decimal", 1), ("truth", 10)):
        bounded, plain = (processor_seconds(kind, group_size, c) for c in (BOUND, ""))
        groups = f" in groups of {group_size}" * (group_size > 1)
        for command, ours, peer in zip(("record", "verify"), bounded, plain, strict=True):
            what = f"`{command}`, a million {kind} results{groups}, with a bound against without"
            yield row(what, ours, peer, "CPU s")


if __name__ == "__main__":
    print_rows(measure())
