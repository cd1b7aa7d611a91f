"""The drop-in environment, used as ALFWorld's callers use the real one."""

import copy
import json
import multiprocessing
import pickle
import random
import re
import shutil
import sys
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ledger.errors import BadInput
from relic_engine import environment, load_game
from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.game_order import ShuffledCycle
from relic_engine.games.gamefile import read_game_at, write_game
from relic_engine.games.reference import expert_task

UNSEEN = "eval_out_of_distribution"
STEP_LIMIT = 9


def config_for(folder, method="dagger", **env):
    training = {"training": {"max_nb_steps_per_episode": STEP_LIMIT}}
    paths = dict.fromkeys(("data_path", "eval_id_data_path", "eval_ood_data_path"), str(folder))
    return {
        "dataset": {**paths, "num_train_games": -1, "num_eval_games": -1},
        "env": {
            "type": "AlfredTWEnv",
            "task_types": [1, 2, 3, 4, 5, 6],
            "goal_desc_human_anns_prob": 0.0,
            "domain_randomization": False,
            "expert_type": "handcoded",
            **env,
        },
        "logic": {"domain": __file__, "grammar": __file__},
        "general": {"training_method": method},
        "dagger": training,
        "rl": training,
    }


def start(config, split=UNSEEN, batch_size=1):
    return environment.AlfredTWEnv(config, split).init_env(batch_size)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Generated games in a release's layout: two unseen splits' worth, and one to train on."""
    root = tmp_path_factory.mktemp("release")
    catalogue = open_catalogue(None)
    for kind in ("pick_and_place_simple", "look_at_obj_in_light"):
        for split, count in (("valid_unseen", 3), ("train", 1)):
            worlds = [world for world in catalogue.worlds([kind]) if world.split == split]
            for number, world in enumerate(worlds[:count]):
                trial = root / "json_2.1.1" / split / world.task / f"trial_{number}"
                trial.mkdir(parents=True)
                (trial / "game.tw-pddl").write_bytes(
                    write_game(catalogue.game_file(world.id, kind))
                )
    return root


@pytest.fixture
def unseen(release):
    return release / "json_2.1.1" / "valid_unseen"


@pytest.mark.parametrize("seed", [0, 1234, np.int64(7), 2**32 - 1])
@pytest.mark.parametrize("size", [1, 2, 134])
def test_the_order_is_numpys_shuffle_on_every_pass(seed, size):
    games, rng = [str(number) for number in range(size)], np.random.RandomState(seed)
    order = ShuffledCycle(games, seed)
    for _ in range(3):
        rng.shuffle(games)
        assert [next(order) for _ in games] == games


def test_games_are_listed_in_sorted_order_and_filtered(unseen, tmp_path):
    folder = Path(shutil.copytree(unseen, tmp_path / "games"))
    paths = sorted(folder.rglob("game.tw-pddl"))
    fields = [json.loads(path.read_text()) for path in paths]
    paths[0].write_text(json.dumps(fields[0] | {"solvable": False}))
    paths[1].write_text("\ufeff" + json.dumps(dict(reversed(fields[1].items())), indent=1))
    paths[2].unlink()
    shutil.copytree(
        paths[3].parent, folder / "pick_and_place_simple-AppleSliced-None-Bed-1/trial_1"
    )
    shutil.copytree(paths[3].parent, folder / "z_mine")
    expected = [str(path) for path in (paths[1], *paths[3:], folder / "z_mine/game.tw-pddl")]
    games = environment.AlfredTWEnv(config_for(folder), UNSEEN)
    assert (games.game_files, games.num_games) == (expected, 5)
    config = config_for(folder, task_types=[1])
    assert environment.AlfredTWEnv(config, UNSEEN).game_files == expected[1:]
    config["dataset"]["num_eval_games"] = 2
    assert environment.AlfredTWEnv(config, UNSEEN).game_files == expected[1:3]


@pytest.mark.parametrize("inside", ["", "/json_2.1.1/valid_unseen"])
def test_a_zip_plays_as_its_folder_does(release, unseen, tmp_path, monkeypatch, inside):
    monkeypatch.setenv("ALFWORLD_DATA", shutil.make_archive(tmp_path / "games", "zip", release))
    zipped = start(config_for(f"$ALFWORLD_DATA{inside}"), batch_size=6)
    (texts, infos), (expected, unpacked) = (
        zipped.reset(),
        start(config_for(unseen), UNSEEN, 6).reset(),
    )
    assert texts == expected
    for path, other in zip(infos["extra.gamefile"], unpacked["extra.gamefile"], strict=True):
        assert path.split("/")[-4:] == other.split("/")[-4:]
        assert load_game(Path(path).parent).reset() == load_game(Path(other).parent).reset()


def test_a_finished_game_stays_finished_while_its_batch_plays_on(unseen):
    config = config_for(unseen, task_types=[1])
    config["dagger"] = {"training": {"max_nb_steps_per_episode": 20}}
    env = start(config, batch_size=2)
    plan = read_game_at(env.reset()[1]["extra.gamefile"][0]).walkthrough
    results = [env.step([command, "nonsense"]) for command in (*plan, *["look"] * 20)]
    won = results[len(plan) - 1]
    assert won[1:3] == ((1, 0), (True, False))
    assert {result[0][0] for result in results[len(plan) :]} == {won[0][0]}
    assert [result[2][1] for result in results].index(True) == 19
    assert results[-1][3]["won"] == [True, False]


def play_on(env):
    results = [env.step(["look", "inventory"]), env.reset()]
    for _ in range(5):
        results.append(env.step([each[1] for each in results[-1][-1]["admissible_commands"]]))
    return results


def test_an_environment_pickles_mid_episode_to_another_process(unseen, monkeypatch):
    env = start(config_for(unseen), batch_size=2)
    plans = [read_game_at(path).walkthrough for path in env.reset()[1]["extra.gamefile"]]
    for commands in list(zip(*plans, strict=False))[:2]:
        env.step(commands)
    monkeypatch.setenv("PYTHONHASHSEED", "5")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(copy.deepcopy, env).result()
    assert play_on(there) == play_on(copy.deepcopy(env)) == play_on(env)


@pytest.mark.parametrize("engine", ["fast", pytest.param("alfworld", marks=pytest.mark.slow)])
def test_a_game_pickles_at_every_step(unseen, engine):
    path = max(unseen.rglob("game.tw-pddl"))
    game = carried = load_game(path.parent, engine)
    plan = read_game_at(path).walkthrough
    for command in (*plan, "look", "inventory", plan[-1]):
        carried = pickle.loads(pickle.dumps(carried))
        assert carried.step(command) == (state := game.step(command))
    assert state.won
    assert carried.reset() == game.reset()


@pytest.mark.parametrize(
    ("split", "settings", "named"),
    [
        ("train", {"domain_randomization": True}, "env.domain_randomization"),
        ("train", {"expert_type": "planner"}, "env.expert_type"),
        (UNSEEN, {"method": "ppo"}, "general.training_method"),
        (UNSEEN, {"task_types": [3]}, "no games to play"),
        ("test", {}, "train_eval is 'test'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(unseen, split, settings, named):
    with pytest.raises((BadInput, NotImplementedError), match=named):
        start(config_for(unseen, **settings), split)


def test_misuse_is_named(unseen):
    with pytest.raises(NotImplementedError, match="AlfredThorEnv"):
        environment.get_environment("AlfredThorEnv")
    with pytest.raises(BadInput, match="no folder or zip of games"):
        start(config_for(unseen / "missing"))
    with pytest.raises(BadInput, match=r"has no dataset\.eval_ood_data_path"):
        start({"env": {}})
    env = start(config_for(unseen))
    with pytest.raises(BadInput, match="reset"):
        env.step(["look"])
    env.reset()
    with pytest.raises(BadInput, match="list of 1 commands"):
        env.step("look")


# Each caller below is given a class and a config, and yields all that the environment returns.


def episode(env, steps=STEP_LIMIT + 1):
    """A thought, then a search that wins in small rooms, and one step more."""
    observations, infos = env.reset()
    yield observations, dict(infos), env.render("text")
    target, *_, destination = infos["extra.gamefile"][0].split("/")[-3].lower().split("-")[1:4]
    searching = [f"take {target} ", "open", "go to"]
    delivering = [f"(put|move) .* {destination} ", "open", f"go to {destination} "]
    tried = set()
    for step in range(steps):
        offered = infos["admissible_commands"][0]
        holding = any(each.startswith(f"examine {target} ") for each in offered)
        offered = offered if holding else [each for each in offered if each not in tried]
        wishes = delivering if holding else searching
        fitting = (each for wish in wishes for each in offered if re.match(wish, each))
        command = next(fitting, "look") if step else "think: where is it?"
        tried.add(command)
        result = env.step([f" {command}\n"] * env.batch_size)
        infos = result[3]
        yield (*result[:3], dict(infos), env.render("text"))
        infos["observation_text"] = result[0]


def react(cls, config):
    config["env"]["task_types"] = [1]
    config["dagger"] = {"training": {"max_nb_steps_per_episode": 50}}
    games = cls(config, train_eval=UNSEEN)
    games.game_files.sort()
    yield games.num_games, games.game_files
    yield from episode(games.init_env(batch_size=1), steps=30)


def agentboard_and_eto(cls, config):
    games = cls(config, train_eval="eval_in_distribution")
    games.game_files.sort(reverse=True)
    env = games.init_env(batch_size=2)
    env.skip(5)
    yield from episode(env)


def agentgym(cls, config):
    class Single(cls):
        def __init__(self):
            self.config, self.train_eval = config, "eval"
            self.get_game_logic()

    games = Single()
    games.game_files = [str(min(Path(config["dataset"]["data_path"]).rglob("game.tw-pddl")))]
    games.num_games = 1
    yield games.game_logic
    yield from episode(games.init_env(batch_size=1), steps=2)


def verl_agent(cls, config):
    games = pickle.loads(pickle.dumps(cls(config, train_eval="train")))
    games.game_files.sort()
    env = games.init_env(batch_size=1)
    yield env.seed(3)
    random.seed(0)  # The expert draws from the global generator.
    for *rest, infos, _ in episode(env, steps=5):
        sent = pickle.loads(pickle.dumps({key: each[0] for key, each in infos.items()}))
        yield rest, sent | {"facts": sorted(map(str, sent["facts"]))}, sent["extra.expert_plan"][0]


@pytest.fixture(params=["first", "later", "installed"])
def small_games(request, tmp_path):
    """Three games in small rooms, under each set of rules, with the traj_data.json of each."""
    if request.param == "installed":
        catalogue = open_catalogue(None)
    else:
        path = request.getfixturevalue("official_games")
        path = path.with_name("games-later-rules.zip") if request.param == "later" else path
        if not zipfile.is_zipfile(path):
            pytest.skip(f"no {path.name} here")
        catalogue = open_catalogue(path)
    kind = "pick_and_place_simple"
    files = {world: catalogue.game_file(world.id, kind) for world in catalogue.worlds([kind])[:60]}
    for number, world in enumerate(sorted(files, key=lambda each: len(files[each].problem))[:3]):
        trial = tmp_path / "games" / world.task / f"trial_{number}"
        trial.mkdir(parents=True)
        (trial / "game.tw-pddl").write_bytes(write_game(files[world]))
        (trial / "traj_data.json").write_text(json.dumps(expert_task(files[world])))
    return tmp_path / "games"


@pytest.mark.slow
def test_every_caller_gets_what_the_real_class_gives(small_games, monkeypatch):
    monkeypatch.setenv("ALFWORLD_DATA", str(small_games))
    monkeypatch.setattr(sys, "argv", sys.argv.copy())  # ALFWorld's planner overwrites it.
    from alfworld.agents.environment import get_environment

    for caller in (react, agentboard_and_eto, agentgym, verl_agent):
        ours = list(caller(environment.AlfredTWEnv, config_for(small_games)))
        real = list(caller(get_environment("AlfredTWEnv"), config_for(small_games)))
        assert ours == real
        if caller is react:
            assert ours[-2][:3] == ours[-1][:3] == (ours[-1][0], (1,), (True,))
