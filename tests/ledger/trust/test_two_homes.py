"""The ladder between an author and an evaluator that is another process with another home."""

import hmac
import json
import shlex
import subprocess
from pathlib import Path

import pytest
import small_study

from ledger import Ledger
from ledger.rules import draws
from ledger.store.reader import Reader
from ledger.trust import owed
from ledger.trust.attestations import milestones, timestamps
from ledger.trust.evaluator import memory

pytestmark = pytest.mark.slow

LADDER = ("b5", "b5.1", "b5.2")


def evaluate(operator, request):
    done = subprocess.run(operator.command, input=request, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_nothing_sealed_shows(operator, home):
    record = Reader("relic.duckdb")
    files = [file for file in Path().rglob("*") if file.is_file()]
    theirs = [file for file in files if operator.home.folder not in file.absolute().parents]
    held = b"".join([*record.lines(), *(file.read_bytes() for file in theirs)])
    assert home / "keys" / "author.key" in [file.absolute() for file in theirs]
    master, sealed = operator.home.secret("evaluator.secret"), 0
    assert master.hex().encode() not in held
    for study in record.state.studies.values():
        for partition in study.declaration.partitions:
            purpose = draws.partition_purpose(partition)
            secret = hmac.digest(master, f"{study.registered.hash}\n{purpose}".encode(), "sha256")
            if partition in study.draws:
                assert study.draws[partition].secret == secret.hex()
            else:
                sealed += 1
                assert secret.hex().encode() not in held and secret not in held
    return sealed


def assert_witnessed_and_reproduced(relic, operator, monkeypatch):
    relic("export", "ladder.jsonl")
    monkeypatch.setenv("RELIC_HOME", "reader")
    found = relic("verify", "ladder.jsonl", "--trust", operator.key, "--json").json
    assert found["witnessed"]["ok"] and found["remarks"] == []
    assert {study["decision"] for study in found["studies"]} <= {"abstained", "admitted"}
    for study in found["witnesses"]:
        assert study["sealed_by"] == operator.key
        assert study["witnessed_to"] == found["events"] - 1
    relic("replay", "ladder.jsonl", "--out", "again.jsonl")
    assert Path("again.jsonl").read_bytes() == Path("ladder.jsonl").read_bytes()


def test_through_a_command(relic, operator, home, monkeypatch):
    added = relic("evaluator", "add", "lab", "--json", "--", *operator.command).json
    assert added["key"] == operator.key
    memory.enrol(operator.home, added["ledger"], "Ada")
    for name in LADDER:
        assert "and sealed it" in relic("register", name, "--evaluator", "lab").out
        assert assert_nothing_sealed_shows(operator, home) >= 2
        relic("run", name)
        assert_nothing_sealed_shows(operator, home)
    assert not (home / "keys" / "evaluator.secret").exists()
    assert b"evaluate" not in b"".join(Reader("relic.duckdb").lines())
    assert_witnessed_and_reproduced(relic, operator, monkeypatch)


def test_through_files_doing_only_what_status_says(relic, operator, home, monkeypatch):
    added = relic("evaluator", "add", "lab", "--key", operator.key, "--json").json
    memory.enrol(operator.home, added["ledger"], "Ada")
    for name in LADDER:
        said = relic("register", name, "--evaluator", "lab").out
        while "is waiting for the evaluator lab" in said:
            theirs, ours = (line for line in said.splitlines() if line.startswith("  relic-ledger"))
            assert theirs in relic("status").out
            record = Reader("relic.duckdb")
            assert theirs.strip() in owed.what_to_send(record, record.state.study(name))
            assert_nothing_sealed_shows(operator, home)
            *_, request, _, answer = shlex.split(theirs)
            Path(answer).write_bytes(evaluate(operator, Path(request).read_bytes()))
            relic(*shlex.split(ours)[1:])
            assert not Path(request).exists()
            said = relic("run", name).out
    counts = [json.loads(file.read_bytes()) for file in Path().glob("relic.answer-*")]
    assert max(each["statement"]["answer"]["sealed"] for each in counts) == len(LADDER)
    assert_witnessed_and_reproduced(relic, operator, monkeypatch)


def test_ones_own_study_is_dated_and_witnessed_through_confirmation(relic, operator, authority):
    def assert_dated():
        study = Reader("relic.duckdb").state.study("small")
        assert [each.of.seq for each in timestamps(study)] == [m.seq for m in milestones(study)]

    added = relic("evaluator", "add", "lab", "--json", "--", *operator.command).json
    memory.enrol(operator.home, added["ledger"], "Ada")
    relic("timestamp", authority.url, "--tsa-root", authority.root)
    Path("small.toml").write_text(small_study.DECLARATION.format(name="small", margin=2))
    ledger = Ledger()
    ledger.register(
        "small.toml", [{"id": f"q{n}", "text": f"{n} + 1"} for n in range(12)], evaluator="lab"
    )
    ledger.freeze("small", new=b"new", old=b"old")
    assert_dated()
    for partition, arms in [("admission", ["new", "old"]), ("confirmation", ["new"])]:
        items = ledger.open("small", partition)
        rows = [{"item": item, "arm": arm, "right": arm == "new"} for item in items for arm in arms]
        ledger.record("small", rows)
        assert_dated()
        found = relic("verify", "--trust", "lab", "--tsa-root", authority.root, "--json").json
    assert found["studies"][0]["confirmation"] == "confirmed"
