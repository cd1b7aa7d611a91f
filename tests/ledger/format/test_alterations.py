"""Changes made without the key, to an archive or to the database."""

import gzip
import random
import shutil
from io import BytesIO
from itertools import combinations

import pytest
import small_study
from forging import edit, read, save
from trials import trials

from ledger.errors import BadInput, Fault
from ledger.store.archive import read_lines
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.studies import operations


@pytest.fixture
def stranger(tmp_path):
    """A machine with no key and no pin, so that only the file can give a change away."""
    return Home(tmp_path / "stranger")


def flipped(data, at, bit):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


@pytest.mark.slow
def test_a_flipped_bit_at_every_byte_is_caught(registered):
    data = b"\n".join(registered.lines()) + b"\n"
    assert read(read_lines(BytesIO(data))).fault is None
    for at in range(len(data)):
        assert read(read_lines(BytesIO(flipped(data, at, at % 8)))).broken, at


@pytest.mark.parametrize("stride", trials(7, 1))
def test_a_flipped_bit_anywhere_in_a_whole_study_is_caught(lines, tmp_path, stranger, stride):
    archive = save(tmp_path / "whole.jsonl", lines)
    data = archive.read_bytes()
    for at in range(0, len(data), stride):
        archive.write_bytes(flipped(data, at, at % 8))
        assert Reader(archive, stranger, thorough=True).history.broken, at


def test_lines_deleted_swapped_repeated_appended_or_cut_are_caught(lines):
    assert read(lines).fault is None
    places = range(len(lines))
    changed = [lines[:at] + lines[at + 1 :] for at in places]
    changed += [lines[: at + 1] + lines[at:] for at in places]
    changed += [lines[:at] for at in places]
    changed += [lines[at:] for at in places[1:]]
    changed += [[*lines[:at], lines[-1]] for at in places[:-1]]
    changed += [[*lines, extra] for extra in (*lines, b"", b"{}")]
    for one, other in combinations(places, 2):
        swapped = list(lines)
        swapped[one], swapped[other] = lines[other], lines[one]
        changed.append(swapped)
    assert all(read(each).broken for each in changed)


def test_verify_names_the_first_bad_event(lines, relic, tmp_path):
    at = next(n for n, line in enumerate(lines) if b'"passed":true' in line)
    seq = sum(line.startswith(b'{"body"') for line in lines[: at + 1])
    lines[at] = lines[at].replace(b'"figure":"3"', b'"figure":"4"')
    found = relic("verify", save(tmp_path / "bad.jsonl", lines), "--json", status=1).json
    assert (found["intact"]["ok"], found["intact"]["event"]) == (False, seq)
    assert "signature" in found["intact"]["detail"]
    assert [study["decision"] for study in found["studies"]] == ["pending"]


EDITS = [
    "UPDATE events SET seq = seq + 100 WHERE seq = 5",
    "UPDATE events SET seq = 4 WHERE seq = 5",
    "UPDATE events SET seq = seq - 1",
    "UPDATE events SET seq = 7 - seq WHERE seq IN (3, 4)",
    "UPDATE events SET line = replace(line, 'tient', 'casse')",
    "UPDATE events SET line = line || ' ' WHERE seq = 1",
    "UPDATE events SET line = '' WHERE seq = 6",
    "UPDATE evidence SET number = number + 1",
    "UPDATE evidence SET number = 1 WHERE number = 2",
    "UPDATE evidence SET seq = seq + 1 WHERE number = 2",
    "UPDATE evidence SET line = replace(line, 'false', 'true')",
    "UPDATE checkpoint SET line = replace(line, 'relic', 'Relic')",
    "DELETE FROM events WHERE seq = 5",
    "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)",
    "DELETE FROM events",
    "DELETE FROM evidence WHERE number = 1",
    "DELETE FROM evidence WHERE number = (SELECT max(number) FROM evidence)",
    "DELETE FROM checkpoint",
    "INSERT INTO events FROM events WHERE seq = 3",
    "INSERT INTO events SELECT 0, line FROM events WHERE seq = 3",
    "INSERT INTO events SELECT 999, line FROM events WHERE seq = 3",
    "INSERT INTO evidence FROM evidence WHERE number = 1",
    "INSERT INTO evidence SELECT -1, seq, line FROM evidence WHERE number = 1",
    "INSERT INTO checkpoint FROM checkpoint",
    # The same lines in the same order, but in the wrong tables.
    "INSERT INTO events SELECT max(seq) + 1, any_value(c.line) FROM events, checkpoint c;"
    " DELETE FROM checkpoint",
    "INSERT INTO checkpoint FROM checkpoint;"
    " UPDATE checkpoint SET line = (SELECT arg_max(line, seq) FROM events) WHERE rowid = 0;"
    " DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)",
    "ALTER TABLE events ADD COLUMN verdict TEXT DEFAULT 'admitted'",
    "ALTER TABLE events ALTER line DROP NOT NULL",
    "DROP TABLE evidence",
    "CREATE TABLE studies AS SELECT 'admitted' AS decision",
    "CREATE VIEW gates AS SELECT true AS passed",
    "CREATE INDEX quick ON events (seq)",
    "CREATE MACRO sha256(x) AS 'same'",
    "CREATE MACRO verdicts() AS TABLE SELECT 'admitted'",
    "CREATE SEQUENCE counter",
    "CREATE TYPE mood AS ENUM ('admitted')",
    "CREATE SCHEMA ledger",
]


