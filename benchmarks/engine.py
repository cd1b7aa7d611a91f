"""The fast engine against ALFWorld, on the same games and commands, in one run.

    python benchmarks/engine.py [OFFICIAL_GAMES]

Each game is loaded once and played once in each engine, and neither has seen it before. Both are
first warmed on other games, so starting ALFWorld's process and compiling the rules are not timed.
"""

import gc
import sys
from pathlib import Path
from random import Random
from time import perf_counter

from relic_engine.games.catalogue import TASK_TYPES, open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import EngineName, State

GAMES_PER_TASK = 2
STEPS = 50
"""ALFWorld's usual horizon."""


def measure(data: Path | None = None) -> list[dict[str, object]]:
    """On the official games in `data`, or on generated worlds."""
    catalogue, chance = open_catalogue(data), Random(0)
    warming, timed = [], []
    for task in TASK_TYPES:
        worlds = chance.sample(catalogue.worlds([task]), GAMES_PER_TASK + 1)
        first, *rest = (catalogue.game_file(world.id, task) for world in worlds)
        warming.append(first)
        timed += rest

    start_game(warming[0], "alfworld")
    reference = [_walk(file, "alfworld", chance) for file in timed]
    for file in warming:
        _walk(file, "fast", chance)
    gc.collect()
    loading = stepping = 0.0
    for file, (_, _, commands, expected) in zip(timed, reference, strict=True):
        started = perf_counter()
        game = start_game(file, "fast")
        game.reset()
        loaded = perf_counter()
        states = list(map(game.step, commands))
        stepping += perf_counter() - loaded
        loading += loaded - started
        if states != expected:
            raise AssertionError(f"The engines differ on {file.label}.")

    games, steps = len(timed), len(timed) * STEPS
    peer_loading, peer_stepping = (sum(run[part] for run in reference) for part in (0, 1))
    return [
        _row("Steps on new games", steps / stepping, steps / peer_stepping, "steps/s", 5_000),
        _row("Load and reset of a game", games / loading, games / peer_loading, "games/s", 300),
    ]


def _walk(
    file: GameFile, engine: EngineName, chance: Random
) -> tuple[float, float, list[str], list[State]]:
    """Seconds to load and to step, with the admissible commands drawn and the states reached."""
    started = perf_counter()
    game = start_game(file, engine)
    state = game.reset()
    loaded = perf_counter()
    commands, states = [], []
    for _ in range(STEPS):
        commands.append(chance.choice(state.admissible))
        states.append(state := game.step(commands[-1]))
    return loaded - started, perf_counter() - loaded, commands, states


def _row(what: str, ours: float, peer: float, unit: str, target: int) -> dict[str, object]:
    ratio = ours / peer
    return {
        "what": what,
        "ours": ours,
        "peer": peer,
        "unit": unit,
        "ratio": ratio,
        "target": target,
    }


if __name__ == "__main__":
    for row in measure(Path(sys.argv[1]) if sys.argv[1:] else None):
        print(
            "{what}: {ours:,.0f} {unit}, ALFWorld {peer:.1f}; "
            "{ratio:,.0f} times (target {target:,})".format_map(row)
        )
