"""Games by path. A path may run through a zip: `games.zip/json_2.1.1/train/TASK/TRIAL`.

Listing thousands of games is bound by system calls, so this module uses strings, not `Path`.
"""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from ledger.errors import BadInput
from relic_engine.games.gamefile import GAME_NAME, GameFile, read_game_at

_TAIL_BYTES = (32, 2048)
"""Enough to hold `solvable`, which ALFWorld writes last, or else just before the walkthrough."""


def read_game_path(path: str | os.PathLike[str]) -> GameFile:
    """The game at a path, which names a game file or a trial's folder."""
    if os.path.isfile(path):  # noqa: PTH113
        return read_game_at(os.fspath(path))
    path = Path(path)
    if zipped := _zip_around(path):
        if read := zipped.get(str(path)) or zipped.get(str(path / GAME_NAME)):
            return read()
        raise BadInput(f"There is no game at {path}.")
    return read_game_at(path / GAME_NAME if path.is_dir() else path)


def solvable_game_paths(folder: str, wanted: Callable[[str], bool]) -> list[str]:
    """The paths of the wanted games under a folder that are marked solvable, in sorted order."""
    root = Path(folder)
    if root.is_dir():
        try:
            return sorted(path for path in _walk(folder) if wanted(path) and _is_solvable(path))
        except OSError as error:
            raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
    prefix = f"{root}{os.sep}"
    inside = {path: read for path, read in _zip_around(root).items() if path.startswith(prefix)}
    if not inside:
        raise BadInput(f"There is no folder or zip of games at {folder}.")
    return sorted(path for path, read in inside.items() if wanted(path) and read().solvable)


def _walk(folder: str) -> Iterator[str]:
    """Where a game may be. A trial's folder is not listed, since it holds one at most."""
    with os.scandir(folder) as listing:
        entries = list(listing)
    for entry in entries:
        if entry.name.startswith("trial_"):
            yield f"{entry.path}{os.sep}{GAME_NAME}"
        elif entry.name == GAME_NAME:
            yield entry.path
        elif entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path)


def _is_solvable(path: str) -> bool:
    try:
        file = os.open(path, os.O_RDONLY)
    except FileNotFoundError, NotADirectoryError:
        return False
    try:
        for size in _TAIL_BYTES:
            os.lseek(file, -size, os.SEEK_END)
            if b'"solvable": true' in os.read(file, size):
                return True
    except OSError:  # The file is shorter than that.
        pass
    finally:
        os.close(file)
    return bool(read_game_at(path).solvable)


def _zip_around(path: Path) -> dict[str, Callable[[], GameFile]]:
    """The readers of all games in the zip that is, or holds, this path. Empty if there is none."""
    archive = next(filter(Path.is_file, (path, *path.parents)), None)
    return _zip_readers(archive, archive.stat().st_mtime_ns) if archive else {}


@lru_cache(maxsize=8)
def _zip_readers(archive: Path, modified: int) -> dict[str, Callable[[], GameFile]]:
    from relic_engine.games.stores import list_games

    depth = len(archive.parts)
    return {str(archive.joinpath(*names[depth:])): read for names, read in list_games(archive)}
