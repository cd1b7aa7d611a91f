"""The comparison's baselines, its archive and its page."""

import gzip
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from relic_engine import Ledger

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PAGE_SCRIPT = ROOT / "benchmarks" / "comparison.py"
ARCHIVE = ROOT / "archives" / "comparison" / "study.jsonl.gz"
NO_EXTRA = "the baselines' libraries are not installed; see docs/comparison.md"


@pytest.fixture
def baselines(tmp_path):
    for library in ("torch", "transformers", "sam_learning"):
        pytest.importorskip(library, reason=NO_EXTRA)
    ignored = shutil.ignore_patterns("trained", "__pycache__")
    return shutil.copytree(EXAMPLES / "baselines", tmp_path / "baselines", ignore=ignored)


@pytest.fixture
def small_release(official_games, tmp_path):
    """Games of valid_train, dealt into the splits that the study names."""
    with zipfile.ZipFile(official_games) as games:
        names = sorted(x for x in games.namelist() if "/valid_train/" in x and x.endswith("pddl"))
        names = [x for x in names if "/pick_and_place_simple-" in x and "Sliced" not in x]
        splits = ["valid_train"] * 2 + ["valid_seen", "valid_unseen"] * 4
        for number, name in enumerate(names):
            split = splits[number] if number < len(splits) else "train"
            path = tmp_path / "games" / split / name.partition("/valid_train/")[2]
            path.parent.mkdir(parents=True)
            path.write_bytes(games.read(name))
    return tmp_path / "games"


def python(*words):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *map(str, words)], check=True, env=environment)


@pytest.mark.slow
def test_every_baseline_trains_and_plays_in_the_study(baselines, small_release, relic, monkeypatch):
    sizes = "--budgets", 1000, 8000, "--updates", 2
    python(baselines / "train.py", "--data", small_release, *sizes)
    declaration = (EXAMPLES / "comparison.toml").read_text().replace("30_000", "8_000")
    # So few games cannot meet a gate that asks for confidence.
    Path("study.toml").write_text(declaration.replace("confidence = 0.95\n", ""))
    monkeypatch.setenv("GAMES", str(small_release))
    relic("register", "study.toml", "--data", small_release, "--yes")
    relic("run", "comparison", "--code", baselines, "--code", "training.json")
    relic("attach", "comparison", "code:training.json")

    arms = Ledger().study("comparison").sheets["admission"]
    for name in ("pretrained", "fine_tuned", "q_network", "search", "sam"):
        assert all(arms[name].columns["commands"]), name
        assert not any(arms[name].values("invalid")), name
    assert all(arms["search"].values("success"))
    assert all(0 < steps <= 109 for steps in arms["search"].values("simulated_steps"))
    assert all(arms["sam"].values("success"))
    # The script refuses baselines that learned from another interaction than the study's learner.
    python(PAGE_SCRIPT, "--archive", "relic.duckdb", "--out", ".")


@pytest.mark.slow
def test_packed_commands_score_as_they_do_one_by_one(baselines, monkeypatch):
    monkeypatch.syspath_prepend(baselines)
    from language_model import Ranker

    ranker, commands = Ranker(), ["go to desk", "take mug from shelf"]
    encoded = ranker.encode(["a longer prompt, so that the other is padded", "put a mug in desk"])
    packed = ranker.log_probabilities(encoded, [["look"], commands])[1].tolist()
    prompt = ranker.tokenizer("put a mug in desk", return_tensors="pt")
    for command, score in zip(commands, packed, strict=True):
        labels = ranker.tokenizer(command, return_tensors="pt").input_ids
        loss = ranker.model(**prompt, labels=labels).loss.item()
        assert score == pytest.approx(-loss * labels.shape[1], abs=1e-3)


def test_the_archive_verifies_and_its_report_and_pages_match_it(relic):
    checkpoint = ARCHIVE.with_name("checkpoint.txt")
    (study,) = relic("verify", ARCHIVE, "--checkpoint", checkpoint, "--json").json["studies"]
    assert not study["rehearsal"]
    assert study["result_digest"] in ARCHIVE.with_name("report.html").read_text(encoding="utf-8")
    python(PAGE_SCRIPT, "--out", ".")
    for name in ("comparison.md", "comparison.svg"):
        assert Path(name).read_bytes() == (ROOT / "docs" / name).read_bytes()


@pytest.mark.slow
def test_the_archive_replays_to_the_same_bytes(relic, official_games):
    train = Path(os.environ.get("RELIC_TRAIN_GAMES", official_games.with_name("train.zip")))
    if not train.exists():
        pytest.skip("no training games here; set RELIC_TRAIN_GAMES to their zip")
    for games in (train, official_games):
        shutil.unpack_archive(games, "games")
    relic("replay", ARCHIVE, "--data", "games", "--out", "derived.jsonl")
    assert Path("derived.jsonl").read_bytes() == gzip.decompress(ARCHIVE.read_bytes())
