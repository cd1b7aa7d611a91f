"""Transactions, turns at the file, and what DuckDB would do without the defences."""

import os
import shutil
import subprocess
import sys
import threading

import duckdb
import pytest
import small_study
from forging import edit

from ledger.errors import BadInput, LedgerError, Refused
from ledger.format import bodies
from ledger.format.events import Draft
from ledger.store import database
from ledger.store.attachment import Attachment, Sandbox
from ledger.store.database import Database
from ledger.store.locks import write_lock
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations


def note(text="x", study="small"):
    return Draft(bodies.Note(text, study=study))


def python(code, *arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([sys.executable, "-c", code, *arguments], text=True, **pipes, **options)


def test_a_refused_append_reads_nothing_again(registered, path, monkeypatch):
    refused = [
        note(study="unknown"),
        note(""),
        Draft(bodies.Requested("admission", study="small")),
        Draft(bodies.Fact("f", True, {"p": 0.5}, study="small")),
        Draft(bodies.KeyJoined()).carrying(joins=registered.state.study("small").evaluator),
    ]
    with monkeypatch.context() as patch:
        patch.delattr(Database, "lines")
        for draft in refused:
            with pytest.raises((BadInput, Refused)):
                registered.append([draft])
        registered.append([note()])
    assert registered.chain.keys == Reader(path).chain.keys
    assert list(registered.lines()) == list(Reader(path, thorough=True).lines())


def test_a_step_is_whole_or_absent(registered, path):
    with pytest.raises(BadInput):
        registered.append([note("first"), note(study="unknown")])
    assert registered.state.size == Reader(path).state.size == 4
    assert registered.state.study("small").notes == []


def test_an_interruption_inside_a_transaction_rolls_it_back(registered, path, monkeypatch):
    insert = database._insert

    def interrupted(*arguments):
        insert(*arguments)
        raise RuntimeError("Query interrupted")

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(database, "_insert", interrupted)
        registered.append([note("too many for one statement")] * database._FEW_LINES)
    registered.append([note("three"), note("four")])
    assert [event.body.text for event in Reader(path).events(5, 9)] == ["three", "four"]


def test_a_commit_that_the_files_times_hide_is_still_followed(registered, path, monkeypatch):
    monkeypatch.setattr(Attachment, "fingerprint", lambda self: "never changes")
    one, other = Writer(path), Writer(path)
    monkeypatch.setattr(Writer, "_compare_with_pin", lambda self: None)
    monkeypatch.setattr(Writer, "events_behind", 0)
    one.append([note("one")])
    other.append([note("other")])
    assert [event.body.text for event in Reader(path).events(5, 9)] == ["one", "other"]


def test_guards_stop_accidents(registered, path):
    with duckdb.connect(str(path)) as connection:
        for statement in ("DELETE FROM events", "UPDATE evidence SET seq = 0"):
            with pytest.raises(duckdb.Error, match="append-only"):
                connection.execute(statement)


def test_the_wait_for_a_writer_is_bounded_and_names_it(registered, path, relic, monkeypatch):
    monkeypatch.setenv("RELIC_WAIT", "0.05")
    with write_lock(path):
        assert f"in use by process {os.getpid()}" in relic("note", "small", "x", status=2).err


def test_the_wait_for_another_program_is_bounded_and_names_it(registered, path, relic, monkeypatch):
    monkeypatch.setenv("RELIC_WAIT", "0.05")
    code = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    with python(code, path) as holder:
        holder.stdout.readline()
        said = relic("verify", status=2).err
        holder.communicate("\n")
    assert f"PID {holder.pid}" in said


def test_copying_the_file_during_a_burst_lets_no_other_writer_in(registered, path, tmp_path):
    """The copy drops DuckDB's own lock, and the second writer's commit would vanish."""
    code = "from tui.cli import main; main()"
    with registered.lock, registered.burst():
        registered.append([note("ours")])
        shutil.copy(path, tmp_path / "copy")
        environment = {**os.environ, "RELIC_WAIT": "0.05"}
        with python(code, "note", "small", "theirs", "--ledger", path, env=environment) as other:
            assert "in use by" in other.communicate()[0]
    assert Reader(path, thorough=True).state.size == 5


def test_a_reader_in_the_same_process_waits_for_the_burst_to_let_go(registered, path):
    with registered.burst():
        registered.append([note()])
        assert Reader(path).state.size == 5


@pytest.mark.slow
def test_a_writer_that_never_stops_still_gives_others_their_turn(registered, path):
    code = "from tui.cli import main; main()"
    for style in (registered.burst, threading.Lock):
        with python(code, "note", "small", "theirs", "--ledger", path) as other, style():
            while other.poll() is None:
                registered.append([note()])
            assert other.returncode == 0, other.stdout.read()
    assert Reader(path).fault is None


def test_threads_with_their_own_writers_lose_nothing(registered, path):
    def write():
        writer = Writer(path)
        for _ in range(4):
            writer.append([note()])

    threads = [threading.Thread(target=write) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert Reader(path, thorough=True).state.size == 16


def test_rows_are_read_across_pages(finished, lines, path, monkeypatch):
    for limit, size in (("_PAGE_ROWS", 3), ("_PAGE_BYTES", 700)):
        monkeypatch.setattr(database, limit, size)
        assert list(Database(path).lines()) == lines


def test_a_strangers_file_runs_nothing_and_reads_no_local_file(registered, path, tmp_path, relic):
    (tmp_path / "secret.txt").write_text("hunter2")
    edit(
        path,
        f"""ALTER TABLE events RENAME TO hidden;
        CREATE VIEW events AS SELECT 1 AS seq, error(content) AS line
            FROM read_text('{tmp_path / "secret.txt"}');
        CREATE MACRO "count"(x) AS error('ran'); CREATE MACRO encode(x) AS error('ran');
        CREATE MACRO "||"(a, b) AS error('ran');
        CREATE MACRO duckdb_tables() AS TABLE SELECT error('ran')""",
    )
    for command in (["verify"], ["status"], ["sql", "FROM events"], ["note", "small", "x"]):
        outcome = relic(*command, status=1)
        assert "what no ledger does" in outcome.out + outcome.err
        assert "hunter2" not in outcome.out + outcome.err


def test_text_that_looks_like_sql_is_stored_as_it_is(registered, path):
    texts = ["it's", "''", "\\'", "'); DROP TABLE events; --", "$$ ? $1 /*", "'\xa0\u2003\ufeff'\0"]
    with registered.burst():
        for text in texts:
            operations.note(registered, "small", f"<{text}>")
    reader = Reader(path, thorough=True)
    reader.require_sound()
    notes = reader.events(reader.state.size - len(texts) + 1, reader.state.size)
    assert [note.body.text for note in notes] == [f"<{text}>" for text in texts]


def test_the_sandbox_reaches_no_file_extension_or_setting(path, tmp_path):
    (tmp_path / "secret.txt").write_text("hunter2")
    connection = Sandbox(path).connection
    for statement in (
        f"FROM read_text('{tmp_path / 'secret.txt'}')",
        f"COPY (SELECT 1) TO '{tmp_path / 'out.csv'}'",
        "SET enable_external_access = true",
    ):
        with pytest.raises(duckdb.Error, match=r"disabled|locked"):
            connection.execute(statement)
    automatic = "SELECT current_setting('autoinstall_known_extensions')"
    assert connection.execute(automatic).fetchall() == [(False,)]


def test_other_files_are_refused_and_left_alone(path, relic):
    with duckdb.connect(str(path)) as connection:
        connection.execute("CREATE TABLE prices AS SELECT 1")
    for content in (path.read_bytes(), b"", b"SQLite format 3\0" + bytes(100)):
        path.write_bytes(content)
        assert "ledger" in relic("note", "small", "x", status=2).err
        with pytest.raises(BadInput):
            Writer.create_if_missing(path)
        assert path.read_bytes() == content


def test_a_log_without_its_ledger_is_not_overwritten(path, tmp_path):
    (tmp_path / "relic.duckdb.wal").write_bytes(b"commits")
    with pytest.raises(LedgerError, match="already exists"):
        Writer.create_if_missing(path)


def test_what_a_killed_creation_leaves_is_swept_up(path, tmp_path):
    code = """
import os, sys
from ledger.store import database
from ledger.store.writer import Writer
database._insert = lambda *arguments: os._exit(9)
Writer.create_if_missing(sys.argv[1])"""
    with python(code, path) as killed:
        assert killed.wait() == 9
    assert list(tmp_path.glob(".relic-*")) and not path.exists()
    assert Writer.create_if_missing(path).state.size == 1
    assert not list(tmp_path.glob(".relic-*"))


def test_odd_paths_work(tmp_path):
    folder = tmp_path / "it's a [dir] é*"
    folder.mkdir()
    small_study.register(Writer.create_if_missing(folder / "my ledger.db"))
    (tmp_path / "link.duckdb").symlink_to(folder / "my ledger.db")
    operations.note(Writer(tmp_path / "link.duckdb"), "small", "x")
    assert Reader(folder / "my ledger.db").state.size == 5
    with pytest.raises(BadInput, match="question mark"):
        Writer.create_if_missing(tmp_path / "why?.duckdb")
