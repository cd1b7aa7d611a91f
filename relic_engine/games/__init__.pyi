from .catalogue import SPLITS, TASK_TYPES, installed_games, open_catalogue
from .engines import start_game
from .gamefile import GAME_SUFFIX, GameFile, read_game_at
from .interface import EngineName, State
from .releases import LATEST, RELEASES

__all__ = [
    "GAME_SUFFIX",
    "LATEST",
    "RELEASES",
    "SPLITS",
    "TASK_TYPES",
    "EngineName",
    "GameFile",
    "State",
    "installed_games",
    "open_catalogue",
    "read_game_at",
    "start_game",
]
