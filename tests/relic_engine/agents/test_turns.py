from pathlib import Path

import pytest

from ledger import BadInput, CheckFailed
from relic_engine.agents import Turn, transcripts
from relic_engine.agents.redaction import Redactor
from relic_engine.agents.transcripts import BadTurn, TranscriptRecorder, totals
from relic_engine.studies import attempts
from relic_engine.studies.transcripts import transcript_of

TALKER = """
from relic_engine.agents import Turn

class Agent:
    def __init__(self, episode, arm):
        self.episode, self.chat = episode, []

    def act(self, view):
        self.chat.append({"role": "user", "content": view.observation})
        spent = {"tokens": 7, "cost": 0.1, "undeclared": 1}
        if not view.history:
            return "think: " + "long " * 200
        if len(view.history) == 1:
            assert len(view.history[0][1]) > 1000 and view.observation == "OK."
            return Turn("look", f"{self.episode.game} {self.episode.repeat}", self.chat, spent)
        return Turn("dance" if len(view.history) == 2 else None, "", self.chat, spent)
"""
METRICS = {"tokens": "whole", "cost": "decimal"}


def transcript(bench, repeat=0):
    study = bench.book.study("s")
    item = study.draws["admission"].items[0]
    return item, transcript_of(study, "admission", "a", item, repeat)


def test_a_class_thinks_talks_and_reports_metrics_that_a_gate_uses(bench):
    declared = bench.declare(TALKER, metrics=METRICS, repeats=2)
    declared["gates"][0] |= {"metric": "cost", "of": "mean", "at_least": "0.3", "at_most": "0.3"}
    declared["arms"]["chance"] = {"policy": {"kind": "random"}}
    declared["partitions"]["admission"]["arms"].append("chance")
    bench.book.register(declared, seed=1)
    verdict = bench.run()
    assert verdict.decision == "admitted"
    columns = bench.columns()
    assert [set(columns[name]) for name in ("steps", "invalid", "tokens", "cost")] == [
        {2}, {1}, {21}, {"0.3"},
    ]  # fmt: skip
    assert bench.columns("chance")["cost"] == ["0", "0"]
    item, seen = transcript(bench, repeat=1)
    assert [(move.step, move.command) for move in seen.moves] == [
        (None, None), (1, "look"), (2, "dance"), (None, None),
    ]  # fmt: skip
    thought, look, dance, _ = seen.moves
    assert len(thought.thought) == 999 and look.thought == f"{item} 1"
    assert [message["content"] for message in look.messages] == [seen.opening, "OK."]
    assert (dance.repeated, len(dance.messages), dance.observation) == (2, 1, "Nothing happens.")
    said = " ".join(verdict.context)
    assert "each episode started afresh" in said and "cost is what the agents reported" in said
    assert bench.book.replay().by_recorded_commands == {"s": 4}


@pytest.mark.parametrize(
    ("column", "forged", "where"),
    [
        ("tokens", lambda cell: cell - 1, "tokens"),
        ("observations", lambda cell: [*cell[:-1], "You won."], "step 2"),
        ("turns", lambda cell: [{**turn, "step": 3} for turn in cell], "out of place"),
    ],
)
def test_replay_finds_a_forged_transcript(bench, monkeypatch, column, forged, where):
    honest = attempts.steps.results

    def results(study, partition, arm, table):
        return honest(study, partition, arm, table | {column: [forged(table[column][0])]})

    with monkeypatch.context() as patch:
        patch.setattr(attempts.steps, "results", results)
        bench.run(TALKER, metrics=METRICS)
    with pytest.raises(CheckFailed, match=where):
        bench.book.replay()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metrics": {"sucess": "truth"}}, "Did you mean 'success'"),
        ({"metrics": {"turns": "whole"}}, "rename that metric"),
        ({"withhold": ["admisible"]}, "Did you mean 'admissible'"),
        ({"function": "act"}, "either a `function` or a `class`"),
        ({"metrics": METRICS, "on_error": {"cost": True}}, "cost must be a decimal"),
    ],
)
def test_a_mistaken_declaration_is_refused_before_it_is_signed(bench, options, words):
    with pytest.raises(BadInput, match=words):
        bench.register(TALKER, **options)
    assert not Path("relic.duckdb").exists()


def test_an_agent_that_only_thinks_runs_out_of_turns(bench):
    verdict = bench.run("def act(view, arm): return 'Think: hm'", max_turns=5, metrics=METRICS)
    assert bench.columns()["steps"] == [0, 0] and len(bench.columns()["turns"][0]) == 5
    assert any("Never reported, and so 0, for: a." in said for said in verdict.context)


def test_what_is_withheld_cannot_be_read_and_the_verdict_says_so(bench):
    code = """
class Agent:
    def __init__(self, episode, arm):
        assert episode.name is None and episode.task_type is None

    def act(self, view):
        assert [field for field in view if field is not None] == [view.observation]
        for name in ("task", "admissible", "memory", "holds_target"):
            assert "withholds" in reason(lambda: getattr(view, name))
        return reason(lambda: view.options("go to"))

def reason(read):
    try:
        read()
    except Exception as error:
        return str(error)
"""
    verdict = bench.run(code, withhold=["admissible", "task"], horizon=1)
    assert "withholds 'admissible'" in bench.columns()["commands"][0][0]
    assert "Shown to a: only the game's text; each episode started afresh." in verdict.context


