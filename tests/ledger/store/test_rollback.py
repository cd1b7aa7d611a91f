"""A ledger against this machine's pin, and the way on after a real loss."""

import shutil
from pathlib import Path

import pytest
import small_study
from forging import edit

from ledger.errors import Fault, Violation
from ledger.format.bodies import Gap
from ledger.format.events import Draft
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def backup(registered, path, tmp_path):
    """A copy of the ledger, made before its study was frozen and opened."""
    copy = shutil.copy(path, tmp_path / "backup.duckdb")
    with registered.burst():
        small_study.freeze(registered)
        small_study.open_partition(registered, "small", "admission", {})
    return copy


def goes_on_after_the_gap(relic, lost_from):
    assert "admit-gap" in relic("verify", status=1).out
    assert "admit-gap" in relic("note", "small", "more", status=1).err
    gap = relic("admit-gap", "--why", "The disk failed.", "--json").json
    assert [study["decision"] for study in gap["studies"]] == ["abandoned"]
    relic("note", "small", "more")
    relic("export", "later.jsonl")
    for name in ("relic.duckdb", "later.jsonl"):
        [remark] = relic("verify", name, "--json").json["remarks"]
        assert f"history of {lost_from}: The disk failed." in remark
    assert "lost nothing" in relic("admit-gap", "--why", "Again.", status=3).err


def test_a_restored_backup_fails_until_the_gap_is_admitted(backup, path, relic):
    shutil.copy(backup, path)
    assert "rolled back" in relic("status", status=1).err
    relic("admit-gap", "--why", " ", status=2)
    goes_on_after_the_gap(relic, 7)
    small_study.register(Writer(path), "next")
    assert "admits lost events" in relic("status", "next").out


@pytest.mark.parametrize(
    "cut",
    [
        "DELETE FROM events WHERE seq > 5",
        "DELETE FROM events WHERE seq > 3; DELETE FROM evidence WHERE seq > 3",
        "DELETE FROM events WHERE seq > 6; DELETE FROM checkpoint",
    ],
)
def test_a_cut_tail_can_be_admitted_though_its_checkpoint_is_wrong(backup, path, relic, cut):
    edit(path, cut)
    goes_on_after_the_gap(relic, 7)


def test_a_gap_does_not_forgive_an_altered_event(backup, path, relic):
    edit(path, """UPDATE events SET line = replace(line, '"version":"a"', '"version":"z"')""")
    before = path.read_bytes()
    assert "not altered ones" in relic("admit-gap", "--why", "Oops.", status=1).err
    assert path.read_bytes() == before


def test_a_cut_tail_cannot_be_admitted_without_a_pin_that_shows_it(backup, path, home, relic):
    edit(path, "DELETE FROM events WHERE seq > 5")
    shutil.rmtree(home / "pins")
    relic("admit-gap", "--why", "Trust me.", status=1)


def test_an_older_copy_elsewhere_verifies_but_takes_no_writes(backup, path, relic):
    assert "older copy" in relic("verify", backup).out
    assert "older copy" in relic("note", "small", "x", "--ledger", backup, status=3).err
    assert "Nothing is lost" in relic("admit-gap", "--why", "x", "--ledger", backup, status=3).err
    path.unlink()
    relic("admit-gap", "--why", "Deleted by mistake.", "--ledger", backup)
    relic("note", "small", "x", "--ledger", backup)


def test_a_fork_fails_wherever_it_lies(backup, path, home, tmp_path, relic):
    shutil.copytree(home / "keys", tmp_path / "laptop" / "keys")
    operations.note(Writer(backup, Home(tmp_path / "laptop")), "small", "written elsewhere")
    found = relic("verify", backup, "--json", status=1).json["intact"]
    assert found["event"] == 5
    assert "forks" in found["detail"]
    shutil.copy(backup, path)
    goes_on_after_the_gap(relic, 7)


def test_an_open_writer_notices_a_rollback(backup, registered, path):
    shutil.copy(backup, path)
    for _ in range(2):
        with pytest.raises(Fault):
            operations.note(registered, "small", "x")
    assert "rolled back" in registered.fault.reason


def test_verify_export_and_import_change_nothing(backup, registered, home, tmp_path, relic):
    relic("export", "old.jsonl", "--ledger", backup)
    before = snapshot(tmp_path)
    for name in ("relic.duckdb", backup, "old.jsonl"):
        relic("verify", name)
    assert snapshot(tmp_path) == before
    pins = snapshot(home)
    relic("import", "old.jsonl", "--ledger", "old.duckdb")
    assert snapshot(home) == pins


