"""The whole `demo` process, against 25 steps of ALFWorld's own engine in the same run.

With --reference it is also set against `demo --engine alfworld`, which takes many minutes.
"""

import sys
from random import Random
from statistics import median
from time import perf_counter

from measuring import GAMES, afresh, print_rows, row

from relic_engine.games.catalogue import open_catalogue
from relic_engine.games.engines import start_game

TASK_TYPE = "pick_and_place_simple"
STEPS = 25


def reference_steps(world, catalogue):
    game, chance = start_game(catalogue.game_file(world.id, TASK_TYPE), "alfworld"), Random(0)
    state, started = game.reset(), perf_counter()
    for _ in range(STEPS):
        state = game.step(chance.choice(state.admissible))
    return perf_counter() - started


def measure(reference=False):
    rows = []
    for data in [None, GAMES] if GAMES else [None]:
        catalogue, options = open_catalogue(data), ("--data", data) if data else ()
        # The two take turns, since a shared machine's speed drifts.
        pairs = [
            (reference_steps(world, catalogue), afresh("demo", "--seed", seed, *options))
            for seed, world in enumerate(catalogue.worlds([TASK_TYPE])[:9], 101)
        ]
        limit, runs = median(steps for steps, _ in pairs), [run for _, run in pairs]
        what, seconds = f"`demo` on {catalogue.source} games", median(run.seconds for run in runs)
        peak = max(run.megabytes for run in runs)
        rows.append(row(f"{what}, against {STEPS} reference steps", seconds, limit, "s"))
        rows.append(row(f"{what}: peak memory", peak, None, "MB"))
    if reference:
        slow = afresh("demo", "--seed", 101, "--engine", "alfworld", *options).seconds
        rows.append(row(f"{what}, against `--engine alfworld`", runs[0].seconds, slow, "s"))
    return rows


if __name__ == "__main__":
    print_rows(measure("--reference" in sys.argv))
