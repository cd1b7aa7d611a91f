"""Forks, threads and an unusable home: a write is durable and pinned, or it is refused."""

import errno
import gc
import importlib
import inspect
import multiprocessing
import os
import pickle
import pkgutil
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from ledger import Ledger, errors
from ledger.errors import BadInput, Fault, LedgerError, Refused
from ledger.format.bodies import Note
from ledger.format.events import Draft
from ledger.store import pins
from ledger.store.attachment import Attachment
from ledger.store.locks import Busy
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.studies.freezing import setting_name

EVERY_ITEM = """
name = "loop"
metrics.right = "truth"
arms.only = {}
partitions.admission = { size = "all", exposed = "allowed", arms = ["only"] }
gates = [{ name = "some", kind = "bound", arm = "only", metric = "right", at_least = 1 }]
"""
ITEMS = [{"id": f"i{n}", "question": f"What is {n}?"} for n in range(6)]
ON_WINDOWS = """
import os, sys
import duckdb, filelock, logging, random, subprocess, threading
import concurrent.futures.thread
for name in ("fork", "register_at_fork", "pread", "getuid", "sched_getaffinity", "killpg"):
    delattr(os, name)
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
from tui.cli import run
for words in sys.argv[1:]:
    assert run(words.split()) == 0, words
"""

shared_book = None


def opened(book, name="loop"):
    book.register(EVERY_ITEM, ITEMS, name=name)
    book.freeze(name, only=name.encode())
    return book.open(name)


def record_one(item):
    return shared_book.record("loop", [{"item": item, "right": True}])


def test_children_forked_inside_a_burst_write_durably(path, monkeypatch):
    book = Ledger(path)
    monkeypatch.setitem(globals(), "shared_book", book)
    first, *rest = opened(book)
    with book.burst():
        record_one(first)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            found = pool.map_async(record_one, rest).get(60)
        book.note("loop", "The parent goes on.")
    assert "admitted" in {each.decision for each in found}
    [study] = Ledger(path).verify().studies
    assert (study.partitions[0].arms[0].results, study.notes) == (6, 1)


@pytest.mark.parametrize("method", [None, "spawn"])
def test_a_default_pool_inside_a_burst_writes_durably(path, method):
    book = Ledger(path)
    first, *rest = ([{"item": item, "right": True}] for item in opened(book))
    with book.burst():
        book.record("loop", first)
        with multiprocessing.get_context(method).Pool(2) as pool:
            recording = pool.starmap_async(book.record, [("loop", rows) for rows in rest])
            book.note("loop", "The parent goes on meanwhile.")
            found = recording.get(60)
    assert "admitted" in {each.decision for each in found}
    [study] = Ledger(path).verify().studies
    assert (study.partitions[0].arms[0].results, study.notes) == (6, 1)


def test_a_forked_child_can_free_the_databases_of_its_parent(path):
    books = [Ledger(path)]
    opened(books[0])
    books[0].verify()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            (own := Ledger(path)).note("loop", "Before.")
            books.clear()
            gc.collect()
            own.note("loop", "After.")
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert books[0].status("loop").notes == 2


def test_a_child_forked_in_the_middle_of_a_step_is_refused(registered, path):
    def forking(state):
        if not (child := os.fork()):
            try:
                operations.note(registered, "small", "from the child")
            except Refused:
                os._exit(0)
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        return [Draft(Note("from the parent", study="small"))]

    registered.append(forking)
    assert len(Reader(path, thorough=True).state.study("small").notes) == 1


