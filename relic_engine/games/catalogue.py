"""Opens a catalogue of official, generated or practice games."""

from pathlib import Path

from ledger.errors import BadInput
from relic_engine.games.gamefile import Digests, digests
from relic_engine.games.official import OfficialCatalogue, installed_games
from relic_engine.games.worlds import (
    SEEN_SPLITS,
    SPLITS,
    TASK_TYPES,
    UNSEEN_SPLIT,
    Catalogue,
    World,
)

__all__ = [
    "SEEN_SPLITS",
    "SPLITS",
    "TASK_TYPES",
    "UNSEEN_SPLIT",
    "Catalogue",
    "Digests",
    "World",
    "digests",
    "installed_games",
    "open_catalogue",
    "practice_catalogue",
    "reopen_catalogue",
]


def open_catalogue(data: Path | None) -> Catalogue:
    """The official games in a zip or folder; with None, the generated worlds."""
    return reopen_catalogue("generated" if data is None else "official", data)


def practice_catalogue() -> Catalogue:
    """Generated worlds that no study draws, for rehearsals."""
    return reopen_catalogue("practice", None)


def reopen_catalogue(source: str, path: Path | None, generator: str | None = None) -> Catalogue:
    """The catalogue with this `source` and `path`. `generator` is a revision, or the newest."""
    if source in ("generated", "practice"):
        from relic_engine.games.generated import generated_catalogue

        return generated_catalogue(source, generator)
    if source != "official":
        raise BadInput(f"Unknown source of games {source!r}.")
    if path is None:
        raise BadInput("These are official games. Name their zip or folder with --data.")
    return OfficialCatalogue(path)
