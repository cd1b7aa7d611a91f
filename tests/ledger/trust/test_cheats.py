"""Plays each cheat in the table of docs/trust.md that claims a defence."""

from pathlib import Path

import pytest
import small_study
from msgspec.structs import replace
from parties import Author, publish

from ledger.errors import Refused, Violation
from ledger.format import bodies
from ledger.format.events import Draft, citing
from ledger.rules import steps
from ledger.store.home import Home
from ledger.studies import operations
from ledger.trust import owed
from ledger.trust.evaluator import memory


def test_rewrite_after_a_failed_admission(relic, author, operator):
    empty = author.backup()
    author.register()
    sealed = author.backup()
    author.freeze(new="the first program")
    author.open()
    author.judge(new=0)
    author.carry()
    paper = publish(relic)
    relic("verify", "--trust", operator.key, "--checkpoint", paper)

    author.path.write_bytes(sealed)
    assert "rolled back" in relic("verify", status=1).out

    author.restore(sealed)
    author.freeze(new="a program that suits the items")
    author.ask()
    with pytest.raises(Refused, match="does not extend"):
        author.carry()
    assert "admission" not in author.writer.state.study("small").draws

    # So the author signs the whole study anew, with the evaluator on their own machine.
    author.restore(empty)
    author.register(evaluator=None)
    author.freeze(new="a program that suits the items")
    small_study.decide(author.writer, "admission", new=4, old=0)
    alone = relic("verify", "--json").json
    assert alone["studies"][0]["decision"] == "admitted"
    assert alone["witnessed"]["ok"] is False
    assert "No outside key that you trust" in relic("verify", "--trust", operator.key, status=1).out
    assert "does not extend" in relic("verify", "--checkpoint", paper, status=1).out


def test_rewrite_that_keeps_the_evaluators_signatures(relic, author):
    author.abstain()
    relic("verify", author.resigned(), "--trust", "lab")

    def another_program(event):
        if isinstance(event.body, bodies.Frozen):
            event.body.arms["new"] = {"version": "another"}
        return event

    found = relic("verify", author.resigned(another_program), "--trust", "lab", "--json", status=1)
    assert found.json["intact"]["ok"] and found.json["lawful"]["ok"] is False
    assert found.json["witnessed"]["ok"] is False


def test_rewrite_the_results_after_the_opening(relic, author):
    author.register()
    author.freeze()
    author.open()
    opened = author.backup()
    author.judge(new=0)
    author.carry()
    author.restore(opened)
    author.judge(new=4)
    with pytest.raises(Refused, match="does not extend"):
        author.carry()
    assert "beyond what was witnessed" in relic("verify", "--trust", "lab", status=1).out


def test_cut_the_tail(relic, author, operator):
    author.abstain()
    paper = publish(relic)
    Path("seen.txt").write_text(memory.every(operator.home)[0].checkpoint, encoding="utf-8")
    lines = list(author.writer.lines())
    Path("cut.jsonl").write_bytes(b"\n".join([*lines[:-2], lines[-1], b""]))
    relic("verify", "cut.jsonl", status=1)

    forged = author.resigned(keep=author.writer.state.study("small").draws["admission"].seq)
    (study,) = relic("verify", forged, "--trust", "lab", "--json").json["studies"]
    assert study["decision"] == "pending"
    for checkpoint in (paper, "seen.txt"):
        assert "short of event" in relic("verify", forged, "--checkpoint", checkpoint, status=1).out


def test_cut_the_tail_and_call_it_withdrawn_unseen(relic, author):
    author.register()
    sealed = author.backup()
    author.freeze()
    author.open()
    author.restore(sealed)
    operations.abandon(author.writer, "small", "Changed my mind.", {})
    with pytest.raises(Refused, match="does not extend"):
        author.carry()
    assert "beyond what was witnessed" in relic("verify", "--trust", "lab", status=1).out


def test_fork(relic, author):
    author.register()
    sealed = author.backup()
    author.freeze(new="for one reader")
    author.open()
    paper = publish(relic)
    pins = {file: file.read_bytes() for file in (author.home.folder / "pins").iterdir()}
    author.restore(sealed)
    author.freeze(new="for another reader")
    for _ in range(4):
        operations.note(author.writer, "small", "Longer than the other branch.")
    author.ask()
    with pytest.raises(Refused, match="events are not the same"):
        author.carry()
    assert "not the same" in relic("verify", "--checkpoint", paper, status=1).out
    for file, pinned in pins.items():
        file.write_bytes(pinned)
    assert "forks" in relic("verify", status=1).out


def test_backdate(relic, author, authority, monkeypatch):
    monkeypatch.setattr("ledger.store.writer.now", lambda: "2001-01-01T00:00:00Z")
    relic("timestamp", authority.url, "--tsa-root", authority.root)
    author.abstain()
    assert "only the author's clock" in relic("verify").out
    for outside in (["--trust", "lab"], ["--tsa-root", authority.root]):
        (study,) = relic("verify", *outside, "--json").json["witnesses"]
        assert [each["what"] for each in study["milestones"]] == [
            "registered",
            "frozen",
            "abstained",
        ]
        for each in study["milestones"]:
            assert each["author_clock"] < "2002" < each["existed_by"]


def test_run_first_and_register_later(relic, author):
    author.abstain("tried", evaluator=None)
    # A witness who is shown the finished study signs it, and that must not launder it.
    author.register("later")
    found = relic("verify", "--trust", "lab", status=1)
    assert "tried was sealed by a key that you do not trust" in found.out
    relic("verify", "--trust", "lab", "--study", "later")
    assert "tried (abstained)" in found.out
    relic("abandon", "later", "--why", "to free its items")
    author.carry("later")
    author.register("local", evaluator=None)
    assert "local was" in relic("verify", "--trust", "lab", "--study", "local", status=1).out


