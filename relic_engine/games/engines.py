"""Starts a game in either engine."""

from ledger.errors import BadInput
from relic_engine.games.gamefile import GameFile
from relic_engine.games.interface import EngineName, Game


def start_game(file: GameFile, engine: EngineName = "fast") -> Game:
    """A game at its first state. Only the engine that is asked for is imported."""
    if engine == "fast":
        from relic_engine.games.fast.loader import start_fast_game

        return start_fast_game(file)
    if engine == "alfworld":
        from relic_engine.games.reference import ReferenceGame

        return ReferenceGame(file)
    raise BadInput(f"There is no engine {engine!r}. Choose fast or alfworld.")
