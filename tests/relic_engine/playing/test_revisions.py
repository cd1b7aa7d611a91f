import gzip
from pathlib import Path

import pytest

from ledger import BadInput
from relic_engine import Ledger
from relic_engine.games.generated import GENERATORS, GeneratedCatalogue
from relic_engine.policy import BUILT_IN, STOPS
from relic_engine.policy.controller import Controller
from relic_engine.policy.observers.scout import scout
from relic_engine.policy.revisions import PARTS, FragmentSet

DEMO = Path(__file__).parents[3] / "archives" / "demo" / "ladder.jsonl.gz"


class NeverKeepsItsContract(Controller):
    contract = False


class OtherWorlds(GeneratedCatalogue):
    revision = "2"


TABLES = {**PARTS, "generator": GENERATORS}
LATER = {
    "generator": OtherWorlds,
    "controller": NeverKeepsItsContract,
    "fragments": FragmentSet({**BUILT_IN, "openUnvisited": lambda view: None}, STOPS),
    "scout": lambda game, programs, *rest: scout(game, programs[:1], *rest),
}


def evidence(path):
    book = Ledger(path)
    book.run(book.register("b5.1", seed=0))
    study = book.study("b5.1")
    chosen = [*study.acquisitions.values(), *study.proposals.values()]
    return study.registered.body.parts, [entry.body.evidence for entry in chosen]


@pytest.mark.parametrize("part", LATER)
def test_a_new_study_plays_the_newest_revision(part, tmp_path, monkeypatch):
    _, before = evidence(tmp_path / "before.duckdb")
    monkeypatch.setitem(TABLES[part], "2", LATER[part])
    parts, after = evidence(tmp_path / "after.duckdb")
    assert parts[part] == "2" and after != before


def test_an_archive_replays_with_the_revisions_that_it_names(tmp_path, monkeypatch):
    for part, later in LATER.items():
        monkeypatch.setitem(TABLES[part], "2", later)
    Ledger(DEMO).replay(tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_bytes() == gzip.decompress(DEMO.read_bytes())


def test_worlds_of_a_later_generator_ask_for_a_newer_release(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setitem(GENERATORS, "2", OtherWorlds)
        Ledger(tmp_path / "later.duckdb").register("b5", seed=0)
    with pytest.raises(BadInput, match=r"generator 2.*newer release"):
        Ledger(tmp_path / "later.duckdb").replay()
