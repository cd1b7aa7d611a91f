"""The Python interface to studies on games, and the guards that it shares with the commands."""

from pathlib import Path

import pytest

import ledger
from relic_engine import Ledger

AGENT = """
name = "idle"
metrics = { success = "truth" }
runner = { task_types = ["pick_and_place_simple"], horizon = 2 }
partitions.admission = { size = 2, arms = ["idler"] }
arms.idler.policy = { kind = "agent", function = "idle" }
gates = [{ name = "wins", kind = "bound", arm = "idler", metric = "success", at_least = 1 }]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_python_and_the_command_line_reach_one_digest(relic):
    book = Ledger("python.duckdb")
    assert isinstance(book, ledger.Ledger)
    assert book.register("b5", seed=3) == "b5"
    assert book.step("b5").action == "obstruction"
    verdict = book.run("b5")
    assert book.step("b5") is None and book.replay().complete
    relic("register", "b5", "--seed", 3)
    [study] = relic("run", "b5", "--json").json["studies"]
    assert (study["decision"], study["result_digest"]) == (verdict.decision, verdict.result_digest)


def test_no_game_is_drawn_after_a_frozen_agent_was_edited():
    code = Path("agent.py")
    code.write_text("def idle(view):\n    return 'look'\n")
    book = Ledger()
    book.register(AGENT)
    assert book.step("idle", code=code).action == "freeze"
    code.write_text("def idle(view):\n    return None\n")
    with pytest.raises(ledger.Refused, match="changed"):
        Ledger().open("idle", code=code)
    with pytest.raises(ledger.Refused, match=r"relic_engine\.Ledger"):
        ledger.Ledger().open("idle")
    assert not book.study("idle").asked


def test_the_plain_ledger_reads_a_study_on_games_and_never_moves_it():
    Ledger().register("b5", seed=0)
    plain = ledger.Ledger()
    size = plain.state().size
    for move in (
        lambda: plain.open("b5", "proposal"),
        lambda: plain.freeze("b5", selected=b"x"),
        lambda: plain.record("b5", []),
        lambda: plain.take_step("b5"),
    ):
        with pytest.raises(ledger.Refused, match=r"relic_engine\.Ledger"):
            move()
    assert (plain.state().size, plain.status("b5").decision) == (size, "pending")


def test_the_same_registration_again_changes_nothing_and_another_is_refused():
    book = Ledger()
    book.register("b5", seed=0)
    size = book.state().size
    assert book.register("b5", seed=0) == "b5"
    with pytest.raises(ledger.Refused, match="already registered"):
        book.register("b5", seed=1)
    assert book.state().size == size


def test_a_rehearsal_on_games_that_a_study_could_draw_needs_consent_and_is_signed():
    book = Ledger()
    with pytest.raises(ledger.Refused, match="Nothing was played"):
        book.rehearse("b5", 1, generated=True, record=True)
    assert not book.path.exists()
    found = book.rehearse("b5", 1, generated=True, record=True, consent=True)
    assert found.exposed_at == book.state().size and found.studies[0].draws == 1
    with pytest.raises(ledger.Refused, match="exposed"):
        book.register("b5")


def test_a_mistyped_option_is_named():
    with pytest.raises(ledger.BadInput, match="no option 'games'"):
        Ledger().register("b5", games="games.zip")


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(UserWarning, match="cannot fail") as raised:
        Ledger().register(AGENT.replace("at_least = 1", "at_least = 0"), seed=0)
    assert {each.filename for each in raised} == {__file__}
