import shutil

import pytest
from released import as_format_1

from ledger import Ledger
from ledger.studies.files import Files
from ledger.studies.freezing import setting_name

DECLARATION = """
name = "s"
instruments = ["scorer"]
metrics = { correct = "truth", loss = "decimal", tokens = "whole" }
arms = { new = {}, old = {} }
partitions.admission = { size = "all", splits = ["test"], arms = ["new", "old"] }
partitions.confirmation = { size = 2, splits = ["later"], arms = ["new"] }

[[gates]]
name = "better"
kind = "margin"
arm = "new"
over = "old"
metric = "correct"
at_least = 1

[[gates]]
name = "low loss"
kind = "bound"
arm = "new"
metric = "loss"
at_most = 0.3

[[gates]]
name = "holds"
kind = "bound"
partition = "confirmation"
arm = "new"
metric = "correct"
at_least = 2
"""
ITEMS = """id,split,question,label
007,test,"one, two",1
7,test,three,0.5
é,test,four,true
x,later,five,0
y,later,six,0
z,later,seven,0
"""
RESULTS = """item,arm,correct,loss,tokens
007,new,true,0.1,3
7,new,true,0.2,1200
é,new,false,0,-1
007,old,true,-1.5,0
7,old,false,1234.5,5
é,old,false,0.00001,6
"""


class Bench:
    """A folder with a small outside study's files, and as many ledgers of it as a test wants."""

    declaration, items, results = DECLARATION, ITEMS, RESULTS

    def __init__(self, folder):
        self.folder, self.ledgers = folder, 0
        self.write("s.toml", DECLARATION)
        self.write("items.csv", ITEMS)
        self.write("results.csv", RESULTS)
        for name in ("new.bin", "old.bin", "score.py"):
            self.write(name, name)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def registered(self, declaration=DECLARATION, items="items.csv"):
        self.ledgers += 1
        book = Ledger("relic.duckdb" if self.ledgers == 1 else f"{self.ledgers}.duckdb")
        book.register(declaration, items, seed=1)
        return book

    def opened(self, declaration=DECLARATION, items="items.csv", **parts):
        book = self.registered(declaration, items)
        book.freeze("s", {"new": "new.bin", "old": "old.bin", "scorer": "score.py", **parts})
        book.open("s")
        return book


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Bench(tmp_path)


@pytest.fixture
def released_study(bench, home):
    """Makes an opened study as the release of format 1 left it, with what its home remembered."""

    def make(declaration=DECLARATION, items="items.csv", **parts):
        first = Ledger("first.duckdb")
        first.register(declaration, items, seed=1)
        declared = first.study("s").declaration
        usual = {"new": "new.bin", "old": "old.bin", "scorer": "score.py", **parts}
        parts = {name: usual[name] for name in (*declared.arms, *declared.instruments)}
        first.freeze("s", parts)
        first.open("s")
        for folder in set(home.iterdir()) - {home / "keys"}:
            shutil.rmtree(folder)
        as_format_1(first.attach(), "relic.duckdb")
        book, kept = Ledger(), {}
        for name, place in parts.items():
            (files := Files(book.path, book.home)).bind(path := bench.folder / place)
            marks = {file: [digest, 0, 0, 0] for file, (digest, *_) in files.marks.items()}
            kept[name] = {"marks": marks, "folders": [str(path)] if path.is_dir() else []}
        study = book.study("s")
        book.home.save_setting(setting_name(study, study.freeze.digest), kept)
        return book

    return make
