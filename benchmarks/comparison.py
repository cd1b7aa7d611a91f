"""Writes docs/comparison.md and its plot from the comparison's archive."""

import argparse
import json
from copy import replace
from math import log
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ledger.rules.gates import Scores
from ledger.rules.gates.scores import columns_of
from ledger.rules.judging import scores_of
from ledger.views.estimates import differences, estimates
from relic_engine import Ledger

ROOT = Path(__file__).parents[1]
ARCHIVE = ROOT / "archives" / "comparison" / "study.jsonl.gz"
STUDY, PARTITION = "comparison", "admission"


def results(scores: Scores) -> dict[str, dict[str, object]]:
    """By arm: its wins, their interval, the learner's lead, and the mean of each metric."""
    leads = {each.over: each.words for each in differences(scores, PARTITION, ["success"])}
    return {
        each.arm: {
            "won": sum(scores.arms[each.arm].values("success")),
            "interval": each.words,
            "lead": leads.get(each.arm, "").replace(" points", ""),
            **{
                metric: sum(scores.arms[each.arm].values(metric)) / scores.size
                for metric in scores.declaration.metrics
            },
        }
        for each in estimates(scores, PARTITION, ["success"])
    }


def pages(archive: Path) -> dict[str, str]:
    ledger = Ledger(archive)
    study = ledger.study(STUDY)
    with TemporaryDirectory() as folder:
        (attached,) = ledger.extract_files(STUDY, Path(folder) / "files")
        training = json.loads(attached.read_text())
    final = {row["arm"]: row for row in training}
    if final["learner"]["model"] != study.proposals["model"].body.detail["digest"]:
        raise SystemExit("The baselines learned from another interaction than this learner's.")

    columns = columns_of(study.labels, ["task", "split"], study.draws[PARTITION].items)
    # Clustering was chosen after the results, so it gets the most cautious bound: Gaffke's.
    gates = tuple(msgspec.structs.replace(gate, range=(0, 1)) for gate in study.declaration.gates)
    clustered = msgspec.structs.replace(study.declaration, cluster="task", gates=gates)
    scores = replace(scores_of(study, PARTITION), declaration=clustered, columns=columns)
    values = {
        "outcome": study.outcome,
        "everything": results(scores),
        "unseen": results(scores.where({"split": "valid_unseen"})),
        "seen": results(scores.where({"split": "valid_seen"})),
        "training": training,
        "final": final,
        "log": log,
    }
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    names = "comparison.md", "comparison.svg"
    return {name: templates.get_template(f"{name}.j2").render(values) for name in names}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", type=Path, default=ARCHIVE)
    parser.add_argument("--out", type=Path, default=ROOT / "docs")
    options = parser.parse_args()
    for name, text in pages(options.archive).items():
        (options.out / name).write_text(text, encoding="utf-8")