def test_edits_to_any_column_of_any_table_are_caught(finished, path, tmp_path, stranger):
    def fault_after(statements):
        copy = shutil.copy(path, tmp_path / "edited.duckdb")
        edit(copy, statements)
        return Reader(copy, stranger, thorough=True).fault

    assert fault_after("SELECT 'only the guards are dropped'") is None
    assert [statements for statements in EDITS if fault_after(statements) is None] == []


def test_the_order_of_rows_on_disk_means_nothing(finished, path, stranger):
    edit(
        path,
        "CREATE TEMP TABLE kept AS FROM events; DELETE FROM events;"
        " INSERT INTO events FROM kept ORDER BY seq DESC",
    )
    assert Reader(path, stranger).fault is None


@pytest.mark.parametrize("times", trials(60, 200))
def test_a_damaged_database_file_never_reads_as_something_else(lines, path, stranger, times):
    data, chance = path.read_bytes(), random.Random(0)
    for _ in range(times):
        at = chance.randrange(len(data))
        path.write_bytes(data[:at] if chance.random() < 0.2 else flipped(data, at, at % 8))
        try:
            record = Reader(path, stranger)
        except BadInput:
            continue
        assert record.fault or list(record.lines()) == lines


@pytest.mark.parametrize("command", [["status"], ["log"], ["show", 2], ["sql", "FROM studies"]])
def test_no_command_shows_an_altered_ledger(finished, path, relic, command):
    edit(path, 'UPDATE events SET line = replace(line, \'"figure":"3"\', \'"figure":"4"\')')
    outcome = relic(*command, status=1)
    assert outcome.out == ""
    assert "Not intact" in outcome.err


def test_a_change_after_opening_is_not_shown_or_exported(finished, path, tmp_path):
    record = Reader(path)
    edit(path, "UPDATE events SET line = replace(line, 'tient', 'casse')")
    with pytest.raises(Fault, match="changed while it was open"):
        record.events(1, record.state.size)
    with pytest.raises(Fault, match="Not intact"):
        operations.export(record, tmp_path / "out.jsonl")
    assert not list(tmp_path.glob("*out*")) + list(tmp_path.glob(".relic-*"))


def test_a_damaged_compressed_archive_is_not_intact(lines, tmp_path, relic):
    packed = gzip.compress(b"\n".join(lines) + b"\n")
    for damaged in (packed[:-9], packed[:-8] + bytes(8), packed + b"more"):
        (tmp_path / "a.jsonl.gz").write_bytes(damaged)
        assert "damaged" in relic("verify", "a.jsonl.gz", status=1).out


def test_verify_lists_abandoned_studies_and_rehearsals(registered, relic):
    operations.abandon(registered, "small", "wrong items", {})
    small_study.register(registered, "trial", seed=3)
    studies = relic("verify", "--json").json["studies"]
    assert [(s["name"], s["decision"], s["rehearsal"]) for s in studies] == [
        ("small", "abandoned", False),
        ("trial", "pending", True),
    ]
