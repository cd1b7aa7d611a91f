"""`relic_engine.environment` against ALFWorld's `AlfredTWEnv`, each in processes of its own.

RELIC_TEST_TRAIN names a zip with the training games; by default it is RELIC_TEST_GAMES. ALFWorld
needs a traj_data.json beside each game, so it is given one of a single field. Real ones are far
larger, and would slow only ALFWorld's start-up.
"""

import json
import os
import sys
import tempfile
import zipfile
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from random import Random
from time import process_time

OURS, PEER = "relic_engine.environment", "alfworld.agents.environment"
STEPS = 50
WARMING, TIMED = 60, 20
"""Games. The first are not timed: they compile the rules for each shape of goal."""


def collect(module, folder):
    config = {
        "dataset": {"data_path": folder, "num_train_games": -1},
        "env": {
            "task_types": [1, 2, 3, 4, 5, 6],
            "goal_desc_human_anns_prob": 0,
            "domain_randomization": False,
            "expert_type": "handcoded",
        },
        "general": {"training_method": "dqn"},
        "rl": {"training": {"max_nb_steps_per_episode": STEPS}},
    }
    return import_module(module).get_environment("AlfredTWEnv")(config, "train")


def start_up(module, folder):
    started = process_time()
    import_module(module).get_environment("AlfredTWEnv")
    imported = process_time()
    games = collect(module, folder)
    games.init_env(batch_size=1)
    return process_time() - started, process_time() - imported, games.num_games


def episodes(module, folder):
    """Seconds for each episode of random commands on a new game, and a digest of all results."""
    games, chance = collect(module, folder), Random(0)
    paths = sorted(games.game_files)
    chance.shuffle(paths)
    timed, warming = paths[:TIMED], paths[TIMED : TIMED + WARMING]
    for games.game_files in (warming if module == OURS else warming[:1], timed):
        env, results, spent = games.init_env(batch_size=1), [], 0
        chance.seed(0)
        for _ in games.game_files:
            draws = [chance.random() for _ in range(STEPS)]
            started = process_time()
            _, infos = env.reset()
            for draw in draws:
                commands = infos["admissible_commands"][0]
                observations, _, _, infos = env.step([commands[int(draw * len(commands))]])
                results.append(observations[0])
            spent += process_time() - started
    return spent / TIMED, sha256(repr(results).encode()).hexdigest()


def many(module, folder, count):
    games, chance = collect(module, folder), Random(0)
    envs = [games.init_env(batch_size=1) for _ in range(int(count))]
    for seed, env in enumerate(envs):
        env.seed(seed)
        _, infos = env.reset()
        for _ in range(STEPS):
            *_, infos = env.step([chance.choice(infos["admissible_commands"][0])])


def measure():
    from measuring import GAMES, row, timed

    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(os.environ.get("RELIC_TEST_TRAIN", GAMES)) as archive:
            archive.extractall(folder, [name for name in archive.namelist() if "/train/" in name])
        for game in Path(folder).rglob("game.tw-pddl"):
            task = {"task_type": game.parts[-3].split("-")[0]}
            game.with_name("traj_data.json").write_text(json.dumps(task))
        os.environ["ALFWORLD_DATA"] = folder

        def run(job, module, *more):
            cost = timed(folder, Path(__file__).absolute(), job, module, folder, *more)
            return json.loads(cost.printed.splitlines()[-1]) or cost.megabytes

        starts = [min(run("start_up", module) for _ in range(3)) for module in (OURS, PEER)]
        ours, peer = sorted(run("episodes", OURS) for _ in range(5))[2], run("episodes", PEER)
        if ours[1] != peer[1] or starts[0][2] != starts[1][2]:
            raise AssertionError("The environments differ.")
        start = f"Start-up on {starts[0][2]:,} games"
        return [
            row("An episode on a new game, with its reset", ours[0] * 1e3, peer[0] * 1e3, "ms"),
            row(f"{start}, with the import", starts[0][0], starts[1][0], "s"),
            row(f"{start}, without it", starts[0][1], starts[1][1], "s"),
            row(
                "Peak memory of 256 environments, against one of ALFWorld's",
                run("many", OURS, 256),
                run("many", PEER, 1),
                "MB",
            ),
        ]


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
    else:
        from measuring import print_rows

        print_rows(measure())
