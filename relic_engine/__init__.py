"""ALFWorld games, the policies that play them, and the runner of the RELIC studies."""

from os import PathLike
from pathlib import Path

from relic_engine.games.interface import EngineName, Game, State

__all__ = ["Game", "State", "load_game"]


def load_game(path: str | PathLike[str], engine: EngineName = "fast") -> Game:
    """The game in a `game.tw-pddl` file, at its first state."""
    # Imported here, so that reading a ledger never pays for an engine.
    from relic_engine.games.engines import start_game
    from relic_engine.games.gamefile import read_game_at

    return start_game(read_game_at(Path(path)), engine)
