"""The author's side: an evaluator that is down, slow or wrong leaves the study as it was."""

import json
import sys
from pathlib import Path

import msgspec
import pytest
import small_study
from parties import Author

from ledger.format import canonical
from ledger.format.events import Statement
from ledger.format.signing import Signer
from ledger.store.reader import Reader
from ledger.studies import operations
from ledger.trust.evaluator import client, remotes


def python(code):
    return [sys.executable, "-S", "-c", code]


def assert_waits_unchanged(relic, author, command, said, status=2):
    before = Reader(author.path).chain.head
    relic("evaluator", "add", "lab", "--key", author.operator.key, "--timeout", 1, "--", *command)
    failed = relic("open", "small", "admission", status=status)
    assert failed.out == "" and failed.err.startswith("Waiting: ") and said in failed.err
    assert "\x1b" not in failed.err
    assert Reader(author.path).chain.head == before
    assert "evaluator send small" in relic("status").out
    assert not (author.home.folder / "keys" / "evaluator.secret").exists()


@pytest.fixture
def asking(author):
    author.register()
    author.freeze()
    author.ask()
    return author


@pytest.mark.parametrize(
    ("command", "said", "status"),
    [
        (["no-such-program"], "could not be started", 2),
        (python("import sys; sys.exit('No route\\x1b[2J')"), "status 1 (No route", 2),
        (python("import time; time.sleep(60)"), "did not reply within 1 s", 2),
        (python("pass"), "it is empty", 2),
        (python("print('Welcome!')"), "Welcome!", 2),
        (python("print('{}')"), "holds no answer", 2),
        (python("print('[' * 100_000)"), "not what", 2),
        (python("import time; print('y' * 5_000_000); time.sleep(60)"), "limit of 4 MiB", 2),
        (python("""print('{"refused": "Not today."}')"""), "Not today.", 3),
    ],
)
def test_an_evaluator_that_is_down_slow_or_garbled(relic, asking, command, said, status):
    assert_waits_unchanged(relic, asking, command, said, status)


@pytest.mark.parametrize(
    ("changes", "signer", "said"),
    [
        ({}, "a stranger", "not signed by the evaluator"),
        ({"values": {"partition:admission": "0" * 64}}, "lab", "not the secret"),
        ({"values": {}}, "lab", "says nothing of"),
        ({"request": "0" * 64}, "lab", "another request"),
    ],
)
def test_an_evaluator_that_is_wrong(relic, asking, operator, changes, signer, said):
    honest = msgspec.convert(json.loads(operator.reply(asking.request()))["statement"], Statement)
    seed = operator.home.secret("evaluator.key") if signer == "lab" else bytes(range(32))
    wrong = Statement.sign(msgspec.structs.replace(honest.answer, **changes), Signer(seed))
    Path("wrong.json").write_bytes(canonical.encode({"statement": wrong}))
    assert "Nothing was changed" in relic("evaluator", "receive", "wrong.json", status=2).err
    assert_waits_unchanged(relic, asking, ["cat", "wrong.json"], said)


def test_a_study_goes_on_once_its_evaluator_is_back_even_if_an_answer_was_lost(relic, asking):
    lost = json.loads(asking.operator.reply(asking.request()))["statement"]["answer"]
    relic("evaluator", "add", "lab", "--", *asking.operator.command)
    assert "Nothing is waiting" in relic("evaluator", "send").out
    secret = Reader(asking.path).state.study("small").draws["admission"].secret
    assert lost["values"] == {"partition:admission": secret}


def test_an_older_request_is_settled_first(relic, author, operator):
    author.abstain("first", size=12)
    author.register("second", size=24)
    operations.abandon(author.writer, "second", "Wrong items.", {})
    operator.reply(author.request("second"))
    relic("evaluator", "add", "lab", "--", *operator.command)
    small_study.register(author.writer, "third", size=24, evaluator="lab")
    assert not any(study.waiting for study in author.writer.state.studies.values())
    relic("verify", "--trust", "lab")


def test_it_never_falls_back_to_the_local_evaluator(relic, asking):
    client.evaluator_key(asking.home)
    relic("evaluator", "remove", "lab")
    said = relic("open", "small", "admission", status=2).err
    assert f"evaluator add NAME --key {asking.operator.key}" in said
    assert "admission" not in Reader(asking.path).state.study("small").draws


def test_a_command_is_not_given_to_a_shell(relic):
    assert "gave no key" in relic("evaluator", "add", "x", "--", "echo", "$(>made)", status=2).err
    assert not Path("made").exists() and relic("evaluator", "--json").json == {"evaluators": []}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_is_taken_as_mail_and_editors_save_it_and_only_once(relic, asking, encoding):
    answer = json.loads(asking.operator.reply(asking.request()))
    text = json.dumps(answer, indent=2).replace("\n", "\r\n")
    Path("answer.txt").write_bytes(text.encode(encoding))
    assert "is on record" in relic("evaluator", "receive", "answer.txt").out
    assert "already on record" in relic("evaluator", "receive", "answer.txt").out


def test_an_answer_to_another_ledger_is_refused(relic, asking, operator, tmp_path):
    Author(tmp_path / "other.duckdb", operator).register()
    assert "answers no request" in relic("evaluator", "receive", "answer.json", status=2).err


def test_a_name_keeps_its_key_and_an_unknown_name_registers_nothing(relic, author):
    other = Signer(bytes(range(32))).key
    assert "already set up" in relic("evaluator", "add", "lab", "--key", other, status=2).err
    assert "not a key" in relic("evaluator", "add", "new", "--key", "abc", status=2).err
    assert "small order" in relic("evaluator", "add", "new", "--key", "0" * 64, status=2).err
    assert remotes.names(author.home) == ["lab"]
    assert "lab" in relic("register", "b5", "--evaluator", "lba", status=2).err
    assert Reader(author.path).state.studies == {}
