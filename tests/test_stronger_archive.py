"""The archive of the three stronger studies. It also pins revision 1 of the learner."""

import gzip
import os
import zipfile
from pathlib import Path

import pytest

ARCHIVES = Path(__file__).parents[1] / "archives"
ARCHIVE = ARCHIVES / "stronger" / "ladder.jsonl.gz"


def test_it_verifies_and_its_reports_and_page_tell_the_truth(relic):
    checkpoint = ARCHIVE.with_name("checkpoint.txt")
    studies = relic("verify", ARCHIVE, "--checkpoint", checkpoint, "--json").json["studies"]
    assert [study["name"] for study in studies] == ["new-primitive", "new-state", "no-commands"]
    page = (ARCHIVES / "README.md").read_text(encoding="utf-8")
    report = ARCHIVE.with_name("report.html").read_text(encoding="utf-8")
    for study in studies:
        assert study["result_digest"] in report and not study["rehearsal"]
        assert f"| {study['outcome']} | `{study['result_digest'][:12]}` |" in page


def test_its_report_explains_the_rules_and_marks_the_studies_as_ours(relic):
    relic("report", "--ledger", ARCHIVE, "--out", "page.md")
    page = Path("page.md").read_text(encoding="utf-8").replace("\\", "")
    assert page.count("This study is ours") == 3 and "509 steps in all" in page
    assert "V1[take](a) and V2[go](b); a: 7 types; b: microwave" in page
    assert "| go to coffeetable 1 | 18 | go to shelf 3 | examine shelf 3 |" in page


@pytest.mark.slow
def test_it_trains_again_and_replays_to_the_same_bytes(relic, official_games):
    train = Path(os.environ.get("RELIC_TRAIN_GAMES", official_games.with_name("train.zip")))
    if not train.exists():
        pytest.skip("no official train split here; set RELIC_TRAIN_GAMES to a zip that holds it")
    for path in {train, official_games}:
        with zipfile.ZipFile(path) as games:
            games.extractall("games")
    relic("replay", ARCHIVE, "--out", "derived.jsonl", "--data", "games")
    assert Path("derived.jsonl").read_bytes() == gzip.decompress(ARCHIVE.read_bytes())
