"""The learner's cost and results: `python benchmarks/learner.py [--split NAME...] [PART...]`.

RELIC_TEST_GAMES names the official games and RELIC_TRAIN_GAMES their `train` split, if it is kept
apart. Without them it uses generated worlds. The parts are cost, ablations, changes (all, or
those in RELIC_CHANGES) and pythons (the interpreters in RELIC_PYTHONS, a list like PATH).
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path
from statistics import mean

from measuring import GAMES, print_rows, row

from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.disguises import CHANGES, Disguise, DisguisedGame, with_change
from relic_engine.games.engines import start_game
from relic_engine.learner import learn
from relic_engine.learner.controls import CONTROLS
from relic_engine.playing.learned import prediction_f1
from relic_engine.studies.training import LazyGames, command_templates, training_on

HORIZON = 50
BUDGETS = (20_000, 100_000)
TRAIN = Path(os.environ["RELIC_TRAIN_GAMES"]) if "RELIC_TRAIN_GAMES" in os.environ else GAMES


def files_of(data, split):
    catalogue = open_catalogue(data)
    worlds = sorted((w for w in catalogue.worlds() if w.split == split), key=lambda w: w.id)
    return {world.id: catalogue.game_file(world.id, world.task_type) for world in worlds}


def steps_to_win(model, game):
    """None for a loss."""
    player = model.start(game.reset().observation)
    for step in range(1, HORIZON + 1):
        if (command := player.act()) is None:
            break
        state = game.step(command)
        if state.won:
            return step
        player.observe(command, state.observation)
    return None


def results(model, splits, start=start_game):
    cells = []
    for name, files in splits.items():
        steps = [steps_to_win(model, start(file)) for file in files]
        won, average = sum(map(bool, steps)), mean(each or HORIZON for each in steps)
        cells.append(f"{name} {won}/{len(steps)} in {average:.2f}")
    return "; ".join(cells)


def trained(train, budget):
    started = time.process_time()
    run = training_on(train, train.__getitem__, budget)
    return run, run.run(), time.process_time() - started


def cost(train, splits):
    seconds = []
    for budget in BUDGETS:
        _, model, took = trained(train, budget)
        seconds.append(took)
        started = time.process_time()
        played = results(model, splits)
        playing = time.process_time() - started
        f1 = {n: mean(prediction_f1(model, map(start_game, f)).values()) for n, f in splits.items()}
        scores = ", ".join(f"{name} {score:.3f}" for name, score in f1.items())
        print(f"{budget:,} steps, {took:.1f} s, {len(model.to_bytes()):,} bytes")
        print(f"  {played}. F1: {scores}", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    small, large = (1000 * took / budget for took, budget in zip(seconds, BUDGETS, strict=True))
    games = sum(map(len, splits.values()))
    print_rows(
        [
            row(f"Training on {BUDGETS[-1]:,} steps, processor time", seconds[-1], None, "s"),
            row(f"Each 1,000 steps of it, against those of {BUDGETS[0]:,}", large, small, "s"),
            row("Peak memory, with every game file loaded", peak, None, "MB"),
            row(f"Loading and playing {games} games", playing, None, "s"),
        ]
    )


def ablations(train, splits):
    run, model, _ = trained(train, BUDGETS[0])
    print(f"whole model: {results(model, splits)}")
    for name, control in CONTROLS.items():
        print(f"{name}: {results(control(model, run.experience), splits)}", flush=True)


def changes(train, splits, budget=50_000):
    files = list(train.values())
    for name in os.environ.get("RELIC_CHANGES", "").split() or CHANGES:
        disguise = Disguise(name)

        def start(file, name=name, disguise=disguise):
            return DisguisedGame(start_game(with_change(file, name)), disguise)

        templates = map(disguise.hide, command_templates(files[0]))
        model = learn(LazyGames(len(files), lambda n: start(files[n])), templates, budget)
        print(f"{name}, disguised: {results(model, splits, start)}")
        print(f"  {len(model.unsolved)} forms of task were left unsolved.", flush=True)


def digest(train, splits):
    print(sys.version.split()[0], sha256(trained(train, BUDGETS[0])[1].to_bytes()).hexdigest())


def pythons(train, splits):
    for seed, python in enumerate(
        os.environ.get("RELIC_PYTHONS", sys.executable).split(os.pathsep)
    ):
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        subprocess.run([python, __file__, "digest"], env=environment, check=True)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (cost, ablations, changes, digest, pythons)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cost"], metavar="PART")
    parser.add_argument("--split", action="append", help="by default valid_unseen and valid_seen")
    given = parser.parse_args()
    names = given.split or ["valid_unseen", "valid_seen"]
    tested = {name: list(files_of(GAMES, name).values()) for name in names}
    training = files_of(TRAIN, "train")
    if not training:
        print("These games have no train split. Name one with RELIC_TRAIN_GAMES.")
    for part in given.parts if training else ():
        parts[part](training, tested)
