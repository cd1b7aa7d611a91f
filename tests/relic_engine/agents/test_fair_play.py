import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from released import as_format_1

from ledger import BadInput, CheckFailed
from relic_engine import Ledger
from relic_engine.agents.fair_play import ErrorWatch
from relic_engine.studies import attempts

pytestmark = pytest.mark.slow

SCORED = {"success": False}
QUOTA = """
import os
def act(view, arm):
    with open("calls", "a") as calls:
        calls.write(arm)
    if os.path.getsize("calls") > int(open("quota").read()):
        raise RuntimeError("The quota is spent")
"""


@pytest.mark.parametrize("concurrency", [1, 5])
@pytest.mark.parametrize("quota", [12, 21])
def test_a_spent_quota_pauses_the_study_and_scores_nothing(bench, concurrency, quota):
    Path("quota").write_text(str(quota))
    bench.register(QUOTA, arms="ab", size=12, on_error=SCORED)
    for _ in range(2):
        with pytest.raises(BadInput, match=r"paused .* The quota is spent"):
            bench.run(play={"concurrency": concurrency})
    assert {*bench.columns("a")["failure"], *bench.columns("b")["failure"]} <= {"", None}
    assert 24 - quota <= len(bench.book.missing("s")) < 24 - quota + concurrency
    Path("quota").write_text("1000")
    said = " ".join(bench.run().context)
    assert "never finished" in said and "scored as declared" not in said
    bench.book.replay()


def test_errors_that_are_scored_at_the_authors_word_show_beside_the_verdict(bench):
    Path("quota").write_text("1")
    verdict = bench.run(QUOTA, size=5, on_error=SCORED, play={"score_errors": True})
    assert any("had 4 of those scored with no check" in said for said in verdict.context)
    assert not bench.book.context.score_errors
    bench.book.replay()


def test_scattered_errors_do_not_pause_however_early_they_end():
    watch = ErrorWatch(3)
    numbers = list(range(12))
    watch.start("a", 11)
    for number in numbers[::2]:
        watch.fail("a", number, number, when=1)
    assert [watch.succeed("a", number, 2) for number in numbers[1::2]] == [[]] * 6
    assert watch.succeed("a", 12, 3) == numbers[::2] and not watch.outage


@pytest.mark.parametrize(("last_asked", "scored"), [(1, []), (3, [0, 2, 4])])
def test_an_answer_that_was_on_its_way_does_not_hide_an_outage_at_the_end(last_asked, scored):
    watch = ErrorWatch(3)
    watch.start("a", 5)
    for number in (0, 2, 4):
        watch.fail("a", number, number, when=2)
        watch.succeed("a", number + 1, last_asked)
    assert watch.finish() == scored


def test_arms_take_turns_in_an_order_that_replay_checks(bench, monkeypatch):
    Path("quota").write_text("1000")
    honest = attempts.playing_order
    monkeypatch.setattr(attempts, "playing_order", lambda *given: list(honest(*given))[::-1])
    bench.run(QUOTA, arms="ab", size=10)
    calls = Path("calls").read_text()
    assert {calls[at : at + 2] for at in range(0, 20, 2)} == {"ab", "ba"}
    with pytest.raises(CheckFailed, match="the order of play"):
        bench.book.replay()


COUNTING = {
    "agent.py": """
import importlib.util, os, sys
from .deep import count

sys.path.append(os.path.abspath("code/deep"))
import count as by_path
tally = importlib.import_module("tally")
assert by_path is count and importlib.util

def load(arm):
    with open("loads", "a") as loads:
        loads.write(arm)
    return arm.upper()

class Agent:
    def __init__(self, episode, arm):
        self.said = f"{episode.resources} {count.up()} {len(tally.seen)}"

    def act(self, view):
        return self.said
""",
    "tally.py": "seen = []",
    "deep/count.py": "from tally import seen\ndef up():\n    seen.append(1)\n    return len(seen)",
    "train.py": "raise SystemExit('nothing imports this')",
}


@pytest.mark.parametrize(("keeps", "counts"), [(False, [1, 1, 1]), (True, [1, 2, 3])])
def test_state_passes_between_episodes_only_if_declared_and_never_between_arms(
    bench, keeps, counts, monkeypatch
):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    modules = set(sys.modules)
    verdict = bench.run(COUNTING, arms="ab", size=3, horizon=1, setup="load", keeps_state=keeps)
    for arm in "ab":
        assert bench.columns(arm)["commands"] == [[f"{arm.upper()} {n} {n}"] for n in counts]
    assert sorted(Path("loads").read_text()) == ["a", "b"]
    assert ("state could pass" in " ".join(verdict.context)) == keeps
    assert not [name for name in set(sys.modules) - modules if name.startswith("relic_user")]


def test_a_module_beside_the_code_must_be_given_too(bench, monkeypatch):
    Path("unbound_helper.py").write_text("")
    monkeypatch.syspath_prepend(".")
    bench.register("import unbound_helper\ndef act(view, arm): pass")
    with pytest.raises(BadInput, match=r"unbound_helper\.py was not given with --code"):
        bench.run()
    assert bench.book.run("s", code=["code", "unbound_helper.py"]).decision == "abstained"


