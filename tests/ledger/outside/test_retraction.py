import base64
import copy
import subprocess
import sys

import pytest
from msgspec.structs import replace

from ledger import BadInput, Ledger, Refused
from ledger.format import bodies, canonical
from ledger.format.declaration import Arm
from ledger.outside import correction
from ledger.rules import amendments
from ledger.rules.check import check_body
from ledger.store import writer
from ledger.studies import operations


def swapped(bench):
    text = bench.results.replace("new", "NEW").replace("old", "new").replace("NEW", "old")
    return bench.write("swapped.csv", text)


def test_a_retraction_leaves_the_decision_and_marks_it_everywhere(bench, relic):
    book = bench.opened()
    with pytest.raises(Refused, match="no decision to retract"):
        book.retract("s", "Too early.")
    before = book.record("s", "results.csv")
    relic("status", "s", "--require", "admitted")
    relic("retract", "s", "--why", "I swapped the two files.")
    after = book.status("s")
    assert (after.decision, after.result_digest) == ("admitted", before.result_digest)
    assert (after.outcome, after.retracted) == (
        "retracted (was admitted)",
        "I swapped the two files.",
    )
    relic("status", "s", "--require", "admitted", status=1)
    relic("report", "--out", "r.html")
    shown = [relic("status").out, relic("verify").out, relic("log").out, repr(after)]
    shown += [
        relic("sql", "SELECT outcome FROM studies").out,
        (bench.folder / "r.html").read_text(),
    ]
    assert all("retracted" in text for text in shown)
    assert "I swapped" in relic("sql", "SELECT retracted FROM studies", "--csv").out
    with pytest.raises(Refused, match="retracted"):
        book.open("s", "confirmation")
    with pytest.raises(Refused, match="already retracted"):
        book.retract("s", "Again.")
    book.register(
        bench.declaration.replace('"all",', '"all", exposed = "allowed",'), name="t", parent="s"
    )
    assert "its parent, retracted (was admitted)" in " ".join(book.status("t").context)
    relic("replay")


def test_notes_after_the_decision_are_counted(bench):
    book = bench.opened()
    book.note("s", "Before.")
    assert book.record("s", "results.csv").later_notes == 0
    book.note("s", "RETRACTED: I swapped the two files")
    verdict = book.status("s")
    assert (verdict.notes, verdict.later_notes) == (2, 1)
    assert "1 note from after its outcome" in " ".join(verdict.context)


@pytest.mark.parametrize("size", ['"all"', "2"])
def test_a_correction_has_the_same_draw_and_freeze_and_shows_both_outcomes(bench, relic, size):
    book = bench.registered(
        bench.declaration.replace('"all"', size).replace("at_least = 1", "at_least = 0")
    )
    book.freeze("s", new="new.bin", old="old.bin", scorer="score.py")
    drawn = book.open("s")
    rows = [{"item": item, "loss": 0, "tokens": 1} for item in drawn]
    good, bad = ([row | {"correct": value} for row in rows] for value in (True, False))
    book.deviate("s", "Ran on another GPU.")
    book.record("s", bad, arm="new")
    assert book.record("s", good, arm="old").decision == "abstained"
    for _ in range(2):
        relic("correct", "s", "--why", "I swapped the two files.")
    assert book.studies() == ["s", "s-corrected"]
    assert sorted(book.open("s-corrected")) == sorted(drawn)
    book.record("s-corrected", good, arm="new")
    fixed, first = book.record("s-corrected", bad, arm="old"), book.status("s")
    assert (fixed.decision, fixed.frozen) == ("admitted", first.frozen)
    assert (fixed.correction.corrects, fixed.correction.first_outcome) == ("s", "abstained")
    assert "First: abstained. Now: admitted" in fixed.context[0]
    assert [each.why for each in fixed.deviations] == ["Ran on another GPU."]
    assert (first.outcome, first.corrected_by) == ("retracted (was abstained)", "s-corrected")
    assert "(admitted, confirmation unfinished)" in first.context[1]
    assert set(book.open("s-corrected", "confirmation")) < set("xyz")
    with pytest.raises(Refused, match="already corrected"):
        book.correct("s", "Once more.", name="third")
    assert book.verify().passed
    relic("replay")


def test_a_mistake_that_is_noticed_halfway_can_be_corrected(bench):
    book = bench.opened()
    book.record("s", [{"item": "7", "correct": 0, "loss": 9, "tokens": 1}], arm="new")
    assert book.record(book.correct("s", "A typo."), "results.csv").decision == "admitted"
    assert book.status("s").decision == "abandoned"


