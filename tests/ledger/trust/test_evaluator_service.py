"""The outside evaluator's side: whom it serves, what it remembers and what it refuses."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import small_study

from ledger.errors import BadInput, CheckFailed, Refused, Waiting
from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.toml import parse_declaration
from ledger.trust.evaluator import memory, messages

pytestmark = pytest.mark.slow

DIE_BEFORE_REPLYING = """
import os, sys
from ledger.trust.evaluator import server as service
from ledger.store.home import Home
service.reply_to(sys.stdin.buffer, Home(), {})
os._exit(9)
"""


def request_of(writer, name):
    with Path("request").open("wb") as file:
        messages.write_request(file, writer, writer.state.study(name))
    return Path("request").read_bytes()


def rival_requests(author, count):
    """Requests to open admission, each after freezing another program."""
    author.register()
    sealed, requests = author.backup(), []
    for program in range(count):
        author.restore(sealed)
        author.freeze(new=str(program))
        author.ask()
        requests.append(author.request())
    return requests


def register_on(author, name, ids, declaration=None):
    declared = declaration or small_study.declaration(name)
    operations.register(
        author.writer,
        lambda state: steps.registration(state, declared, {"id": ids}, source="numbers"),
        {},
        evaluator="lab",
    )


def test_it_serves_only_enrolled_ledgers_and_says_how_to_enrol(
    relic, author, operator, monkeypatch
):
    stranger = Writer.create_if_missing("stranger.duckdb")
    small_study.register(stranger, evaluator="lab")
    request = request_of(stranger, "small")
    ids = stranger.chain.ledger_id.encode(), author.writer.chain.ledger_id.encode()
    with pytest.raises(BadInput, match="not in its ledger"):
        operator.reply(request.replace(*ids, 1))

    monkeypatch.setenv("RELIC_HOME", str(operator.home.folder))
    refusal = relic("evaluate", "request", status=3).json["refused"]
    assert f"evaluator enrol {stranger.chain.ledger_id}" in refusal
    relic("evaluator", "enrol", stranger.chain.checkpoint.origin, "Bo")
    assert relic("evaluate", "request").json["statement"]["answer"]["sealed"] == 1
    assert relic("evaluator", "ledgers", ids[0].decode()).out == stranger.chain.checkpoint.note
    assert "Bo" in relic("evaluator", "ledgers").out


def test_enrolling_again_forgets_nothing_and_cannot_move_a_count(author, operator):
    author.register()
    ledger = author.writer.chain.ledger_id
    before = memory.recall(operator.home, ledger)
    assert memory.enrol(operator.home, ledger.upper(), "ADA") == before
    with pytest.raises(Refused, match="already counted for 'Ada'"):
        memory.enrol(operator.home, ledger, "Bo")
    with pytest.raises(BadInput, match="not a ledger's id"):
        memory.enrol(operator.home, "../keys/evaluator", "Bo")


def test_a_repeated_request_gets_the_same_answer(author, operator, monkeypatch):
    small_study.register(author.writer, evaluator="lab")
    request = author.request()
    answer = operator.reply(request)
    monkeypatch.setattr("ledger.trust.evaluator.answers.now", lambda: "2999-01-01T00:00:00Z")
    operations.note(author.writer, "small", "The first answer was lost.")
    assert operator.reply(author.request()) == answer
    author.receive(answer)
    author.freeze()
    author.open()
    assert operator.reply(request) == answer


def test_it_refuses_a_history_that_omits_an_answer(author, operator):
    ids = small_study.catalogue(24)["id"]
    register_on(author, "first", ids[:12])
    register_on(author, "second", ids[12:])
    assert "relic.request-2.jsonl" in str(list(Path().iterdir()))
    answer = operator.reply(author.request("second"))
    with pytest.raises(Refused, match="omits the answer that was given to 'first'"):
        operator.reply(request_of(author.writer, "second"))
    author.receive(answer)
    author.carry("second")
    assert author.writer.state.study("second").seals


def test_it_opens_nothing_that_the_rules_forbid(author, operator, monkeypatch):
    author.register()
    with monkeypatch.context() as patch:
        patch.setattr("ledger.rules.check.check_request", lambda study, partition: None)
        author.writer.append([Draft(bodies.Requested("admission", study="small"))])
        request = request_of(author.writer, "small")
    before = memory.every(operator.home)
    with pytest.raises(CheckFailed, match="has frozen nothing"):
        operator.reply(request)
    assert memory.every(operator.home) == before


def test_it_answers_only_open_requests_that_name_its_key(author, operator):
    local = Draft(bodies.Requested(study="small"))
    author.register(evaluator=None)
    author.writer.append([local])
    with pytest.raises(Refused, match="not an open request to this evaluator"):
        operator.reply(request_of(author.writer, "small"))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda request: b"", "not a request"),
        (lambda request: b'{"a":' + b"[" * 100_000, "not a request"),
        (lambda request: request.partition(b"\n")[2], "not a request"),
        (lambda request: b"\xff\xfe" + request, "not a request"),
        (lambda request: request.partition(b"\n")[0], "checkpoint is missing"),
        (lambda request: request[:-40], "Not intact"),
        (lambda request: request.replace(b'"at_least":2', b'"at_least":1'), "signature"),
    ],
)
def test_a_damaged_request_is_refused_and_forgotten(author, operator, damage, said):
    small_study.register(author.writer, evaluator="lab")
    with pytest.raises((BadInput, CheckFailed), match=said):
        operator.reply(damage(author.request()))
    assert memory.every(operator.home)[0].answers == {}
    author.receive(operator.reply(b"\xef\xbb\xbf" + author.request().replace(b"\n", b"\r\n")))


def test_it_remembers_before_it_replies(author, operator):
    first, second = rival_requests(author, 2)
    dying = [*operator.command[:2], sys.executable, "-c", DIE_BEFORE_REPLYING]
    assert subprocess.run(dying, input=first).returncode == 9
    with pytest.raises(Refused, match="does not extend"):
        operator.reply(second)
    assert "statement" in json.loads(operator.reply(first))


def test_it_gives_no_answer_that_it_could_not_store(relic, author, operator, monkeypatch):
    def full(home, known):
        raise OSError(28, "No space left on device")

    small_study.register(author.writer, evaluator="lab")
    monkeypatch.setenv("RELIC_HOME", str(operator.home.folder))
    monkeypatch.setattr(memory, "store", full)
    assert relic("evaluate", "relic.request-2.jsonl", status=2).out == ""


def test_a_damaged_memory_answers_nothing(author, operator):
    (request,) = rival_requests(author, 1)
    (file,) = (operator.home.folder / "enrolled").glob("*.json")
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(BadInput, match="damaged"):
        operator.reply(request)


def test_of_rival_requests_in_processes_at_once_only_one_is_answered(author, operator):
    requests = rival_requests(author, 3) * 2
    # Each process dawdles between reading and writing its memory, where a missing lock would show.
    slowed = (
        "import sys, time; from ledger.trust.evaluator import memory; from tui.cli import run;"
        " store = memory.store; memory.store = lambda *a: (time.sleep(1), store(*a));"
        " sys.exit(run(['evaluate']))"
    )

    def send(request):
        command = [*operator.command[:2], sys.executable, "-c", slowed]
        return subprocess.run(command, input=request, capture_output=True)

    with ThreadPoolExecutor(len(requests)) as pool:
        replies = list(pool.map(send, requests))
    assert sorted(reply.returncode for reply in replies) == [0, 0, 3, 3, 3, 3]
    assert len({reply.stdout for reply in replies if not reply.returncode}) == 1


def test_a_value_that_the_operator_keeps_stays_hidden_until_confirmation(
    relic, author, operator, monkeypatch
):
    text = small_study.DECLARATION.format(name="small", margin=2)
    text = text.replace("old = {} }", 'old = {}, best = { sequestered = "prompt" } }')
    declared = parse_declaration(text.replace('["new"]', '["new", "best"]'), "small")
    register_on(author, "small", small_study.catalogue()["id"], declared)
    with pytest.raises(BadInput, match="keeps nothing called 'prompt'"):
        author.carry()

    monkeypatch.setenv("RELIC_HOME", str(operator.home.folder))
    Path("prompt.json").write_text('\ufeff{"text": "open sesame", "heat": 0.50}', encoding="utf-8")
    relic("evaluator", "keep", "prompt", "prompt.json")
    Path("prompt.json").write_text('{"text": "changed"}')
    relic("evaluator", "keep", "prompt", "prompt.json", status=3)
    author.carry()
    author.freeze()
    author.open()
    author.judge(new=4)
    author.carry()
    assert b"sesame" not in b"".join(author.writer.lines())
    author.open("confirmation")
    revealed = author.writer.state.study("small").revealed["best"].body.value
    assert revealed == {"text": "open sesame", "heat": "0.50"}


def test_it_is_sent_only_what_it_has_not_seen(author):
    author.register()
    author.freeze()
    author.ask()
    header, *sent = author.request().splitlines()
    assert json.loads(header)["after"]["seq"] == 2
    assert sent == list(author.writer.lines())[3:]
    author.carry()


def test_without_its_copy_it_asks_for_the_whole_ledger(relic, author, operator, monkeypatch):
    author.register()
    author.freeze()
    author.ask()
    Path("request").write_bytes(author.request())
    memory.mirror_path(operator.home, author.writer.chain.ledger_id).unlink()
    monkeypatch.setenv("RELIC_HOME", str(operator.home.folder))
    refusal = relic("evaluate", "request", status=3).out
    with pytest.raises(Waiting, match="writes a whole one"):
        author.receive(refusal.encode())
    assert author.request().splitlines()[1:] == list(author.writer.lines())
    author.carry()