@pytest.mark.parametrize(
    "code",
    [
        "import threading\nall_in = threading.Barrier(6)\n"
        "def act(view, arm):\n    all_in.wait(20)\n    return 'look'",
        "import asyncio\nall_in = asyncio.Barrier(6)\n"
        "async def act(view, arm):\n"
        "    await asyncio.wait_for(all_in.wait(), 20)\n    return 'look'",
    ],
)
def test_plain_and_async_agents_play_at_once(bench, code):
    bench.run(code, size=12, play={"concurrency": 6})
    assert bench.columns()["steps"] == [4] * 12


def test_an_async_agent_is_cancelled_when_late_and_cannot_stop_the_others(bench):
    code = """
import asyncio
class Agent:
    def __init__(self, episode, arm):
        self.repeat, self.loop = episode.repeat, asyncio.get_running_loop()

    async def act(self, view):
        if self.repeat == 0:
            raise SystemExit
        await asyncio.sleep(60 * (self.repeat == 2))
"""
    options = {"size": 1, "repeats": 4, "timeout_seconds": 1, "on_error": SCORED}
    bench.run(code, play={"concurrency": 4}, **options)
    assert bench.columns()["failure"] == ["error", "", "timeout", ""]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_repeats_no_finished_episode(bench, stop):
    code = """
import os, time
class Agent:
    def __init__(self, episode, arm):
        with open("started", "a") as started:
            started.write(f"{episode.repeat} ")
        time.sleep(60 * (episode.repeat >= 6 and not os.path.exists("again")))

    def act(self, view):
        return "look"
"""
    bench.register(code, size=1, repeats=12)
    command = [sys.executable, "-m", "tui", "run", "s", "--code", "code", "--concurrency", "4"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        started = Path("started")
        while not started.exists() or len(started.read_text().split()) < 10:
            assert running.poll() is None, running.stderr.read()
            time.sleep(0.05)
        running.send_signal(stop)
        assert running.wait(20)
    Path("again").touch()
    assert "Attempts that were started and never finished: 4." in bench.run().context
    assert sorted(map(int, started.read_text().split())) == sorted([*range(12), 6, 7, 8, 9])


def test_progress_shows_through_a_pipe(bench, relic, monkeypatch):
    monkeypatch.setattr("tui.cli.output._PROGRESS_SECONDS", 0)
    bench.register("import time\ndef act(view, arm): time.sleep(0.2)")
    assert "admission games: 1 of 2 after" in relic("run", "s", "--code", "code").err


def test_a_pending_study_of_format_1_keeps_its_rules(bench):
    code = "def act(view, arm): return 1 / 0 if view.history else 'think: ' + 'x' * 600"
    bench.register(code, size=4, on_error=SCORED)
    as_format_1(bench.book.writer())
    bench.book = Ledger("old.duckdb")
    bench.book.run("s", code="code/agent.py")
    columns = bench.columns()
    assert columns["failure"] == ["error"] * 4 and columns["invalid"] == [1] * 4
    assert len(columns["commands"][0][0]) == 500 and "turns" not in columns
    bench.book.replay()


FLICKERING = """
import os
def act(view, arm):
    game = os.path.getsize(arm)
    with open(arm, "a") as calls:
        calls.write(".")
    if f"{arm}{game}" in open("refused").read().split():
        raise RuntimeError("The quota is spent")
"""


def _compared(bench, refused, at_least=1):
    """Two identical arms that take no step, unless an error scores four."""
    for name, text in {"a": "", "b": "", "refused": refused}.items():
        Path(name).write_text(text)
    declared = bench.declare(FLICKERING, arms="ab", size=8, on_error={"steps": 4})
    declared["utilities"] = {"short": ["-steps"]}
    declared["gates"] = [
        {"name": "g", "kind": "paired", "arm": "a", "over": "b", "utility": "short"}
        | {"at_least": at_least}
    ]
    bench.book.register(declared, seed=1)


@pytest.mark.parametrize("refused", ["b7", "b6 b7", "b0 b2 b4 a5", "b0 b1 b3 b4"])
def test_errors_that_would_pass_a_gate_pause_the_study(bench, refused):
    _compared(bench, refused)
    with pytest.raises(BadInput, match=r"paused.*'g' would pass only.*The quota is spent"):
        bench.run()
    assert len(bench.book.missing("s")) == len(refused.split())
    verdict = bench.run()
    assert verdict.decision == "abstained" and "scored as" not in " ".join(verdict.context)
    bench.book.replay()


def test_errors_that_pass_no_gate_are_scored(bench):
    _compared(bench, "b1 a3 b5", at_least=2)
    assert bench.run().decision == "abstained"
    assert bench.columns("b")["steps"] == [0, 4, 0, 0, 0, 4, 0, 0]
    bench.book.replay()


def test_scattered_errors_are_no_outage_when_they_are_played_again(bench):
    _compared(bench, "a0 a2 a4 a6 a7 b6 b7 a8 a9 a10")
    with pytest.raises(BadInput, match="close together"):
        bench.run()
    assert bench.run().decision == "abstained"
    assert bench.columns("a")["steps"] == [4, 0, 4, 0, 4, 0, 0, 0]
