"""ALFWorld games, the policies that play them, and the runner of the RELIC studies."""

from os import PathLike
from typing import TYPE_CHECKING

from relic_engine.games.interface import EngineName, Game, State

if TYPE_CHECKING:
    from relic_engine.api import Ledger

__all__ = ["Game", "Ledger", "State", "load_game"]


def load_game(path: str | PathLike[str], engine: EngineName = "fast") -> Game:
    """The game in a `game.tw-pddl` file or a trial's folder, at its first state."""
    # Imported here, so that reading a ledger never pays for an engine.
    from relic_engine.games.engines import start_game
    from relic_engine.games.paths import read_game_path

    return start_game(read_game_path(path), engine)


def __getattr__(name: str) -> type[Ledger]:
    # Imported on first use, so that playing a game never pays for the ledger's libraries.
    if name != "Ledger":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from relic_engine.api import Ledger

    return Ledger