def test_results_that_covered_the_whole_benchmark_can_be_corrected(bench):
    book = bench.opened()
    later = "".join(f"{item},new,true,0,0\n" for item in "xyz")
    book.record("s", bench.write("all.csv", swapped(bench).read_text() + later))
    fixed = book.correct("s", "Swapped.")
    assert book.record(fixed, "results.csv").decision == "admitted"
    book.open(fixed, "confirmation")
    assert "2 had been used before" in " ".join(book.status(fixed).context)


@pytest.mark.slow
def test_an_outside_evaluator_seals_a_correction_and_signs_the_retraction(bench, relic):
    lab = ["env", f"RELIC_HOME={bench.folder / 'lab'}", sys.executable, "-m", "tui"]
    relic("evaluator", "add", "lab", "--", *lab, "evaluate")
    book = Ledger()
    subprocess.run([*lab, "evaluator", "enrol", book.attach().chain.ledger_id, "A"], check=True)
    book.register("s.toml", "items.csv", evaluator="lab")
    book.freeze("s", new="new.bin", old="old.bin", scorer="score.py")
    book.open("s")
    book.record("s", swapped(bench))
    assert book.record(book.correct("s", "Swapped."), "results.csv").decision == "admitted"
    relic("verify", "--trust", "lab")


def test_a_correction_cannot_change_the_files_the_gates_or_the_draw(bench):
    book = bench.opened()
    book.record("s", swapped(bench))
    book.retract("s", "Swapped.")
    lawful = correction._correction(book.state(), "s", "t")
    fewer_gates = replace(lawful.body.declaration, gates=lawful.body.declaration.gates[1:])
    catalogue = lawful.tables["catalogue"]
    redrawn = {**catalogue, "(partition)": catalogue["(partition)"][::-1]}
    for body, table in [
        (replace(lawful.body, declaration=fewer_gates), catalogue),
        (lawful.body, redrawn),
    ]:
        with pytest.raises(Refused, match="not the declaration and the draw"):
            check_body(book.state(), body, {"catalogue": table})
    operations.register(book.writer(), lambda state: lawful, {})
    bench.write("new.bin", "tuned")
    with pytest.raises(Refused, match="the same freeze"):
        book.freeze("t", new="new.bin", old="old.bin", scorer="score.py")
    with pytest.raises(Refused, match=r"new\.bin has changed"):
        book.correct("s", "Swapped.")


def test_a_played_study_can_be_retracted_and_not_corrected(relic, demo_ledger):
    assert "no results to enter again" in relic("correct", "b5", "--why", "x", status=2).err
    assert "retracted (was abstained)" in relic("retract", "b5", "--why", "A bug.").out


def test_a_decision_dated_before_its_registration_is_remarked_on(bench, monkeypatch):
    book = bench.opened()
    monkeypatch.setattr(writer, "now", lambda: "2001-01-01T00:00:00Z")
    context = " ".join(book.record("s", "results.csv").context)
    assert "dated 2001-01-01T00:00:00Z, before its registration" in context


def test_a_correction_cannot_shed_a_deviation(bench, monkeypatch):
    book = bench.opened()
    book.deviate("s", "Ran on another GPU.")
    book.record("s", "results.csv")
    append = writer.Writer.append

    def without_deviations(self, step):
        kept = step if callable(step) else [d for d in step if d.body.kind != "deviated"]
        append(self, kept)

    monkeypatch.setattr(writer.Writer, "append", without_deviations)
    with pytest.raises(Refused, match="omits one of its deviations"):
        book.correct("s", "Swapped.")


def test_a_study_with_a_sequestered_arm_is_refused_a_correction_before_anything_is_signed(bench):
    study = bench.opened().study("s")
    arms = {**study.declaration.arms, "oracle": Arm(sequestered="x")}
    body = replace(study.registered.body, declaration=replace(study.declaration, arms=arms))
    study.registered = copy.replace(study.registered, body=body)
    with pytest.raises(BadInput, match="sequestered"):
        amendments.check_correctable(study)


def test_a_frozen_file_is_not_passed_off_as_the_folder_that_it_lists(bench):
    listing = canonical.encode([["weights", canonical.digest(b"other")]])
    (bench.folder / "listing.bin").write_bytes(listing)
    study = bench.opened(new="listing.bin").study("s")
    files = {"name": ["weights"], "base64": [base64.b64encode(b"other").decode()]}
    with pytest.raises(Refused, match="not the files that were frozen"):
        amendments.check_attachment(study, bodies.Attached("new", study="s"), files)
