"""What studies on the same items know of each other."""

from hashlib import sha256
from random import Random

import pytest

from ledger import Ledger
from ledger.errors import LedgerError, Violation
from ledger.format.declaration import ADMISSION
from ledger.outside import results
from ledger.rules import steps
from ledger.rules.exposure import Exposure
from ledger.rules.study import shares_items
from ledger.toml import parse_declaration

DECLARATION = """
name = "s"
metrics.right = "truth"
arms.only = {{}}
partitions.admission = {{ size = {size}, exposed = "{exposed}", arms = ["only"] }}
gates = [{{ name = "some", kind = "bound", arm = "only", metric = "right", at_least = 1 }}]
"""
WHOLE = DECLARATION.format(size='"all"', exposed="allowed")
ITEMS = [{"id": f"i{n}", "question": f"What is {n}?"} for n in range(6)]


def finish(book, name, right=True):
    book.freeze(name, only=name.encode())
    return book.record(name, [{"item": item, "right": right} for item in book.open(name)])


def test_studies_that_take_every_item_run_side_by_side_and_each_shows_the_other(path):
    book = Ledger(path)
    for name in ("a", "b"):
        book.register(WHOLE, ITEMS, name=name)
    finish(book, "b", right=False)
    last = finish(book, "a")
    assert (last.earlier, last.partitions[0].reused) == ({"b": "abstained"}, 6)
    assert book.status("b").earlier == {"a": "admitted"}
    assert book.verify().passed
    assert not shares_items(parse_declaration(WHOLE, "s"), format=1)


@pytest.mark.parametrize(("size", "exposed"), [(3, "allowed"), ('"all"', "never")])
def test_a_study_whose_draw_could_be_steered_still_reserves_and_waits(tmp_path, size, exposed):
    pair = [WHOLE, DECLARATION.format(size=size, exposed=exposed)]
    for number, (first, second) in enumerate([pair, pair[::-1]]):
        book = Ledger(tmp_path / f"{number}.duckdb")
        book.register(first, ITEMS, name="a")
        with pytest.raises(Violation, match="may still draw 4 of these items"):
            book.register(second, ITEMS[2:], name="b")


def test_a_verdict_sums_up_many_earlier_studies(path):
    book = Ledger(path)
    for number in range(7):
        book.register(WHOLE, ITEMS[number % 2 :], name=f"v{number}")
        book.abandon(f"v{number}", "no time")
    book.register(WHOLE, [{"id": "x", "question": "Unrelated?"}], name="apart")
    book.register(WHOLE, ITEMS, name="last", parent="v0")
    found = book.status("last")
    assert list(found.earlier) == ["v0", "v2", "v3", "v4", "v5", "v6"]
    assert found.earlier_outcomes == {"withdrawn unseen": 7}
    assert "7 earlier studies on the same items: 7 withdrawn unseen." in " ".join(found.context)
    assert book.study("last").eligible[ADMISSION] == book.study("v0").eligible[ADMISSION]


def test_exposure_counts_as_a_dictionary_would():
    chance, exposure, counts = Random(0), Exposure(), {}
    # Half of these ids differ only in bytes that the quick comparison does not look at.
    ids = [sha256(b"%d" % n).hexdigest() for n in range(30)] + [
        f"{n:02}{'0' * 62}" for n in range(30)
    ]
    for seq in range(1, 40):
        some = sorted(chance.sample(ids, chance.randint(1, 12)))
        assert exposure.among(some) == {item: counts[item] for item in some if item in counts}
        if chance.random() < 0.5:
            exposure.add_catalogue({"id": some})
        else:
            exposure.expose(some, seq)
            counts |= {item: counts.get(item, 0) + 1 for item in some}
            assert exposure.latest(some) == seq
    assert dict(exposure) == counts


def test_results_that_name_items_by_place_give_the_same_verdict(tmp_path, monkeypatch):
    found = []
    for rows in (10_000, 2):
        monkeypatch.setattr(results, "BATCH_ROWS", rows)
        book = Ledger(tmp_path / f"{rows}.duckdb")
        book.register(WHOLE, ITEMS, seed=1)
        book.freeze("s", only=b"weights")
        book.open("s")
        for places, said in [([6], "from 0 to 5"), ([-1], "from 0 to 5"), ([1, 1], "two results")]:
            table = {"item": places, "right": [True] * len(places)}
            with pytest.raises(LedgerError, match=said):
                book.writer().append([steps.results(book.study("s"), ADMISSION, "only", table)])
        book.record("s", [{"item": f"i{n}", "right": n < 2} for n in range(6)])
        by_place = b'"item":[0,1,2,3,4,5]' in b"".join(book.reader().lines())
        found.append((by_place, book.verify().studies[0].result_digest))
    assert found == [(False, found[0][1]), (True, found[0][1])]


def test_status_counts_older_studies_and_still_shows_the_unfinished(path, relic, monkeypatch):
    monkeypatch.setattr("tui.cli.commands.status._LATEST", 1)
    book = Ledger(path)
    for name in ("waits", "good", "bad", "last"):
        book.register(WHOLE, ITEMS, name=name)
        if name != "waits":
            finish(book, name, right=name != "bad")
    said = relic("status").out
    assert "2 older studies (1 admitted; 1 abstained)" in said
    assert [name for name in book.studies() if f"\n{name}: " in said] == ["waits", "last"]
    assert "\nbad: abstained" in relic("status", "--all").out
    assert len(relic("status", "--json").json["studies"]) == 4


def test_long_columns_of_decimals_give_the_same_verdict_unparsed(path, monkeypatch):
    book, chance = Ledger(path), Random(0)
    declared = """
    name = "s"
    metrics.score = "decimal"
    utilities.best = ["score"]
    arms = { new = {}, old = {}, twice = { repeats = 2 } }
    partitions.admission = { size = "all", arms = ["new", "old", "twice"] }
    gates = [
    { name = "a", kind = "sign_test", arm = "new", over = "old", utility = "best", at_most = 0.5 },
    { name = "b", kind = "bound", arm = "new", metric = "score", of = "median", at_least = 0.1 },
    ]
    """
    book.register(declared, [{"id": n, "question": f"What is {n}?"} for n in range(60)])
    book.freeze("s", new=b"1", old=b"2", twice=b"3")
    rows = [
        {"item": item, "arm": arm, "repeat": repeat, "score": chance.random()}
        for item in book.open("s")
        for arm, repeat in (("new", 0), ("old", 0), ("twice", 0), ("twice", 1))
    ]
    parsed = book.record("s", rows)
    monkeypatch.setattr("ledger.rules.results._PARSED", 0)
    found = Ledger(path).verify()
    assert found.passed and parsed.partitions[0].differences
    assert (found.studies[0].gates, Ledger(path).status("s")) == (parsed.gates, parsed)
