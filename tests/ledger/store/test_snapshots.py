"""Commands go on from what this machine has audited, and never show what it has not."""

import os
import pickle
import shutil

import pytest
import small_study
from forging import edit, first, loosen, resign
from released import as_format_1

from ledger.errors import Fault
from ledger.format import evidence
from ledger.rules import history
from ledger.store import database, snapshots
from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.views.verdict import verdict


@pytest.fixture
def judged(monkeypatch):
    """The numbers of the events that are judged from now on."""
    seqs, check = [], history.check
    monkeypatch.setattr(history, "check", lambda s, e, c: (seqs.append(e.seq), check(s, e, c)))
    return seqs


@pytest.fixture
def two(finished):
    with finished.burst():
        small_study.register(finished, "second")
        small_study.freeze(finished, "second")
        small_study.decide(finished, "admission", "second", new=1, old=1)
    return finished


def verdicts(reader):
    reader.require_sound()
    return [verdict(study) for study in reader.state.studies.values()]


def test_a_command_judges_only_new_events_and_shows_what_an_audit_does(two, path, judged):
    operations.note(two, "small", "one more")
    judged.clear()
    quick = verdicts(Reader(path))
    assert judged == [two.state.size]
    assert quick == verdicts(Reader(path, thorough=True))
    assert len(judged) == 1 + two.state.size


def test_a_verdict_reads_no_other_studys_evidence(two, path, monkeypatch):
    fetched, fetch = [], Database.fetch
    monkeypatch.setattr(Database, "fetch", lambda d, n: (fetched.extend(n), fetch(d, n))[1])
    monkeypatch.setattr(Database, "keep", lambda *_: pytest.fail("evidence was read in bulk"))
    reader = Reader(path)
    assert not fetched
    verdict(reader.state.study("second"))
    assert sorted(fetched) == [1, *range(two.chain.batches - 2, two.chain.batches + 1)]


def test_going_through_the_studies_reads_ahead(two, path, monkeypatch):
    monkeypatch.setattr(database, "_AHEAD_AFTER_PAGES", 1)
    pages, fetch = [], Database._fetch_page
    monkeypatch.setattr(Database, "_fetch_page", lambda d, n: (pages.append(n), fetch(d, n))[1])
    found = verdicts(Reader(path))
    assert len(pages) <= 3 < two.chain.batches
    assert found == verdicts(two)


@pytest.mark.parametrize("loss", ["deleted", "cut", "flipped", "other code"])
def test_a_snapshot_is_safe_to_lose(two, path, home, judged, monkeypatch, loss):
    [saved] = home.glob("snapshots/*/state")
    data = saved.read_bytes()
    if loss == "deleted":
        shutil.rmtree(home / "snapshots")
    elif loss == "other code":
        monkeypatch.setattr(snapshots, "_rules_digest", lambda: bytes(32))
    else:
        saved.write_bytes(data[:-9] if loss == "cut" else data.replace(b"abstained", b"admitted!"))
    assert verdicts(Reader(path)) == verdicts(two)
    assert len(judged) == two.state.size
    Reader(path)
    assert len(judged) == two.state.size


def test_large_parts_outlive_their_files_and_are_never_read_damaged(path, home, monkeypatch):
    monkeypatch.setattr(snapshots, "_COMPRESSED_BYTES", 0)
    small_study.register(Writer.create_if_missing(path))
    early, late = Reader(path), Reader(path)
    assert early.state.study("small").seals
    for part in home.glob("snapshots/*/*.part-*"):
        with part.open("r+b") as file:
            file.write(b"?")
    assert verdicts(late) == verdicts(Reader(path, thorough=True))
    kept = Reader(path)
    shutil.rmtree(home / "snapshots")
    assert verdicts(kept) == verdicts(early)


def test_a_command_mends_damaged_parts_with_one_audit(two, path, home, judged, monkeypatch):
    monkeypatch.setattr(snapshots, "_COMPRESSED_BYTES", 0)
    shutil.rmtree(home / "snapshots")
    size = Reader(path).state.size
    operations.note(Writer(path), "second", "Beyond the snapshot.")
    for part in home.glob("snapshots/*/*.part-*"):
        part.write_bytes(bytes(part.stat().st_size))
    judged.clear()
    writer = Writer(path)
    operations.note(writer, "small", "This loads a damaged part.")
    assert len(writer.state.exposure) > 0
    assert judged.count(size) == 1
    judged.clear()
    later = Reader(path)
    found = verdicts(writer), verdicts(later), dict(later.state.exposure)
    assert size not in judged
    audited = Reader(path, thorough=True)
    assert found == (verdicts(audited), verdicts(audited), dict(audited.state.exposure))


def test_a_snapshot_cannot_run_code(two, path, home, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    [saved], data = home.glob("snapshots/*/state"), pickle.dumps(Call())
    saved.write_bytes(snapshots._header(data) + data)
    assert verdicts(Reader(path)) == verdicts(two)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE evidence SET line = replace(line, 'false', 'true') WHERE number = 4",
        "UPDATE events SET line = replace(line, 'tient', 'casse')",
        "DELETE FROM evidence WHERE number = 2",
    ],
)
def test_an_edit_to_one_study_stops_commands_on_another(two, path, relic, change):
    before = path.stat()
    edit(path, change)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for command in (["status", "second"], ["note", "second", "x"]):
        assert "Not intact" in relic(*command, status=1).err
    with pytest.raises(Fault):
        operations.note(two, "second", "x")


