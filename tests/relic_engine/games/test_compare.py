from copy import replace

import orjson
import pytest
from click.testing import CliRunner
from small_games import WORKSHOP, edited, random_game
from trials import trials

from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.compare import compare, main, sample_games, under_installed_rules

PICKING_UP = "(not (holdsAny ?a))  ; agent's hands are empty."
EDITS = {
    "wording": {"grammar": ("go to [", "walk over to the [")},
    "two hands": {"domain": (PICKING_UP, "")},
    "seeing through doors": {"domain": ("(or (not (openable ?r)) (opened ?r))", "(and)")},
    "the state of a lamp": {"grammar": ("istoggled", "ison")},
    "history": {
        "grammar": ('"condition": "openable(r:receptacle)"', '"condition": "!opened(r:receptacle)"')
    },
    "doors that swing shut": {
        "domain": (
            "(not (atLocation ?a ?lStart))",
            "(not (atLocation ?a ?lStart)) "
            "(forall (?d - receptacle) (when (receptacleAtLocation ?d ?lStart) (not (opened ?d))))",
        )
    },
}


def household(task):
    catalogue = open_catalogue(None)
    files = (catalogue.game_file(world.id, task) for world in catalogue.worlds([task])[:20])
    return min((f for f in files if "(openable " in f.problem), key=lambda f: len(f.problem))


@pytest.mark.slow
def test_the_engines_agree_on_rules_that_alfworld_does_not_use():
    comparison = compare([WORKSHOP], steps=100)
    assert comparison.differences == []
    assert comparison.games_won == 1
    assert set(comparison.verbs) == {"walk", "grab", "dump", "flip", "wipe", "ring", "join"}
    assert comparison.inadmissible


@pytest.mark.slow
def test_the_engines_agree_on_a_generated_world():
    comparison = compare([household("pick_heat_then_place_in_recep")], steps=10)
    assert comparison.differences == []
    assert comparison.games_won == 1


@pytest.mark.slow
@pytest.mark.parametrize("field", [0, 1, 2], ids=["observation", "admissible", "won"])
def test_a_difference_in_any_field_is_found(tmp_path, field):
    file = replace(WORKSHOP, walkthrough=("grab saw 2", "dump"))
    assert compare([file], steps=1, cache=tmp_path).differences == []
    [path] = tmp_path.glob("*.json")
    episodes = orjson.loads(path.read_bytes())
    episodes[0][1][2][field] = ["Other words.", ["dump"], True][field]
    path.write_bytes(orjson.dumps(episodes))
    [difference] = compare([file], steps=1, cache=tmp_path).differences
    assert difference.commands == ["grab saw 2", "dump"]


def test_a_refusal_counts_as_a_difference():
    file = edited(WORKSHOP, domain=("(imply (lit ?t)", "(imply (lamp ?t)"))
    [difference] = compare([file], steps=1).differences
    assert "(lamp ?t)" in difference.fast


@pytest.mark.slow
def test_the_engines_agree_on_random_rules():
    # Some hang on the planner's order or guesses. Those may be refused, but never misplayed.
    differences = compare(map(random_game, range(30, 60)), steps=15).differences
    assert all(isinstance(each.fast, str) for each in differences)
    assert len(differences) <= 10


@pytest.mark.slow
@pytest.mark.parametrize("edit", EDITS)
def test_the_engines_agree_on_edited_rules(edit):
    file = edited(household("look_at_obj_in_light"), **EDITS[edit])
    assert compare([file], steps=25).differences == []


@pytest.mark.parametrize("size", trials(6, 18))
def test_the_engines_agree_on_a_sample_of_official_games(official_games, size):
    files, third = list(sample_games(official_games, size, seed=1)), size // 3
    comparison = compare([*files[:-third], *map(under_installed_rules, files[-third:])], seed=1)
    assert comparison.differences == []
    assert comparison.games_won == size


@pytest.mark.parametrize("size", trials(2, 6))
def test_the_command_compares_generated_worlds(size):
    result = CliRunner().invoke(main, ["--generated", str(size), "--seed", "1", "--jobs", "2"])
    assert result.exit_code == 0
    assert f"{size} games ({size} won)" in result.output
    assert "0 games differ" in result.output