def test_register_with_results_in_hand(author):
    small_study.register(author.writer, evaluator="lab")
    author.carry()
    author.freeze()
    table = {"item": small_study.catalogue()["id"][:4], "right": [True] * 4}
    with pytest.raises(Violation, match="still sealed"):
        author.writer.append(lambda s: [steps.results(s.study("small"), "admission", "new", table)])


def test_grind_the_draw(author):
    author.register()
    author.freeze()
    frozen = author.backup()
    author.ask()
    asked = author.backup()
    first = author.open()

    author.restore(asked)
    assert author.open() == first

    author.restore(frozen)
    operations.note(author.writer, "small", "Another history, for another draw.")
    author.ask()
    with pytest.raises(Refused, match="does not extend"):
        author.carry()


def test_steer_the_draw(author):
    author.register()
    hard = {"id": small_study.catalogue()["id"][:3]}
    with pytest.raises(Violation, match="Rule 7"):
        author.writer.append([citing(bodies.Exposed("To take them out of the draw."), items=hard)])
    with pytest.raises(Violation, match="Rule 7"):
        author.register("decoy")


def test_peek_at_an_answer_and_leave_it_out(author, operator):
    author.register()
    author.freeze()
    author.ask()
    operator.reply(author.request())
    author.writer.append([Draft(bodies.Abandoned("The draw looks hard.", study="small"))])
    with pytest.raises(Violation, match="Record the evaluator's answer"):
        author.register("again")


def test_abandon_and_retry(relic, author):
    author.register()
    author.freeze()
    seen = author.open()
    operations.abandon(author.writer, "small", "The draw looks hard.", {})
    author.carry()
    author.register("again")
    author.freeze("again")
    assert not set(seen) & set(author.open(name="again"))
    _, again = relic("verify", "--trust", "lab", "--json").json["studies"]
    assert again["earlier"] == {"small": "abandoned"}


def test_swap_in_a_weak_rival(relic, author):
    author.register()
    author.freeze()
    author.open()
    weak = {"new": {"version": "a"}, "old": {"version": "weak"}}
    with pytest.raises(Violation, match="Rule 3"):
        author.writer.append(lambda state: [steps.freeze(state.study("small"), weak)])
    (study,) = relic("verify", "--json").json["studies"]
    assert study["frozen"]["old"] == {"version": "b"}


def test_bury_a_study_in_another_ledger_under_another_key(relic, author, operator, tmp_path):
    Author(tmp_path / "buried.duckdb", operator, " ada ", Home(tmp_path / "alias")).abstain()
    Author(tmp_path / "other.duckdb", operator, "Someone else").abstain()
    author.abstain()
    said = "has sealed 2 studies for this author, and this ledger shows 1"
    assert said in relic("verify", "--trust", "lab").out

    # A study that was never sent for sealing does not make up the number.
    small_study.register(author.writer, "padding", evaluator="lab")
    assert said in relic("verify", "--trust", "lab").out
    assert "has sealed" not in relic("verify", "other.duckdb").out


def test_fabricate_episodes(relic, author, monkeypatch):
    from relic_engine.studies import selection

    honest = selection.episode_columns

    def falsified(episodes, metrics):
        # Claiming only wins is no lie when the evaluator happens to draw games that are all won.
        columns = honest(episodes, metrics)
        return columns | {"success": [not won for won in columns["success"]]}

    relic("register", "b5", "--evaluator", "lab")
    with monkeypatch.context() as patch:
        patch.setattr(selection, "episode_columns", falsified)
        while relic("run", "b5", "--jobs", 1, "--json").json["studies"][0]["waiting"]:
            author.writer.refresh()
            author.carry("b5")
    assert "Only `replay` answers this" in relic("verify", "--trust", "lab").out
    assert "success" in relic("replay", status=1).err


def test_register_toothless_gates(relic, author):
    author.register(margin=0)
    author.freeze()
    author.open()
    author.judge(new=0)
    author.carry()
    (study,) = relic("verify", "--trust", "lab", "--json").json["studies"]
    assert (study["decision"], study["gates"][0]["threshold"]) == ("admitted", "at least 0")


def test_soften_a_gate_afterwards(relic, author):
    author.register()

    def softened(event):
        if isinstance(event.body, bodies.Registered):
            event.body.declaration = small_study.declaration(margin=0)
        return event

    assert "another request" in relic("verify", author.resigned(softened), status=1).out


def test_pose_as_ones_own_witness(relic, author, operator, monkeypatch):
    author.abstain(evaluator=None)
    author.writer.append([Draft(bodies.Requested(study="small"))])
    owed.settle(author.writer, "small", {})
    local = author.writer.state.study("small").evaluator
    for key in (author.home.author().key, local):
        assert "The author holds" in relic("verify", "--trust", key, status=1).out
    assert "no outside evaluator" in relic("evaluator", "add", "me", "--key", local, status=2).err

    def borrowed(event):
        if isinstance(event.body, bodies.Registered):
            event.envelope = replace(event.envelope, evaluator=operator.key)
        return event

    # A trusted key that is only named, and has signed nothing, is no witness either.
    forged = author.resigned(borrowed, keep=2)
    assert "No outside key" in relic("verify", forged, "--trust", operator.key, status=1).out
    monkeypatch.setenv("RELIC_HOME", "reader")
    assert relic("verify", "--json").json["witnessed"]["ok"] is False
    relic("verify", "--trust", local)  # Which is why a key must come from its holder.
