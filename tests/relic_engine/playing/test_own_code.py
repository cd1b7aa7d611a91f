import json
import subprocess
import sys
from pathlib import Path

import pytest

from ledger.store.reader import Reader
from relic_engine.playing import jobs

pytestmark = pytest.mark.slow

STUDY = """
name = "s"
metrics = {{ success = "truth", invalid = "whole", steps = "whole" }}
utilities.reward = ["success", "-steps"]
partitions.admission = {{ size = 3, arms = ["mine"] }}
gates = [{{ name = "g", kind = "bound", arm = "mine", metric = "success", at_least = 1 }}]
{more}
[arms.mine]
repeats = {repeats}
policy = {{ {policy} }}

[runner]
task_types = ["pick_and_place_simple"]
horizon = {horizon}
{runner}
"""
SCORED = ", on_error = { success = false, steps = 99 }"
SEARCH = """
from pathlib import Path
Path("loaded").touch()

def last(view):
    unvisited = [go for go in view.options("go to") if go.receptacle not in view.memory.visited]
    return unvisited[-1].text if unvisited else None

def seen(view):
    return view.takeable_targets()
"""
CODE = ("--code", "mine.py")


@pytest.fixture
def study(relic):
    def register(code, policy, repeats=1, horizon=4, more="", runner="", status=0):
        Path("mine.py").write_text(code)
        fields = {"repeats": repeats, "horizon": horizon, "more": more, "runner": runner}
        Path("s.toml").write_text(STUDY.format(policy=policy, **fields))
        return relic("register", "s.toml", "--seed", 1, *CODE, status=status)

    return register


def agent(more=""):
    return f'kind = "agent", function = "act"{more}'


def state():
    return Reader("relic.duckdb").state.study("s")


def columns():
    return state().sheets["admission"]["mine"].columns


def test_own_fragments_are_bound_at_registration_and_loaded_only_when_named(study, relic):
    study(SEARCH, 'kind = "program", fragments = ["last"], stop = "seen"', horizon=40)
    Path("loaded").unlink()
    assert "--code" in relic("run", "s", status=2).err
    for changed in (SEARCH + "# changed", SEARCH + "def broken(", SEARCH.replace("last", "other")):
        Path("mine.py").write_text(changed)
        assert "has changed" in relic("run", "s", *CODE, status=3).err
    assert not Path("loaded").exists() and state().freeze is None
    Path("moved.py").write_bytes(SEARCH.replace("\n", "\r\n").encode("utf-8-sig"))
    relic("step", "s", "--code", "moved.py")
    relic("run", "s", *CODE, status=3)
    assert not state().asked
    relic("run", "s", "--code", "moved.py")
    assert state().decision == "admitted"
    Path("loaded").unlink()
    for command in ("verify", "status"):
        relic(command)
    assert "--code" in relic("replay", status=2).err
    assert not Path("loaded").exists()
    assert relic("replay", "--code", "moved.py").out.startswith("Reproduced.")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("\ndef last(:", "mine.py, line 2: SyntaxError"),
        ("\nimport absent_module", "mine.py, line 2: ModuleNotFoundError"),
        ("import sys\nsys.exit(0)", "mine.py, line 2: SystemExit"),
        ("\ndef last(): pass", "mine.py, line 2: last(view) fails"),
        ("def last(view):\n    1 / 0", "mine.py, line 2: ZeroDivisionError"),
        ("def last(view): return 3", "mine.py, line 1: last returned"),
        ("async def last(view): pass", "not be async"),
        ("def lsat(view): pass", "Did you mean 'lsat'?"),
        ("from os.path import basename as last", "would not bind it"),
        ("def last(view): pass\ndef goDestination(view): pass", "is built in, so give"),
    ],
)
def test_code_that_cannot_be_used_is_refused_before_anything_is_signed(study, code, words):
    assert words in study(code, 'kind = "program", fragments = ["last"]', status=2).err
    assert not Path("relic.duckdb").exists()


def test_what_an_agents_libraries_print_never_mixes_with_json(study):
    study("import os\ndef act(view):\n    print('own')\n    os.system('echo child')", agent())
    command = [sys.executable, "-m", "tui", "run", "s", "--json", *CODE]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["studies"][0]["decision"] == "abstained"
    assert "own" in done.stderr and "child" in done.stderr


def test_a_killed_run_repeats_no_finished_episode_and_its_attempt_shows(study, relic):
    code = """
import os, random
def act(view):
    if not view.history:
        with open("calls", "a+") as calls:
            calls.write("x")
        if os.path.getsize("calls") == 4:
            os._exit(9)
    return random.choice(view.admissible)
"""
    study(code, agent(), repeats=2)
    assert subprocess.run([sys.executable, "-m", "tui", "run", "s", *CODE]).returncode == 9
    finished = [each for each in columns()["commands"] if each]
    assert len(finished) == 3 and state().decision == "pending"
    Path("mine.py").write_text(code + "#")
    assert "Rule 4" in relic("run", "s", *CODE, status=3).err
    Path("mine.py").write_text(code)
    assert "started and never finished: 1." in relic("run", "s", *CODE, "--jobs", 2).out
    assert columns()["commands"][:3] == finished and len(Path("calls").read_text()) == 7
    Path("mine.py").unlink()
    assert "6 episodes of agents were replayed by giving the game" in relic("replay").out
    relic("verify")