def test_no_key_reaches_the_ledger_or_the_screen(bench, monkeypatch, caplog):
    monkeypatch.setenv("MY_API_KEY", "from-the-environment")
    code = """
import os
from relic_engine.agents import Turn
first = iter([True])
def act(view, arm):
    key = os.environ["MY_API_KEY"]
    if view.history and next(first, False):
        raise ValueError(f"401 for {key}")
    message = {
        "role": "user",
        "content": [{"text": "sent in-a-header", "headers": {"X-Anything": "in-a-part"}}],
        "extra_headers": {"Authorization": "Bearer in-a-header"},
        "api_key": "in-a-field",
    }
    return Turn(f"say {key}", "Incorrect key sk-proj-abcdefghijklmnop1234", [message])
"""
    bench.run(code, on_error={"success": False})
    bench.book.export("s.jsonl")
    written = Path("s.jsonl").read_text() + caplog.text
    assert "401 for [redacted]" in caplog.text and "sent [redacted]" in written
    for secret in ("from-the-environment", "in-a-header", "in-a-part", "in-a-field", "sk-proj"):
        assert secret not in written
    bench.book.replay()


KEY = "k3y0123456789abcdef"


@pytest.mark.parametrize(
    "environment",
    [
        {"OPENAI_API_KEY_2": KEY},
        {"AZURE_KEY2": KEY},
        {"OPENAI_API_KEYS": f"another-key-1, {KEY}"},
        {"DB_PASS": KEY},
        {"OPENAI_BASE_URL": f"https://me:{KEY}@host/v1"},
    ],
)
def test_keys_are_found_in_the_environment_as_people_keep_them(environment):
    assert Redactor(environment)(f"sent {KEY}") == "sent [redacted]"


@pytest.mark.parametrize(
    "text",
    [
        f"401 for https://host/v1?key={KEY}&a=1",
        f"https://host/v1?access_token={KEY}",
        f"https://me:{KEY}@host",
        f"{{'token': '{KEY}'}}",
        f'"{{\\"api_key\\": \\"{KEY}\\"}}"',
        f"authorization: bearer {KEY}",
        f"Authorization: Token {KEY}",
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{KEY}",
    ],
)
def test_keys_are_found_in_an_error_that_a_thought_quotes(text):
    assert KEY not in Redactor({})(text)


def test_a_headers_key_is_redacted_wherever_it_turns_up_and_prose_is_kept():
    prose = "Take keychain 1. The secret: countertop_1 is the key=keychain_2, one token: 12345678"
    for headers in ({"X-Auth": f"Token {KEY}"}, [("x-api-key", KEY)]):
        recorder = TranscriptRecorder({})
        recorder.add(0, Turn("look", f"{prose} {KEY}", [{"role": "user", "headers": headers}]))
        assert recorder.turns[0].thought == f"{prose} [redacted]"


class Reply:
    """As the objects of API clients are."""

    def __iter__(self):
        return iter({"role": "assistant", "content": None, "tool_calls": [self]}.items())

    def model_dump(self):
        return {"function": "go", "socket": object()}


def test_a_clients_own_objects_are_recorded_once_as_plain_data():
    recorder, chat = TranscriptRecorder({}), [{"role": "user", "content": "\ud800"}, Reply()]
    recorder.add(0, Turn("look", messages=chat))
    recorder.add(1, Turn("look", messages=chat))
    chat[0]["content"] = "edited"
    recorder.add(2, Turn("look", messages=chat))
    assert [(turn.repeated, len(turn.messages)) for turn in recorder.turns] == [
        (0, 2),
        (2, 0),
        (0, 2),
    ]
    assert recorder.turns[0].messages == (
        {"role": "user", "content": "?"},
        {"role": "assistant", "tool_calls": '[{"function": "go", "socket": "<object>"}]'},
    )
    with pytest.raises(BadTurn, match="plain data"):
        recorder.add(3, Turn("look", messages=["hello"]))


def test_text_past_a_limit_is_cut_with_a_marker_and_its_metrics_still_count():
    recorder = TranscriptRecorder(METRICS)
    assert recorder.command("x" * 501).endswith("x [cut: it had 501 characters]")
    for step in range(30):
        recorder.add(step, Turn("look", "\0" * 200_000, metrics={"tokens": 1}))
    first, last = recorder.turns
    assert first.thought.endswith("[cut: it had 200,000 characters]")
    assert last.thought == transcripts.FULL
    assert totals(recorder.turns, METRICS) == {"tokens": 30, "cost": "0"}


@pytest.mark.parametrize(
    "metrics", [{"tokens": 1.5}, {"cost": float("nan")}, {"cost": "dear"}, {"tokens": 10**12}]
)
def test_a_metric_of_the_wrong_type_is_an_error(metrics):
    with pytest.raises(BadTurn, match="is of type"):
        TranscriptRecorder(METRICS).add(0, Turn("look", metrics=metrics))
