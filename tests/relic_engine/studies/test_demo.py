import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ledger.store.locks import touching
from ledger.store.reader import Reader
from relic_engine.declarations import LADDER
from relic_engine.demo import DEMO_SEED as ARC_SEED
from relic_engine.studies.sequestered import SEQUESTERED_ARMS


def digests(outcome):
    return [study["result_digest"] for study in outcome.json["studies"]]


def in_new_process(*words, code="from tui.cli import main; main()", **environment):
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_the_default_seed_is_the_first_that_shows_the_arc_and_says_so(relic):
    for seed in range(ARC_SEED + 1):
        outcome = relic("demo", "--seed", seed, "--json")
        decisions = [study["decision"] for study in outcome.json["studies"]]
        assert (decisions == ["abstained", "abstained", "admitted"]) == (seed == ARC_SEED)
    assert "was picked" in outcome.err


def test_run_again_it_reports_and_other_options_get_a_new_file(relic):
    first = relic("demo", "--json")
    size = Reader("relic-demo.duckdb").state.size
    assert relic("demo", "--json").json == first.json
    other = relic("demo", "--json", "--seed", 5)
    assert other.json["file"] == "relic-demo-2.duckdb"
    assert digests(other) != digests(first)
    assert Reader("relic-demo.duckdb").state.size == size
    assert "relic-demo.duckdb" in relic("status", status=2).err


def test_a_busy_ledger_is_called_busy_and_gets_no_second_file(relic, monkeypatch):
    relic("register", "b5", "--seed", ARC_SEED, "--ledger", "relic-demo.duckdb")
    monkeypatch.setenv("RELIC_WAIT", "0")
    with touching(Path("relic-demo.duckdb").resolve()):
        assert "is in use by" in relic("demo", status=2).err
    assert not Path("relic-demo-2.duckdb").exists()


def test_step_by_step_gives_the_demos_digests_whatever_is_noted(relic, finished_demo):
    for name in LADDER:
        relic("register", name, "--seed", ARC_SEED)
        relic("step", name)
        relic("note", name, "a remark")
        relic("run", name)
    demo = relic("status", "--json", "--ledger", finished_demo / "relic.duckdb")
    assert digests(relic("status", "--json")) == digests(demo)
    relic("replay")


def test_what_it_suggests_works_as_printed(relic):
    printed = relic("demo", "--ledger", "my demo.duckdb").out.partition("Try next")[2]
    commands = [shlex.split(line, comments=True) for line in printed.strip().splitlines()]
    assert len(commands) > 3
    for _, *words in commands:
        relic(*words, *(["--help"] if words[0] == "tui" else []))


def test_each_study_cites_its_parents_failed_gates(demo_ledger):
    studies = Reader(demo_ledger).state.studies
    parent = studies["b5.2"].registered.body.parent
    assert parent.ending == studies["b5.1"].decisions["admission"].digest
    assert parent.failed == studies["b5.1"].decisions["admission"].body.failed != ()


def test_no_secret_and_no_oracle_is_in_the_ledger_before_its_time(demo_ledger):
    record = Reader(demo_ledger)
    study = record.state.study("b5.2")
    decided = study.decisions["admission"].seq
    before = b"".join(record.source.event_lines(1, decided)).decode()
    assert study.draws["confirmation"].secret not in before
    assert study.revealed["oracle"].body.secret not in before
    assert study.freeze.body.arms["oracle"].keys() == {"sealed"}
    assert study.revealed["oracle"].body.value == SEQUESTERED_ARMS["canonical-program"]


