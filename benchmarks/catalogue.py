"""Cataloguing a release of 4,000 games, against the bare cost of reading and hashing its files.

The games are generated worlds in the release's layout, padded to the official games' mean size.
"""

import shutil
import zipfile
from collections.abc import Callable
from copy import replace
from hashlib import sha256
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

from measuring import print_rows, row

from relic_engine.games.catalogue import open_catalogue, practice_catalogue
from relic_engine.games.gamefile import write_game

GAMES = 4000
PROBLEM_CHARACTERS = 53_000
LINE = " " * 60 + "\n"


def write_release(folder: Path) -> None:
    sources = (open_catalogue(None), practice_catalogue())
    worlds = ((source, world) for source in sources for world in source.worlds())
    for source, world in islice(worlds, GAMES):
        game = source.game_file(world.id, world.task_type)
        padding = LINE * ((PROBLEM_CHARACTERS - len(game.problem)) // len(LINE))
        trial = folder / world.split / world.task / f"trial_{world.id[:12]}"
        trial.mkdir(parents=True)
        padded = replace(game, problem=game.problem + padding)
        (trial / "game.tw-pddl").write_bytes(write_game(padded))


def hash_folder(folder: Path) -> int:
    return len({sha256(path.read_bytes()).digest() for path in folder.rglob("*.tw-pddl")})


def hash_zip(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".tw-pddl")]
        return len({sha256(archive.read(name)).digest() for name in names})


def catalogue(path: Path) -> int:
    return len(open_catalogue(path).worlds())


def best_seconds(count_games: Callable[[Path], int], path: Path) -> float:
    if (found := count_games(path)) != GAMES:
        raise RuntimeError(f"{count_games.__name__} found {found} of {GAMES} games")
    return min(repeat(lambda: count_games(path), number=1, repeat=3))


def measure():
    rows = []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) / "json_2.1.1"
        write_release(folder)
        archive = Path(shutil.make_archive(f"{scratch}/release", "zip", folder))
        for name, path, bare in (("folder", folder, hash_folder), ("zip", archive, hash_zip)):
            ours, peer = best_seconds(catalogue, path), best_seconds(bare, path)
            what = f"Cataloguing {GAMES:,} games in a {name}, against only reading and hashing them"
            rows.append(row(what, ours, peer, "s"))
    return rows


if __name__ == "__main__":
    print_rows(measure())