def test_verify_needs_no_home_and_makes_none(finished, tmp_path, relic, monkeypatch):
    monkeypatch.setenv("RELIC_HOME", str(tmp_path / "nobody"))
    found = relic("verify", "--json").json
    answers = [found[question]["ok"] for question in ("intact", "lawful", "reproduced")]
    assert answers == [True, True, None]
    assert not (tmp_path / "nobody").exists()


def test_a_ledger_ahead_of_its_pin_is_fine(backup, path, home, relic):
    [hashes] = home.glob("pins/*.hashes")
    hashes.write_bytes(hashes.read_bytes()[: 32 * 4 + 7])
    relic("note", "small", "x")
    assert Reader(path).pin.size == 8


@pytest.fixture
def with_log(registered, path, tmp_path):
    """The two files as a kill would leave them, with twenty commits in the write-ahead log."""
    wal = tmp_path / "relic.duckdb.wal"
    with registered.lock, registered.burst():
        for number in range(20):
            operations.note(registered, "small", f"note {number}")
        data, log = path.read_bytes(), wal.read_bytes()
    path.write_bytes(data)
    wal.write_bytes(log)
    return wal


def test_commits_in_the_log_count(with_log, tmp_path, relic):
    before = snapshot(tmp_path)
    assert relic("verify", "--json").json["events"] == 24
    assert snapshot(tmp_path) == before


def test_a_ledger_without_its_log_is_a_rollback(with_log, relic):
    with_log.unlink()
    goes_on_after_the_gap(relic, 24)


def test_a_log_that_ends_early_is_noticed_and_never_deleted_unseen(with_log, tmp_path, relic):
    """DuckDB drops the rest without a word, and deletes it when the file is opened to write."""
    log = with_log.read_bytes()
    damaged = log[: log.index(b"note 10")]
    with_log.write_bytes(damaged)
    assert "rolled back" in relic("note", "small", "x", status=1).err
    assert with_log.read_bytes() == damaged
    goes_on_after_the_gap(relic, 24)
    assert (tmp_path / "relic.duckdb.wal.before-gap").read_bytes() == damaged


def test_a_flipped_bit_in_the_log_never_shortens_the_ledger_unnoticed(with_log, path, relic):
    log = with_log.read_bytes()
    for at in range(len(log) // 2, len(log), len(log) // 24):
        with_log.write_bytes(log[:at] + bytes([log[at] ^ 64]) + log[at + 1 :])
        assert "admit-gap" in Reader(path).fault.reason


def test_a_gap_never_passes_for_withdrawn_unseen(registered, path, relic):
    small_study.freeze(registered)
    saved = path.read_bytes()
    small_study.decide(registered, "admission", new=0, old=4)
    path.write_bytes(saved)
    relic("admit-gap", "--why", "lost")
    [study] = relic("verify", "--json").json["studies"]
    assert study["outcome"] == "abandoned in a gap"
    assert "may have opened items" in " ".join(study["context"])


def test_a_gap_never_replaces_a_decision(registered, path, relic):
    small_study.freeze(registered)
    small_study.decide(registered, "admission", new=4, old=0)
    small_study.open_partition(registered, "small", "confirmation", {})
    small_study.record(registered, "confirmation", new=0)
    with pytest.raises(Violation, match="Rule 8"):
        registered.append([Draft(Gap("lost")).carrying(lost=registered.chain.head)])
    saved = path.read_bytes()
    operations.note(registered, "small", "soon lost")
    path.write_bytes(saved)
    relic("admit-gap", "--why", "lost")
    assert relic("verify", "--json").json["studies"][0]["outcome"] == "admitted, not confirmed"


def test_an_export_replaces_only_an_archive_that_it_extends(backup, relic):
    relic("export", "a.jsonl.gz", "--ledger", backup)
    relic("export", "a.jsonl.gz")
    newest = Path("a.jsonl.gz").read_bytes()
    small_study.register(Writer.create_if_missing("other.duckdb"))
    for other in (backup, "other.duckdb"):
        for command in (["export"], ["replay", "--out"]):
            assert "holds events" in relic(*command, "a.jsonl.gz", "--ledger", other, status=2).err
    assert Path("a.jsonl.gz").read_bytes() == newest