def test_replay_writes_the_exported_bytes_elsewhere_with_no_keys(relic, demo_ledger, tmp_path):
    relic("export", "exported.jsonl")
    empty = tmp_path / "empty"
    words = ("replay", "exported.jsonl", "--out", "derived.jsonl")
    assert in_new_process(*words, PYTHONHASHSEED="123", RELIC_HOME=str(empty)).returncode == 0
    assert Path("derived.jsonl").read_bytes() == Path("exported.jsonl").read_bytes()
    assert not empty.exists()


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        (["verify"], ["alfworld", "textworld", "relic_engine", "textual"]),
        (["status", "--json"], ["alfworld", "relic_engine", "textual", "rich", "filelock"]),
        (["--help"], ["duckdb", "cryptography", "msgspec", "rich", "textual", "relic_engine"]),
    ],
)
def test_a_command_imports_nothing_that_it_does_not_use(relic, demo_ledger, words, unused):
    code = (
        "import sys; from tui.cli import run; assert run(sys.argv[1:]) == 0;"
        "print(*{name.split('.')[0] for name in sys.modules}, file=sys.stderr)"
    )
    outcome = in_new_process(*words, code=code)
    assert outcome.returncode == 0
    assert not set(unused) & set(outcome.stderr.split())


@pytest.mark.parametrize("seed", [0, 1, 31337])
def test_the_ladder_runs_on_the_official_games(relic, official_games, seed):
    report = relic("demo", "--data", official_games, "--seed", seed, "--json").json
    assert [study["name"] for study in report["studies"]] == list(LADDER)
    assert {study["source"] for study in report["studies"]} == {"official"}
    for study in report["studies"]:
        passed = all(gate["passed"] for gate in study["gates"])
        assert study["decision"] == ("admitted" if passed else "abstained")


@pytest.mark.parametrize("command", [["demo"], ["register", "b5"], ["status"], ["verify"]])
def test_a_file_that_is_not_a_ledger_is_never_overwritten(relic, command):
    Path("thesis.duckdb").write_text("three years of work")
    assert "thesis.duckdb" in relic(*command, "--ledger", "thesis.duckdb", status=2).err
    assert Path("thesis.duckdb").read_text() == "three years of work"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["status", "b6"], "b5, b5.1, b5.2"),
        (["show", "9999"], "no event 9999"),
        (["open", "b5", "admision"], "Did you mean 'admission'"),
        (["register", "b7"], "neither a file nor a shipped study"),
        (["register", "b5", "--as", ""], "length"),
        (["register", "b5", "--as", "x", "--parent", "nobody"], "no study called"),
        (["register", "b5", "--as", "x", "--data", "nowhere"], "nowhere"),
        (["note", "b5", " "], "needs some text"),
        (["export", "notes.txt"], ".jsonl"),
        (["export", "no/such/folder.jsonl"], "No such file"),
        (["import", "relic.duckdb"], "already exists"),
        (["play", "nothing.tw-pddl"], "nothing.tw-pddl"),
        (["stauts"], "status"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(relic, demo_ledger, words, cause):
    assert cause in relic(*words, status=2).err


def test_escapes_and_markup_in_names_and_notes_stay_text(relic):
    name = "[/b]\x1b[2J"
    printed = relic("register", "b5", "--as", name).out
    relic("note", name, "\x1b]0;title\x07\nforged line [red]")
    relic("abandon", name, "--why", "\x9b31m")
    for words in (["status"], ["status", name], ["log"], ["show", 2], ["verify"]):
        printed += relic(*words).out
    assert "[/b]\\x1b[2J" in printed
    assert "\\nforged line [red]" in printed
    assert not set("\x1b\x07\x9b") & set(printed)


def test_opening_by_name_keeps_the_runners_order(relic):
    relic("register", "b5.2", "--seed", 0)
    assert "prove the obstruction" in relic("open", "b5.2", "pool", status=3).err
    relic("step", "b5.2")
    assert len(relic("open", "b5.2", "pool", "--json").json["items"]) == 24


def test_a_closed_pipe_is_not_a_failed_check(demo_ledger):
    closed, written = os.pipe()
    os.close(closed)
    command = [sys.executable, "-m", "tui", "verify", demo_ledger]
    done = subprocess.run(command, stdout=written, stderr=subprocess.PIPE)
    os.close(written)
    assert (done.returncode, done.stderr) == (141, b"")
