from pathlib import Path

import pytest
from tiny_worlds import tiny_world, write_game

from ledger.views.breakdown import percent, wilson
from relic_engine.declarations import load_declaration
from relic_engine.episodes import play_programs
from relic_engine.games.catalogue import practice_catalogue
from relic_engine.games.engines import start_game
from relic_engine.playing.arms import ProgramArm
from relic_engine.policy import BUILT_IN
from relic_engine.policy.observers.quotient import quotient
from relic_engine.policy.programs import programs
from relic_engine.studies.plan import check_plan

DECLARATION = """
name = "kinds"
metrics = { success = "truth", steps = "whole" }
runner = { task_types = ["pick_and_place_simple", "pick_cool_then_place_in_recep"], horizon = 5 }
partitions.admission = { size = "all", arms = ["walker"] }
arms.walker.policy = { kind = "program", fragments = ["goUnvisitedAny"] }
gates = [{ name = "wins", kind = "bound", arm = "walker", metric = "success", at_least = 1 }]
"""


def test_wilsons_interval_is_the_published_one():
    # Newcombe (1998), 81 of 263.
    found = wilson(81 / 263, 263)
    assert (found.low, found.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_rare_event_is_not_rounded_to_never():
    shares = (0, 0.0001, 0.004, 0.63, 0.996, 0.9999, 1)
    assert " ".join(map(percent, shares)) == "0% <0.1% 0.4% 63% 99.6% >99.9% 100%"


def test_status_gives_each_task_type_its_own_figures(relic):
    seen = {"desk 1": ["mug 1"], "fridge 1": [], "shelf 1": []}
    write_game("games", tiny_world("put a mug in shelf", seen), room=1)
    write_game("games", tiny_world("put a mug in shelf", seen | {"bed 1": []}), room=2)
    write_game("games", tiny_world("put a cool mug in shelf", seen), room=1)
    hidden = seen | {"desk 1": [], "fridge 1": ["mug 1"]}
    write_game("games", tiny_world("put a cool mug in shelf", hidden), room=1)
    Path("kinds.toml").write_text(DECLARATION)
    relic("register", "kinds.toml", "--data", "games")
    relic("run", "kinds")
    [found] = relic("status", "kinds", "--json").json["breakdowns"]
    assert [
        (g["name"], g["items"], g["clusters"], g["arms"]["walker"]["success"]["mean"])
        for g in found["groups"]
    ] == [
        ("pick_and_place_simple", 2, 2, 1),
        ("pick_cool_then_place_in_recep", 2, 1, 0),
        ("all", 4, 3, 0.5),
    ]
    said = relic("status", "kinds").out
    assert "clustered by task" in said and "100% (16% to 100%)" in said


def test_the_benchmark_freezes_one_member_of_every_class():

    catalogue, grammar = practice_catalogue(), programs(tuple(BUILT_IN), 3)
    games = [
        play_programs(start_game(catalogue.game_file(world.id)), grammar, 50)
        for world in catalogue.worlds(["pick_and_place_simple"])[:240]
    ]
    classes = quotient(dict(zip(grammar, zip(*games, strict=True), strict=True)))
    arms = check_plan(load_declaration("benchmark")).arms.values()
    frozen = [a.fragments for a in arms if isinstance(a, ProgramArm) and a.stop == "witness"]
    assert sorted(frozen) == sorted(members[0] for members in classes)