def test_threads_run_their_own_studies_of_every_item_on_one_ledger(path):
    book = Ledger(path)

    def study(name):
        book.record(name, [{"item": item, "right": True} for item in opened(book, name)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(study, "abcd"))
    found = book.verify()
    assert [each.decision for each in found.studies] == ["admitted"] * 4
    assert sorted(each.partitions[0].most_reuses for each in found.studies) == [0, 1, 2, 3]


def test_a_verdict_from_a_loop_is_that_of_its_own_moment(path):
    book = Ledger(path)
    kept, expected = [], []
    for item in opened(book):
        kept.append(book.record("loop", [{"item": item, "right": True}]))
        expected.append(book.status("loop"))
    assert [each.decision for each in kept] == ["pending"] * 5 + ["admitted"]
    assert kept == expected


def test_every_error_pickles(path):
    for package in ("ledger", "relic_engine.studies", "relic_engine.playing"):
        places = importlib.import_module(package).__path__
        for module in pkgutil.walk_packages(places, f"{package}."):
            importlib.import_module(module.name)
    found = [Busy(path, "me"), Fault("intact", 3, "why"), errors.Violation(1, "no", 2, "Do.")]
    kinds = [LedgerError]
    for kind in kinds:
        kinds += kind.__subclasses__()
        if kind not in map(type, found):
            own = inspect.isfunction(kind.__init__)
            found.append(kind(*["1"] * (kind.__init__.__code__.co_argcount - 1 if own else 1)))
    for error in found:
        again = pickle.loads(pickle.dumps(error))
        assert (type(again), again.args, vars(again)) == (type(error), error.args, vars(error))
    assert "is in use by me" in str(pickle.loads(pickle.dumps(found[0])))


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_no_event_is_written_where_the_pin_has_no_room(registered, path, monkeypatch):
    size = registered.state.size
    with monkeypatch.context() as patch, pytest.raises(BadInput, match="Nothing was written"):
        patch.setattr(pins, "_write", full_disk)
        operations.note(registered, "small", "lost")
    assert Reader(path, thorough=True).state.size == size
    operations.note(registered, "small", "kept")
    assert Reader(path).pin.size == size + 1


def test_a_pin_that_fails_after_the_commit_is_reported(registered, path, monkeypatch):
    write = pins._write
    monkeypatch.setattr(pins, "_write", lambda f, n, d: full_disk() if any(d) else write(f, n, d))
    with pytest.raises(LedgerError, match="Event 5 is on record, but its pin"):
        operations.note(registered, "small", "x")
    assert "pin, which ends at event 4" in Ledger(path).verify().intact.detail


def test_an_unusable_home_refuses_before_anything_is_registered(bench, home, relic):
    bench.registered().abandon("s", "a start")
    size = Reader("relic.duckdb").state.size
    shutil.rmtree(home / "settings")
    (home / "settings").touch()
    for ledger in ("relic.duckdb", "new.duckdb"):
        words = ("s.toml", "--items", "items.csv", "--as", "t", "--yes", "--ledger", ledger)
        said = relic("register", *words, status=2).err
        assert "Nothing was written" in said and str(home / "settings") in said
    assert Reader("relic.duckdb").state.size == size
    assert not (bench.folder / "new.duckdb").exists()


def test_reading_needs_no_usable_home_and_says_that_it_had_no_pin(
    finished, tmp_path, relic, monkeypatch
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RELIC_HOME", str(tmp_path / "file" / "home"))
    for command in (["status"], ["status", "small"], ["verify"]):
        assert "No pin could be read" in relic(*command).out
    relic("report", "small")
    monkeypatch.setenv("RELIC_HOME", str(tmp_path / "nobody"))
    assert "has no pin" in relic("verify").out


@pytest.mark.parametrize("name", ["a\\b.duckdb", "a?b.duckdb"])
def test_a_name_that_duckdb_cannot_use_is_not_called_damage(registered, path, relic, name):
    shutil.copy(path, name)
    assert "rename it" in relic("verify", name, status=2).err


@pytest.mark.parametrize(
    ("said", "ours"),
    [
        ('Cannot open file "x": it is in use.\n\nFile is already open in \npy.exe (PID 7)', Busy),
        ('Cannot open file "x": Permission denied', LedgerError),
    ],
)
def test_a_file_that_cannot_be_opened_is_not_called_damaged(registered, monkeypatch, said, ours):
    class Refusing:
        def execute(self, statement):
            raise duckdb.IOException(f"IO Error: {said}")

    attach = Attachment._wait_to_attach
    monkeypatch.setattr(Attachment, "_wait_to_attach", lambda s, c, m: attach(s, Refusing(), m))
    monkeypatch.setenv("RELIC_WAIT", "0")
    with pytest.raises(LedgerError) as raised:
        Writer(registered.path)
    assert type(raised.value) is ours


def test_reading_and_outside_studies_need_nothing_that_windows_lacks(bench):
    commands = [
        "register s.toml --items items.csv --yes --json",
        "freeze s new=new.bin old=old.bin scorer=score.py",
        *("open s admission", "record s results.csv", "status s", "report s", "verify"),
    ]
    done = subprocess.run([sys.executable, "-c", ON_WINDOWS, *commands], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_a_ledger_can_be_sent_to_another_process(path):
    opened(book := Ledger(path))
    assert pickle.loads(pickle.dumps(book)).status("loop") == book.status("loop")


def test_two_commands_that_register_the_same_study_at_once_both_succeed(path):
    books = Ledger(path), Ledger(path)
    previews = [book.preview(EVERY_ITEM, ITEMS) for book in books]
    assert [book.sign(each) for book, each in zip(books, previews, strict=True)] == ["loop"] * 2
    other = Ledger(path.with_name("other.duckdb"))
    preview = other.preview(EVERY_ITEM, ITEMS)
    other.register(EVERY_ITEM, ITEMS[1:])
    with pytest.raises(Refused, match="already registered"):
        other.sign(preview)


@pytest.mark.parametrize("damaged", [b"", b"[]", b'{"path": "\xff"}', b'{"a":' * 100_000], ids=len)
def test_a_damaged_setting_stops_a_record_and_is_named(path, home, damaged):
    opened(book := Ledger(path))
    setting = home / "settings" / f"{setting_name(book.study('loop'), 'parts')}.json"
    setting.write_bytes(damaged)
    size = book.state().size
    with pytest.raises(BadInput, match=f"{setting.name} is not a JSON object"):
        book.record("loop", [{"item": "i0", "right": True}])
    assert book.state().size == size
