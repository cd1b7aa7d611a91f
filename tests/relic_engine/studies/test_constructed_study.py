"""A whole study on worlds small enough to work out on paper.

The task is always to put a mug on the shelf. `walker` tries goNonDestination before openUnvisited,
and `opener` the other way round. Search steps:

    world                              walker                             opener
    door, then the mug on a desk       2: cabinet, desk                   3: cabinet, open, desk
    two doors, then the mug on a desk  3                                  5
    the mug behind the door            3: cabinet, desk, shelf; no mug    2: cabinet, open
    the mug on a desk, and no door     1                                  1

So `walker` wins two, loses one and ties one, and keeps three contracts of four.
"""

from pathlib import Path

import pytest
from tiny_worlds import tiny_world, write_game

from ledger.store.reader import Reader

ONE_DOOR = {"cabinet 1": [], "desk 1": ["mug 1"], "shelf 1": []}
TWO_DOORS = {"cabinet 1": [], "cabinet 2": [], "desk 1": ["mug 1"], "shelf 1": []}
HIDDEN = {"cabinet 1": ["mug 1"], "desk 1": [], "shelf 1": []}
NO_DOOR = {"desk 1": ["mug 1"], "shelf 1": []}

DECLARATION = """
name = "paper"
metrics = {{ success = "truth", contract = "truth", violations = "whole", search_steps = "whole" }}
utilities.coherent = ["contract", "-search_steps"]

[runner]
task_types = ["pick_and_place_simple"]
horizon = 30
withheld = {withheld}
fragments = ["openUnvisited", "goNonDestination", "goUnvisitedAny"]
samples = [{{ name = "active", partition = "pool", choose = "disagreement", size = 1 }}]
proposals = [{{ name = "best", on = "active", ranks = "classes", utility = "coherent" }}]

[partitions]
pool = {{ size = 2, splits = ["train"] }}
admission = {{ size = 4, splits = ["valid_seen"], arms = ["walker", "opener", "third"] }}
confirmation = {{ size = 1, splits = ["valid_unseen"], arms = ["walker"] }}

[arms]
walker.policy = {{ kind = "proposed", proposal = "best", member = 2 }}
opener.policy = {{ kind = "proposed", proposal = "best", rank = 2 }}
third.policy = {{ kind = "proposed", proposal = "best", rank = 3 }}

[[gates]]
name = "nonrealizable"
kind = "fact"
fact = "nonrealizable"

[[gates]]
name = "better"
kind = "paired"
arm = "walker"
over = "opener"
utility = "coherent"
at_least = {net}

[[gates]]
name = "holds"
kind = "bound"
partition = "confirmation"
arm = "walker"
metric = "contract"
at_least = 1
"""


@pytest.fixture
def conduct(relic):
    def run(net=1, unseen=ONE_DOOR, withheld='["LocateTarget"]'):
        worlds = {
            "train": [NO_DOOR, ONE_DOOR],
            "valid_seen": [ONE_DOOR, TWO_DOORS, HIDDEN, NO_DOOR],
            "valid_unseen": [unseen],
        }
        for clutter, (split, layouts) in zip(("pen", "book", "vase"), worlds.items(), strict=True):
            for layout in layouts:
                contents = layout | {"shelf 1": [f"{clutter} 1"]}
                write_game("games", tiny_world("put a mug in shelf", contents), split)
        Path("paper.toml").write_text(DECLARATION.format(net=net, withheld=withheld))
        relic("register", "paper.toml", "--data", "games")
        [verdict] = relic("run", "paper", "--json").json["studies"]
        return verdict

    return run


def test_scores_classes_and_paired_counts_are_those_worked_out(conduct, relic):
    verdict = conduct()
    study = Reader("relic.duckdb").state.study("paper")
    # At the shut cabinet, 2 of the 6 programs open it and 4 walk on: 8 pairs disagree, once. The
    # walk asks in three states, which have 1, 2 and 1 answers. With no door, all agree in one.
    scores = study.acquisitions["active"].tables["scores"]
    columns = ("disagreeing_pairs", "disagreeing_states", "distinct_answers")
    assert sorted(zip(*(scores[c] for c in columns), strict=True)) == [(0, 0, 1), (8, 1, 4)]
    ranking = study.proposals["best"].tables["ranking"]
    assert ranking["programs"] == [[2, 3, 4, 5], [0, 1]]
    assert ranking["search_steps"] == [2, 3]
    assert verdict["frozen"]["third"] is None

    walker, opener = verdict["partitions"][1]["arms"]
    assert (walker["totals"]["search_steps"], walker["totals"]["contract"]) == ("9", "3")
    assert (opener["totals"]["search_steps"], opener["totals"]["contract"]) == ("11", "4")
    # With no mug in sight it stumbles: it examines the shelf, and again once all is tried equally,
    # goes to the cabinet, examines it and opens it.
    assert (walker["totals"]["violations"], opener["totals"]["violations"]) == ("5", "0")
    assert verdict["gates"][1]["paired"] == [2, 1, 1]
    relic("verify")
    relic("replay")


@pytest.mark.parametrize(
    ("options", "decision", "confirmation"),
    [
        ({"net": 1}, "admitted", "confirmed"),
        ({"net": 1, "unseen": HIDDEN}, "admitted", "not confirmed"),
        ({"net": 2}, "abstained", "sealed"),
        ({"net": 1, "withheld": "[]"}, "abstained", "sealed"),
    ],
)
def test_each_decision_and_each_confirmation(conduct, options, decision, confirmation):
    verdict = conduct(**options)
    assert (verdict["decision"], verdict["confirmation"]) == (decision, confirmation)


@pytest.mark.slow
def test_a_small_study_replays_to_the_same_bytes_on_alfworlds_own_engine(conduct, relic):
    conduct()
    relic("export", "fast.jsonl")
    relic("replay", "--engine", "alfworld", "--out", "reference.jsonl")
    assert Path("reference.jsonl").read_bytes() == Path("fast.jsonl").read_bytes()


def test_a_missing_or_changed_game_is_named_at_replay(conduct, relic):
    conduct()
    [game] = Path("games").glob("*/valid_unseen/*/*/game.tw-pddl")
    original = game.read_text()
    for old, new, cause in [
        ("(problem tiny)", "(problem other)", "is missing from"),
        ("You arrive at", "You get to", "another release"),
        ("put a mug in shelf", "put some mug on shelf", "task sentence"),
    ]:
        game.write_text(original.replace(old, new))
        message = relic("replay", status=2).err
        assert cause in message
        assert "valid_unseen/pick_and_place_simple-Mug-None-Shelf" in message
    game.unlink()
    assert "is missing from" in relic("replay", status=2).err


def test_too_few_games_are_refused_before_anything_is_signed(relic):
    write_game("games", tiny_world("put a mug in shelf", NO_DOOR))
    message = relic("register", "b5", "--data", "games", status=2).err
    assert "need 13, and 1 were found" in message
    assert "data download" in message
    assert not Path("relic.duckdb").exists()
