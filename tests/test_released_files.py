"""What a release has written must verify and replay for good. Never remake these files."""

import gzip
import shutil
from pathlib import Path

import pytest

ARCHIVES = Path(__file__).parents[1] / "archives"


@pytest.mark.parametrize("name", ["demo", "official"])
def test_an_archive_verifies_and_its_report_and_page_tell_the_truth(name, relic):
    folder = ARCHIVES / name
    found = relic(
        "verify", folder / "ladder.jsonl.gz", "--checkpoint", folder / "checkpoint.txt", "--json"
    ).json
    assert [study["name"] for study in found["studies"]] == ["b5", "b5.1", "b5.2"]
    page = (ARCHIVES / "README.md").read_text(encoding="utf-8")
    report = (folder / "report.html").read_text(encoding="utf-8")
    for study in found["studies"]:
        assert study["result_digest"] in report
        assert f"| {study['outcome']} | `{study['result_digest'][:12]}` |" in page
        assert study["rehearsal"] is (name == "demo")


@pytest.mark.parametrize("name", ["demo", "official"])
def test_an_archive_replays_to_the_same_bytes(name, relic, request):
    data = ("--data", request.getfixturevalue("official_games")) if name == "official" else ()
    archive = ARCHIVES / name / "ladder.jsonl.gz"
    relic("replay", archive, "--out", "derived.jsonl", *data)
    assert Path("derived.jsonl").read_bytes() == gzip.decompress(archive.read_bytes())


def test_the_demo_still_ends_as_its_archive_does(relic, demo_ledger):
    archived, today = (
        [study["result_digest"] for study in relic("verify", file, "--json").json["studies"]]
        for file in (ARCHIVES / "demo" / "ladder.jsonl.gz", demo_ledger)
    )
    # B5 has the DQN among its arms, whose weights have a newer revision.
    assert archived[1:] == today[1:]


def test_a_database_of_format_1_opens_whole_verifies_and_replays(relic):
    folder = ARCHIVES / "format-1"
    shutil.copy(folder / "ledger.duckdb", "relic.duckdb")
    found = relic("verify", "--checkpoint", folder / "checkpoint.txt", "--json").json
    assert [(study["name"], study["decision"]) for study in found["studies"]] == [
        ("sums", "admitted"),
        ("agent", "abstained"),
        ("lost", "abandoned"),
    ]
    relic("replay", "--out", "derived.jsonl")
    relic("export", "exported.jsonl")
    assert Path("derived.jsonl").read_bytes() == Path("exported.jsonl").read_bytes()
    assert Path("relic.duckdb").read_bytes() == (folder / "ledger.duckdb").read_bytes()
