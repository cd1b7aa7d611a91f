"""Each rule, attacked through the command line: exit status 3, and the ledger unchanged."""

from pathlib import Path

import pytest

from ledger.errors import Violation
from ledger.format import bodies
from ledger.rules.check import check_body
from ledger.store.reader import Reader
from relic_engine.declarations import find_declaration


@pytest.fixture
def refused(relic):
    def attempt(*words, rule):
        before = list(Reader("relic.duckdb").lines())
        message = relic(*words, status=3).err
        assert f"Rule {rule}:" in message
        assert "(event " in message
        assert list(Reader("relic.duckdb").lines()) == before
        return message

    return attempt


def edited(name, old, new):
    text = find_declaration(name).read_text()
    assert old in text
    Path("edited.toml").write_text(text.replace(old, new))
    return "edited.toml"


def step_until(relic, words):
    while relic("step", "b5", "--json").json["step"] != words:
        pass


def test_a_threshold_cannot_change(demo_ledger, refused):
    message = refused("register", edited("b5", "at_least = 2", "at_least = 0"), rule=1)
    assert "new name" in message


def test_confirmation_stays_sealed_after_an_abstention(demo_ledger, refused):
    decision = Reader(demo_ledger).state.study("b5").decisions["admission"].seq
    message = refused("open", "b5", "confirmation", rule=2)
    assert f"(event {decision})" in message
    assert "successor" in message


def test_held_out_partitions_wait_their_turn(relic, refused):
    relic("register", "b5", "--seed", 1)
    refused("open", "b5", "admission", rule=2)
    refused("open", "b5", "confirmation", rule=2)
    step_until(relic, "freeze the arms")
    refused("open", "b5", "confirmation", rule=2)
    assert len(relic("open", "b5", "admission").out.split()) == 8
    refused("open", "b5", "confirmation", rule=2)


def test_there_is_one_freeze_and_none_after_the_opening(relic, refused):
    relic("register", "b5", "--seed", 1)
    step_until(relic, "freeze the arms")
    refused("freeze", "b5", rule=4)
    relic("open", "b5", "admission")
    refused("freeze", "b5", rule=3)


def test_an_exposed_game_is_never_held_out_again(relic, refused):
    everything = edited(
        "b5", 'size = 8   # [RELIC]\nsplits = ["train"', 'size = 550\nsplits = ["train"'
    )
    relic("register", everything, "--seed", 1)
    step_until(relic, "open the admission items")
    relic("abandon", "b5", "--why", "drawn, and so exposed")
    message = refused("register", "b5", "--as", "again", rule=6)
    assert "need 13, and 5 were found" in message


def test_reuse_must_be_declared_and_is_then_never_called_held_out(relic, demo_ledger):
    reuse = edited("b5", "[partitions.admission]", '[partitions.admission]\nexposed = "first"')
    relic("register", reuse, "--as", "reuse", "--seed", 1)
    [study] = relic("run", "reuse", "--json").json["studies"]
    assert any("8 had been used before" in s and "not held out" in s for s in study["context"])


def test_a_second_study_cannot_use_what_an_unfinished_one_may_draw(relic, refused):
    relic("register", "b5")
    assert "'b5'" in refused("register", "b5.2", rule=7)
    refused("register", "b5.1", rule=7)
    relic("abandon", "b5", "--why", "making room")
    relic("register", "b5.2")


def test_giving_up_never_replaces_a_decision(demo_ledger, refused):
    refused("abandon", "b5", "--why", "it did not go my way", rule=8)


def test_a_study_cannot_be_given_up_once_its_results_are_in(relic, refused):
    relic("register", "b5", "--seed", 1)
    step_until(relic, "play the admission games")
    refused("abandon", "b5", "--why", "I have seen the numbers", rule=8)


def test_an_abandoned_study_takes_no_step_and_stays_on_record(relic, refused):
    relic("register", "b5")
    relic("abandon", "b5", "--why", "wrong games")
    refused("open", "b5", "proposal", rule=8)
    [study] = relic("status", "--json").json["studies"]
    assert (study["decision"], study["outcome"]) == ("abandoned", "withdrawn unseen")
    assert "withdrawn unseen" in relic("verify").out


def test_a_note_changes_no_verdict(relic, demo_ledger):
    before = relic("status", "b5", "--json").json["studies"][0]
    relic("note", "b5", "With a margin of 0 it would have passed.")
    after = relic("status", "b5", "--json").json["studies"][0]
    [counted] = set(after["context"]) - set(before["context"])
    assert "1 note" in counted
    after["context"].remove(counted)
    assert after == before | {"notes": 1, "later_notes": 1}


def test_an_empty_acquisition_is_refused(relic):
    relic("register", "b5.1", "--seed", 0)
    relic("step", "b5.1")
    relic("open", "b5.1", "pool")
    state = Reader("relic.duckdb").state
    item = state.study("b5.1").draws["pool"].items[0]
    check_body(state, bodies.Acquired("some", "pool", (item,), study="b5.1"), {})
    with pytest.raises(Violation, match="not a choice"):
        check_body(state, bodies.Acquired("none", "pool", (), study="b5.1"), {})