def test_whatever_an_agent_raises_or_returns_is_scored_as_declared(study, relic):
    code = """
import asyncio, ledger
class Mute(Exception):
    def __str__(self): raise ValueError
answers = iter([
    TimeoutError("its own"), SystemExit(0), asyncio.CancelledError(), ledger.Refused("hunter2"),
    Mute(), StopIteration(), 3, b"look", ["look"], "", "\\ud800\\x00\\x1b[2J\\n", "x" * 10**7,
])
def act(view):
    print("thinking")
    if view.history:
        return None
    if isinstance(answer := next(answers), BaseException):
        raise answer
    return answer
"""
    study(
        code, agent(SCORED + ", timeout_seconds = 60"), repeats=4, runner="pause_after_errors = 10"
    )
    outcome = relic("run", "s", *CODE, "--json")
    assert columns()["failure"] == ["error"] * 9 + [""] * 3
    assert columns()["steps"] == [99] * 9 + [1] * 3 and columns()["invalid"][9:] == [1] * 3
    assert any("scored as declared: 9." in said for said in outcome.json["studies"][0]["context"])
    relic("replay", "--out", "s.jsonl")
    assert "hunter2" not in Path("s.jsonl").read_text()


def test_without_on_error_a_failure_stops_the_run_and_stays_on_record(study, relic):
    study("def act(view):\n    raise TimeoutError('of the host')", agent())
    assert "mine.py, line 2: TimeoutError: of the host" in relic("run", "s", *CODE, status=2).err
    assert "never finished: 1." in relic("status", "s").out


def test_a_closed_stdout_is_not_scored_as_the_agents_error(study, relic):
    study("def act(view):\n    print('Hm.', flush=True)\n    return 'look'", agent(SCORED))
    command = [sys.executable, "-m", "tui", "run", "s", *CODE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        running.stdout.close()
        assert b"not scored" in running.stderr.read()
    assert (running.returncode, state().decision) == (2, "pending")
    relic("run", "s", *CODE)
    assert columns()["invalid"] == [0, 0, 0] and columns()["steps"] == [4, 4, 4]


def test_a_timeout_is_scored_and_replayed(study, relic):
    code = """
import threading
late = iter([True])
def act(view):
    if len(view.history) == 2 and next(late, False):
        threading.Event().wait(5)
    return "look"
"""
    study(code, agent(SCORED + ", timeout_seconds = 1"))
    relic("run", "s", *CODE)
    assert columns()["failure"] == ["timeout", "", ""]
    assert columns()["commands"][0] == ["look", "look"]
    relic("replay")


def test_asserted_settings_reach_the_agent_as_they_were_written(study, relic):
    settings = ', asserted = { model = "4.1", temperature = 0.7, stops = [1e0] }'
    study("def act(view): pass", agent(settings))
    assert "act(view, model=..., " in relic("run", "s", *CODE, status=2).err
    assert state().freeze is None
    Path("mine.py").write_text("def act(view, **settings):\n    return repr(settings)")
    assert "word, not by content: the settings of mine" in relic("run", "s", *CODE).out
    assert columns()["commands"][0][0] == "{'model': '4.1', 'stops': [1.0], 'temperature': 0.7}"
    relic("replay")


def test_a_grammar_of_11880_programs_costs_its_distinct_behaviours(study, relic, monkeypatch):
    kinds = ["cabinet", "countertop", "desk", "bed", "drawer", "shelf", "sidetable", "sofa"]
    code = f"""
def go_to(kind):
    def fragment(view):
        for go in view.options("go to"):
            if go.receptacle_type == kind and go.receptacle not in view.memory.visited:
                return go.text
    return fragment
{", ".join(kinds)} = map(go_to, {kinds})
"""
    built_in = ["openUnvisited", "goUnvisitedAny", "goNonDestination", "goDestination"]
    runner = f"""fragments = {built_in + kinds}
program_length = 4
samples = [{{ name = "a", partition = "pool", choose = "disagreement", size = 3 }}]
proposals = [{{ name = "p", on = "a", ranks = "classes", utility = "reward" }}]"""
    policy, pool = 'kind = "proposed", proposal = "p"', "partitions.pool.size = 4"
    study(code, policy, horizon=30, more=pool, runner=runner)
    steps, step = [], jobs.episodes.GameRun.step
    monkeypatch.setattr(jobs.episodes.GameRun, "step", lambda *call: steps.append(step(*call)))
    relic("run", "s", *CODE)
    proposed = state().proposals["p"]
    episodes = proposed.tables["episodes"]
    assert proposed.body.detail["programs"] == 11880
    assert sum(map(len, episodes["programs"])) == 3 * 11880 > 10 * len(episodes["steps"])
    assert 0 < len(steps) <= sum(episodes["steps"]) + sum(columns()["steps"])
    relic("replay", *CODE)
