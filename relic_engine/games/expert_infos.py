"""The infos `facts` and `extra.expert_plan`, which come from ALFWorld itself when they are read.

ALFWorld adds them to every step of a training split under `dagger`, where most callers ignore them.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from relic_engine.games.gamefile import GAME_NAME, write_game
from relic_engine.games.paths import read_game_path

EXPERT_KEYS = ("extra.expert_plan", "facts")

_LOCK = Lock()
"""ALFWorld's environments corrupt each other across threads."""


class ExpertInfo(Sequence[Any]):
    """The list that ALFWorld gives under `key` after these commands, computed on first use."""

    __slots__ = ("_commands", "_items", "_key", "_path", "_slot")

    def __init__(self, key: str, path: str, commands: tuple[str, ...], slot: int) -> None:
        self._key, self._path, self._commands, self._slot = key, path, commands, slot
        self._items: list[Any] | None = None

    def _list(self) -> list[Any]:
        if self._items is None:
            with _LOCK:
                infos = _follower(self._slot).infos_after(self._path, self._commands)
            self._items = infos[self._key]
        return self._items

    def __getitem__(self, index: Any) -> Any:
        return self._list()[index]

    def __len__(self) -> int:
        return len(self._list())

    def __eq__(self, other: object) -> bool:
        return self._list() == other

    def __repr__(self) -> str:
        return f"<{self._key}, computed when read>" if self._items is None else repr(self._items)


class _Follower:
    """One of ALFWorld's environments, which catches up with an episode on request."""

    def __init__(self) -> None:
        from alfworld.agents.environment.alfred_tw_env import AlfredDemangler, AlfredExpert
        from textworld import EnvInfos
        from textworld.envs.pddl import PddlEnv

        requested = EnvInfos(won=True, admissible_commands=True, facts=True)
        self._env = AlfredExpert(AlfredDemangler(PddlEnv(requested)))
        self._path: str | None = None
        self._played: tuple[str, ...] = ()
        self._infos: list[dict[str, list[Any]]] = []

    def infos_after(self, path: str, commands: tuple[str, ...]) -> dict[str, list[Any]]:
        shared = min(len(commands), len(self._played))
        follows = path == self._path and commands[:shared] == self._played[:shared]
        self._path = None  # If ALFWorld raises, the next request starts again.
        if not follows:
            self._start(path)
        for command in commands[len(self._played) :]:
            self._keep(self._env.step(command)[0])
            self._played += (command,)
        self._path = path
        return self._infos[len(commands)]

    def _start(self, path: str) -> None:
        from relic_engine.games.reference import expert_task

        file = read_game_path(path)
        self._played, self._infos = (), []
        with TemporaryDirectory() as folder:
            Path(folder, GAME_NAME).write_bytes(write_game(file))
            Path(folder, "traj_data.json").write_text(json.dumps(expert_task(file)))
            self._env.load(str(Path(folder, GAME_NAME)))
            self._keep(self._env.reset())

    def _keep(self, state: Any) -> None:
        self._infos.append({key: state[key] for key in EXPERT_KEYS})


@cache
def _follower(slot: int) -> _Follower:
    """One for each position in a batch, so that the games of a batch do not evict each other."""
    return _Follower()
