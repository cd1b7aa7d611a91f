"""What a release has written must verify and replay for good. Never remake these files."""

import gzip
import shutil
from pathlib import Path

import pytest

from ledger.format.bodies import KINDS
from ledger.format.versions import _FORMAT_1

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


DATABASES = {
    "format-1": {"sums": "admitted", "agent": "abstained", "lost": "abandoned"},
    "format-2": {
        "pending": "admitted",
        "grouped": "retracted (was abstained)",
        "grouped-corrected": "admitted",
        "agent": "abstained",
    },
}


def test_a_database_holds_every_kind_of_event_that_format_2_added(relic):
    shutil.copy(ARCHIVES / "format-2" / "ledger.duckdb", "relic.duckdb")
    kinds = {row["kind"] for row in relic("sql", "SELECT kind FROM events", "--json").json}
    assert set(KINDS) - _FORMAT_1.keys() <= kinds


@pytest.mark.parametrize("name", DATABASES)
def test_a_database_opens_whole_verifies_and_replays(name, relic):
    folder = ARCHIVES / name
    shutil.copy(folder / "ledger.duckdb", "relic.duckdb")
    found = relic("verify", "--checkpoint", folder / "checkpoint.txt", "--json").json
    outcomes = {study["name"]: study["outcome"] for study in found["studies"]}
    assert list(outcomes) == list(DATABASES[name])
    assert all(outcomes[study].startswith(word) for study, word in DATABASES[name].items())
    relic("replay", "--out", "derived.jsonl")
    relic("export", "exported.jsonl")
    assert Path("derived.jsonl").read_bytes() == Path("exported.jsonl").read_bytes()
    assert Path("relic.duckdb").read_bytes() == (folder / "ledger.duckdb").read_bytes()


def test_another_ledgers_checkpoint_ends_in_a_failure(relic):
    archive, other = ARCHIVES / "official" / "ladder.jsonl.gz", ARCHIVES / "demo" / "checkpoint.txt"
    said = relic("verify", archive, "--checkpoint", other, status=1).out
    assert said.splitlines()[-1].startswith("Failed: ")
