import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from small_games import WORKSHOP, edited

from ledger.errors import BadInput
from relic_engine.games import reference, reference_pool, reference_worker
from relic_engine.games.catalogue import TASK_TYPES, open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import write_game
from relic_engine.games.reference import privileged_commands

pytestmark = pytest.mark.slow

COMMANDS = ["grab saw 2", "wipe saw 2", "walk to shed 1", "dump", "\udcff", "flip lamp 1"]


def play(file, engine="alfworld", commands=COMMANDS):
    game = start_game(file, engine)
    return [game.reset(), *map(game.step, commands)]


def test_copies_share_what_alfworld_has_answered(monkeypatch):
    asked = []

    def counting(method, file, commands):
        asked.append(commands)
        return reference_pool.ask(method, file, commands=commands)

    monkeypatch.setattr(reference, "ask", counting)
    game = start_game(WORKSHOP, "alfworld")
    game.step("grab saw 2")
    first, second = game.copy(), game.copy()
    assert game.step("dump") == first.step("dump")
    assert second.step("wipe saw 2") == play(WORKSHOP, "fast")[2]
    assert len(asked) == 4


def test_a_game_goes_on_after_forgetting_its_states(monkeypatch):
    monkeypatch.setattr(reference, "REMEMBERED_STATES", 2)
    assert play(WORKSHOP) == play(WORKSHOP, "fast")


def test_threads_do_not_corrupt_each_other():
    files = [WORKSHOP, edited(WORKSHOP, problem=("(dusty Saw_bar_a)", ""))]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(play, files)) == [play(file, "fast") for file in files]


def test_it_works_inside_a_daemonic_process():
    start_game(WORKSHOP, "alfworld")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(play, [WORKSHOP]) == play(WORKSHOP)


def test_a_game_that_crashes_alfworld_is_named_and_the_next_one_plays():
    unreachable = edited(WORKSHOP, problem=("(alarm) (exists", "(lit Saw_bar_a) (exists"))
    with pytest.raises(BadInput, match="ALFWorld cannot play the workshop"):
        start_game(unreachable, "alfworld")
    assert play(WORKSHOP) == play(WORKSHOP, "fast")


def test_a_missing_alfworld_is_named(tmp_path, monkeypatch):
    (tmp_path / "alfworld.py").write_text("raise ModuleNotFoundError('No module named alfworld')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(reference_pool, "_POOL", reference_pool._Pool())
    with pytest.raises(BadInput, match=r"not installed.*pip install"):
        start_game(WORKSHOP, "alfworld")


def test_nothing_is_left_behind_even_after_an_abrupt_exit(tmp_path):
    path, user = tmp_path / "game.tw-pddl", tmp_path / "user"
    path.write_bytes(write_game(WORKSHOP))
    user.mkdir()
    script = """
import os, sys, relic_engine
from relic_engine.games.reference_pool import _POOL
relic_engine.load_game(sys.argv[1], "alfworld")
print(_POOL._idle[0]._process.pid, flush=True)
os._exit(0)
"""
    environment = {k: v for k, v in os.environ.items() if k != "ALFWORLD_DATA"} | {
        "HOME": str(user)
    }
    worker = subprocess.check_output(
        [sys.executable, "-c", script, path], env=environment, text=True
    )
    deadline = time.monotonic() + 60
    # An ended process is no longer listed, or is listed as a zombie.
    while subprocess.getoutput(f"ps -o stat= -p {int(worker)}").strip()[:1] not in ("", "Z"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not list(user.iterdir())


def test_a_worn_worker_is_replaced_unnoticed():
    def worker():
        return reference_pool._POOL._idle[-1]

    start_game(WORKSHOP, "alfworld")
    first = worker()
    for number in range(reference_worker.STARTS + 1):
        commands = [f"wait {number}", "grab saw 2"]
        assert play(WORKSHOP, commands=commands) == play(WORKSHOP, "fast", commands)
    assert worker() is not first
    assert not first.is_running()


@pytest.mark.parametrize("kind", ["planner", "expert"])
def test_privileged_commands_win_and_keep_to_the_horizon(kind):
    catalogue, task = open_catalogue(None), "pick_and_place_simple"
    file = catalogue.game_file(catalogue.worlds([task])[0].id, task)
    commands = privileged_commands(file, kind, 100)
    assert play(file, "fast", commands)[-1].won
    assert privileged_commands(file, kind, 2) == commands[:2]


def test_the_expert_refuses_a_foreign_goal():
    with pytest.raises(BadInput, match="not a task that ALFWorld's expert knows"):
        privileged_commands(WORKSHOP, "expert", 50)


@pytest.mark.parametrize("task", TASK_TYPES)
def test_the_expert_wins_a_game_of_each_task_in_the_first_wording(official_games, task):
    catalogue = open_catalogue(official_games)
    files = (catalogue.game_file(world.id, task) for world in catalogue.worlds([task])[:3])
    assert any(
        play(file, "fast", privileged_commands(file, "expert", 80))[-1].won for file in files
    )


def test_a_planner_that_runs_out_of_time_is_scored_and_replay_does_not_ask_it_again(relic):
    Path("late.toml").write_text("""
        name = "late"
        metrics = { success = "truth", steps = "whole" }
        runner = { task_types = ["pick_two_obj_and_place"], horizon = 50 }
        partitions.admission = { size = 3, arms = ["plan"] }
        arms.plan.policy = { kind = "planner", timeout_seconds = 1, on_error = { steps = 50 } }
        gates = [{ name = "wins", kind = "bound", arm = "plan", metric = "success", at_least = 3 }]
    """)
    relic("register", "late.toml", "--seed", 0)
    [study] = relic("run", "late", "--json").json["studies"]
    assert study["decision"] == "abstained"
    late = relic("sql", "FROM episodes WHERE result ->> 'failure' = 'timeout'", "--json").json
    assert {(row["success"], row["steps"]) for row in late} == {(False, 50)}
    assert "3 episodes of agents were replayed" in relic("replay").out
