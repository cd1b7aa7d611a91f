from .catalogue import installed_games, open_catalogue

__all__ = ["installed_games", "open_catalogue"]