def test_evidence_is_checked_as_it_is_read_even_if_the_files_times_hide_an_edit(
    two, path, monkeypatch
):
    edit(path, "UPDATE evidence SET line = replace(line, 'false', 'true')")
    monkeypatch.setattr(snapshots.Snapshots, "stamped", lambda *_: True)
    with pytest.raises(Fault, match="evidence is missing or altered"):
        verdicts(Reader(path))


def test_a_file_that_was_only_copied_is_hashed_and_not_judged_again(two, path, judged):
    shutil.move(shutil.copy(path, path.with_name("copy")), path)
    assert verdicts(Reader(path)) == verdicts(two)
    assert not judged


def test_a_forged_ledger_in_a_checked_ones_place_is_audited(two, path, home, relic):
    events = loosen(list(two.lines()))
    first(events, "gate", study="second").body["passed"] = True
    forged = resign(events, Home())
    path.unlink()
    Database(path).create(forged)
    shutil.rmtree(home / "pins")
    assert "Not lawful" in relic("status", "second", status=1).err


def test_a_catalogue_is_stored_once(two, path, tmp_path, relic):
    [catalogue] = evidence.pack(small_study.catalogue())
    lines = list(two.lines())
    assert lines.count(catalogue) == list(Database(path).lines()).count(catalogue) == 1
    relic("export", "a.jsonl")
    relic("replay", "a.jsonl", "--out", "b.jsonl")
    assert (tmp_path / "b.jsonl").read_bytes().splitlines() == lines
    at = next(n for n, line in enumerate(lines) if b'"name":"second"' in line)
    again = history.History()
    again.read([*lines[: at + 1], catalogue, *lines[at + 1 :]])
    assert "no event cites" in again.broken.reason


def test_format_1_repeats_a_catalogue_and_format_2_goes_on_from_its_copy(path):
    writer = Writer.create_if_missing(path)
    for name in ("one", "two"):
        small_study.register(writer, name, seed=1)
        operations.abandon(writer, name, "no time", {})
    [catalogue] = evidence.pack(small_study.catalogue())
    assert as_format_1(writer).count(catalogue) == 2
    old = Writer(path.with_name("old.duckdb"))
    small_study.register(old, "three")
    assert list(old.lines()).count(catalogue) == 2
    assert verdicts(Reader(old.path, thorough=True)) == verdicts(old)


def test_tables_that_were_dropped_for_memory_come_back_the_same(two, path, monkeypatch):
    monkeypatch.setattr("ledger.rules.studies._LOADED_CELLS", 0)
    reader = Reader(path, thorough=True)
    assert "sheets" not in vars(reader.state.study("small"))
    assert verdicts(reader) == verdicts(two)


def test_merging_row_groups_keeps_every_line_and_the_guards(registered, path, monkeypatch):
    monkeypatch.setattr(database, "MERGED_BY_DUCKDB_BYTES", 0)
    monkeypatch.setattr(database, "_MERGED_ROWS", (8, 4))
    rewritten, rewrite = [], database.schema.rewrite
    monkeypatch.setattr(
        database.schema, "rewrite", lambda *a: (rewrite(*a), rewritten.append(a[1]))
    )
    small_study.freeze(registered)
    small_study.decide(registered, "admission", new=4, old=1)
    assert set(rewritten) == {"events", "evidence"}
    assert verdicts(Reader(path, thorough=True)) == verdicts(registered)
    with database.duckdb.connect(path) as connection:
        assert connection.execute("SELECT count(*) FROM duckdb_triggers()").fetchall() == [(4,)]


def test_lone_writes_and_bursts_leave_few_row_groups(registered, path, monkeypatch):
    monkeypatch.setattr(database, "MERGED_BY_DUCKDB_BYTES", 0)
    monkeypatch.setattr(database, "_MERGED_ROWS", (64, 4))
    while registered.state.size < 64:
        operations.note(registered, "small", "alone")
        with registered.burst():
            for _ in range(9):
                operations.note(registered, "small", "in a burst")
    with database.duckdb.connect(path) as connection:
        groups = "SELECT count(DISTINCT row_group_id) FROM pragma_storage_info('events')"
        assert connection.execute(groups).fetchall()[0][0] <= 3
    assert Reader(path, thorough=True).fault is None


def test_a_macro_is_found_in_a_file_that_was_audited_before(finished, path):
    waiting = Reader(path)
    edit(path, "CREATE MACRO sha256(x) AS 'same'")
    waiting.refresh()
    for reader in (waiting, Reader(path)):
        assert "the macro sha256" in str(reader.fault)


def test_merging_does_not_read_the_whole_table(registered, monkeypatch):
    def explain(connection, table, where):
        query = f"EXPLAIN (FORMAT json) FROM ledger.main.{table} WHERE {where}"
        plans.append(connection.execute(query).fetchall()[0][1])

    plans = []
    monkeypatch.setattr(database, "MERGED_BY_DUCKDB_BYTES", 0)
    monkeypatch.setattr(database, "_MERGED_ROWS", (4,))
    monkeypatch.setattr(database.schema, "rewrite", explain)
    for _ in range(9):
        operations.note(registered, "small", "Again.")
    assert plans and not any('"FILTER"' in plan for plan in plans)
