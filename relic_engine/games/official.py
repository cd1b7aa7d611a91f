"""Official ALFWorld games, known by their place in the release's layout."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from ledger.errors import BadInput
from ledger.store.files import expanded
from relic_engine.games.gamefile import GAME_SUFFIX, GameFile, digests
from relic_engine.games.stores import StoredGame, list_games
from relic_engine.games.worlds import SPLITS, TASK_TYPES, Catalogue, World

LAYOUT = f"SPLIT/TASK/TRIAL/game{GAME_SUFFIX}"

_TASK_FOLDER = re.compile(r"(?P<type>[a-z_]+)-(?P<target>\w+)-\w+-\w+-(?P<room>\d+)", re.ASCII)


class _Placed(NamedTuple):
    split: str
    task: str
    room: str
    stored: StoredGame

    def precedence(self) -> tuple[int, tuple[str, ...]]:
        """A sort key that puts seen splits first, so that no duplicate passes as unseen."""
        return SPLITS.index(self.split), self.stored.names[::-1]


class OfficialCatalogue(Catalogue):
    source = "official"

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = _with_layout_names(expanded(path))
        self._placed: dict[str, list[_Placed]] = {kind: [] for kind in TASK_TYPES}
        self._skipped_unread: Counter[str] = Counter()
        self._skipped_by_type: dict[str, Counter[str]] = {}
        self._stored: dict[str, StoredGame] = {}
        games = list_games(self.path)
        for stored in games:
            self._place(stored)
        if not games:
            raise BadInput(f"{path} holds no {GAME_SUFFIX} files. Expected {LAYOUT}.")
        if not any(self._placed.values()):
            reasons = ", ".join(f"{n} {why}" for why, n in sorted(self._skipped_unread.items()))
            raise BadInput(
                f"{path} holds no usable games ({reasons}). Expected {LAYOUT} with the release's "
                f"folder names, where SPLIT is one of {', '.join(SPLITS)}."
            )

    def skipped(self) -> Mapping[str, int]:
        self.worlds()
        return dict(sorted(sum(self._skipped_by_type.values(), self._skipped_unread).items()))

    def _place(self, stored: StoredGame) -> None:
        split, task, *_ = ("", "", "", *stored.names)[-4:]
        parts = _TASK_FOLDER.fullmatch(task)
        if parts is None or split not in SPLITS:
            self._skipped_unread["outside the release's layout"] += 1
        elif parts["type"] not in TASK_TYPES or parts["target"].endswith("Sliced"):
            self._skipped_unread["unsupported"] += 1
        else:
            room = f"FloorPlan{parts['room']}"
            self._placed[parts["type"]].append(_Placed(split, task, room, stored))

    def _find(self, task_type: str) -> Collection[World]:
        worlds: dict[str, World] = {}
        labels: dict[str, str] = {}
        skipped: Counter[str] = Counter()
        for split, task, room, stored in sorted(self._placed[task_type], key=_Placed.precedence):
            game = stored.read()
            if not game.solvable:
                skipped["unsolvable" if game.solvable is False else "not marked solvable"] += 1
                continue
            key, rules, sentence = digests(game)
            if key not in worlds:
                worlds[key] = World(key, split, task_type, task, room, rules, sentence)
                labels[key] = game.label
                self._stored[key] = stored
            elif worlds[key].rules == rules:
                skipped["duplicate"] += 1
            else:
                raise BadInput(
                    f"{labels[key]} and {game.label} are one world under different rules. "
                    "Name the folder of one release."
                )
        self._skipped_by_type[task_type] = skipped
        return worlds.values()

    def _load(self, world: World) -> GameFile:
        game = self._stored[world.id].read()
        if digests(game) != (world.id, world.rules, world.sentence):
            raise BadInput(f"{game.label} has changed since it was catalogued as {world.id}.")
        return game


def installed_games() -> Path | None:
    """The folder that alfworld-download fills, if it holds any game."""
    folder = expanded(os.environ.get("ALFWORLD_DATA") or "~/.cache/alfworld")
    return folder if any(folder.glob(f"json_*/*/*/*/*{GAME_SUFFIX}")) else None


def _with_layout_names(path: Path) -> Path:
    """An absolute path. A link keeps its own name only where that name is the split's or below."""
    absolute = path.absolute()
    nearest = absolute.parts[-4:]
    return absolute if ".." not in nearest and set(nearest) & set(SPLITS) else path.resolve()
