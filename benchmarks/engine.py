"""The fast engine against ALFWorld, on the same games and commands, in one run.

Each game is loaded once and walked once at random in each engine, and neither has seen it before.
Both run in this process, timed by its CPU clock. Both are first warmed on other games, so importing
ALFWorld and compiling the rules are not timed.
"""

import gc
import os
import sys
import tempfile
from random import Random
from time import process_time
from typing import NamedTuple
from unittest.mock import patch

from measuring import GAMES, print_rows, row

from relic_engine.games.catalogue import TASK_TYPES, open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import State
from relic_engine.games.reference_pool import game_fields
from relic_engine.games.reference_worker import Session

GAMES_PER_TASK = 2
STEPS = 50
"""ALFWorld's usual horizon."""


class Run(NamedTuple):
    loading: float
    stepping: float
    commands: list[str]
    states: list[State]


def measure():
    catalogue, chance = open_catalogue(GAMES), Random(0)
    warming, timed = [], []
    for task in TASK_TYPES:
        worlds = chance.sample(catalogue.worlds([task]), GAMES_PER_TASK + 1)
        first, *rest = (catalogue.game_file(world.id, task) for world in worlds)
        warming.append(first)
        timed += rest

    # ALFWorld makes its data folder when imported, and its planner overwrites sys.argv.
    with patch.dict(os.environ, ALFWORLD_DATA=tempfile.gettempdir()), patch.object(sys, "argv"):
        Session(game_fields(warming[0]))
        peer = [_alfworld_run(file, chance) for file in timed]
    gc.collect()
    for file in warming:
        game = start_game(file)
        state = game.reset()
        for _ in range(STEPS):
            state = game.step(chance.choice(state.admissible))
    ours = [_fast_run(file, run.commands) for file, run in zip(timed, peer, strict=True)]
    if [run.states for run in ours] != [run.states for run in peer]:
        raise AssertionError("The engines differ.")

    steps = [len(runs) * STEPS / sum(run.stepping for run in runs) for runs in (ours, peer)]
    loads = [len(runs) / sum(run.loading for run in runs) for runs in (ours, peer)]
    return [
        row("Steps on new games, against ALFWorld", *steps, "steps/s"),
        row("Load and reset of a game, against ALFWorld", *loads, "games/s"),
    ]


def _alfworld_run(file: GameFile, chance: Random) -> Run:
    started = process_time()
    session = Session(game_fields(file))
    loaded = process_time()
    states = []
    for _ in range(STEPS):
        session.step(chance.choice(session.state.admissible_commands))
        state = session.state
        states.append(State(state.feedback, tuple(state.admissible_commands), state.won))
    return Run(loaded - started, process_time() - loaded, session.played, states)


def _fast_run(file: GameFile, commands: list[str]) -> Run:
    started = process_time()
    game = start_game(file)
    game.reset()
    loaded = process_time()
    states = list(map(game.step, commands))
    return Run(loaded - started, process_time() - loaded, commands, states)


if __name__ == "__main__":
    print_rows(measure())
