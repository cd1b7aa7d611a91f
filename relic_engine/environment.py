"""A drop-in for `alfworld.agents.environment`, on the fast engine. See docs/environment.md.

from relic_engine.environment import get_environment

env = get_environment("AlfredTWEnv")(config, "eval_out_of_distribution").init_env(batch_size=1)
observations, infos = env.reset()
observations, scores, dones, infos = env.step(["look"])
"""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ledger.errors import BadInput
from relic_engine.games import worlds
from relic_engine.games.engines import start_game
from relic_engine.games.game_order import ShuffledCycle
from relic_engine.games.paths import read_game_path, solvable_game_paths

__all__ = ["TASK_TYPES", "AlfredTWEnv", "BatchEnv", "get_environment"]

TASK_TYPES = dict(enumerate(worlds.TASK_TYPES, start=1))
"""By the numbers that `env.task_types` lists."""

Infos = dict[str, list[Any]]

_DATASETS = {
    "train": ("data_path", "train"),
    "eval_in_distribution": ("eval_id_data_path", "valid_seen"),
    "eval_out_of_distribution": ("eval_ood_data_path", "valid_unseen"),
}
"""For each `train_eval`: the key of its path in the config, and its split in a release."""
_TRAINING_SECTIONS = {"dqn": "rl", "dagger": "dagger"}


def get_environment(env_type: str) -> type[AlfredTWEnv]:
    if env_type != "AlfredTWEnv":
        raise NotImplementedError(f"env.type {env_type!r} is not supported, only 'AlfredTWEnv'.")
    return AlfredTWEnv


class AlfredTWEnv:
    """Lists the games that an ALFWorld config names. `init_env` makes an environment of them.

    Subclasses skip `__init__`, so `init_env` reads only `config`, `train_eval` and `game_files`.
    """

    def __init__(self, config: Mapping[str, Any], train_eval: str = "train") -> None:
        self.config = config
        self.train_eval = train_eval
        if config["env"].get("goal_desc_human_anns_prob"):
            message = "env.goal_desc_human_anns_prob is ignored, as in ALFWorld 0.4.2."
            warnings.warn(message, stacklevel=2)
        self.collect_game_files()

    def collect_game_files(self, verbose: bool = False) -> None:
        """Sets `game_files` to the solvable games in sorted order, and `num_games`."""
        if self.train_eval not in _DATASETS:
            raise BadInput(f"train_eval is {self.train_eval!r}. Use one of {', '.join(_DATASETS)}.")
        key, split = _DATASETS[self.train_eval]
        folder = os.path.expandvars(self._setting("dataset", key))
        if "$ALFWORLD_DATA" in folder:  # Importing alfworld would have set it to this.
            folder = folder.replace("$ALFWORLD_DATA", str(Path.home() / ".cache" / "alfworld"))
        task_types = set(map(TASK_TYPES.get, self._setting("env", "task_types"))) - {None}
        other_splits = set(worlds.SPLITS) - {split} if Path(folder).is_file() else set()

        def is_wanted(path: str) -> bool:
            *_, in_split, task, _, _ = f"{os.sep * 3}{path}".rsplit(os.sep, 4)
            if in_split in other_splits or "movable" in task or "Sliced" in task:
                return False
            task_type = task.partition("-")[0]
            if task_type not in worlds.TASK_TYPES and Path(path).exists():
                from relic_engine.games.reference import expert_task

                task_type = expert_task(read_game_path(path))["task_type"]
            return task_type in task_types

        games = solvable_game_paths(folder, is_wanted)
        limit = self._setting(
            "dataset", "num_train_games" if split == "train" else "num_eval_games"
        )
        self.game_files = games[:limit] if limit > 0 else games
        self.num_games = len(self.game_files)

    def get_game_logic(self) -> None:
        """Does nothing: each game holds its own rules, and `game_logic` is read when used."""

    @cached_property
    def game_logic(self) -> dict[str, str]:
        domain, grammar = (
            Path(os.path.expandvars(self._setting("logic", name))).read_text(encoding="utf-8")
            for name in ("domain", "grammar")
        )
        return {"pddl_domain": domain, "grammar": grammar}

    def init_env(self, batch_size: int) -> BatchEnv:
        method = self._setting("general", "training_method")
        if method not in _TRAINING_SECTIONS:
            raise NotImplementedError(f"general.training_method {method!r} is not dqn or dagger.")
        training = self.train_eval == "train"
        if training and self.config["env"].get("domain_randomization"):
            raise NotImplementedError("env.domain_randomization is not supported. Set it to False.")
        with_expert = training and method == "dagger"
        if with_expert and self.config["env"].get("expert_type", "handcoded") != "handcoded":
            raise NotImplementedError(
                "env.expert_type must be 'handcoded', which ALFWorld 0.4.2 uses whatever it says."
            )
        steps = self._setting(_TRAINING_SECTIONS[method], "training", "max_nb_steps_per_episode")
        return BatchEnv(self.game_files, batch_size, steps, with_expert)

    def _setting(self, *keys: str) -> Any:
        value: Any = self.config
        try:
            for key in keys:
                value = value[key]
        except KeyError, TypeError:
            raise BadInput(f"The config has no {'.'.join(keys)}.") from None
        return value


class _Episode:
    __slots__ = ("commands", "done", "game", "path", "state")

    def __init__(self, path: str) -> None:
        self.path = path
        self.game = start_game(read_game_path(path))
        self.state = self.game.reset()
        self.commands: list[str] = []
        self.done = False


class BatchEnv:
    """Plays `batch_size` games side by side, as TextWorld's `TextworldBatchGymEnv` does."""

    def __init__(
        self,
        gamefiles: Sequence[str],
        batch_size: int = 1,
        max_episode_steps: int | None = None,
        with_expert: bool = False,
    ) -> None:
        if not batch_size or batch_size < 1:
            raise BadInput(f"batch_size must be 1 or more, not {batch_size!r}.")
        self.gamefiles = gamefiles
        self.batch_size = batch_size
        self._max_steps = max_episode_steps or float("inf")
        self._with_expert = with_expert
        self._episodes: list[_Episode] = []
        self.seed(1234)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Restarts the order of the games from this seed."""
        if not self.gamefiles:
            raise BadInput("There are no games to play. Check dataset's paths and env.task_types.")
        self._order = ShuffledCycle(self.gamefiles, seed)
        return [seed]

    def skip(self, nb_games: int = 1) -> None:
        for _ in range(nb_games):
            next(self._order)

    def reset(self) -> tuple[tuple[str, ...], Infos]:
        """Starts the next `batch_size` games. Returns their observations and infos."""
        episodes = self._episodes = [_Episode(next(self._order)) for _ in range(self.batch_size)]
        self.last_commands: Sequence[str | None] = [None] * self.batch_size
        self.obs = tuple(episode.state.observation for episode in episodes)
        infos: Infos = {
            "won": [episode.state.won for episode in episodes],
            "admissible_commands": [list(episode.state.admissible) for episode in episodes],
            "extra.gamefile": [episode.path for episode in episodes],
        }
        return self.obs, self._add_expert(infos) if self._with_expert else infos

    def step(
        self, commands: Sequence[str]
    ) -> tuple[tuple[str, ...], tuple[int, ...], tuple[bool, ...], Infos]:
        """Plays one command in each game. Returns observations, scores, dones and infos.

        A game that is won or out of steps ignores its command and repeats its last result.
        """
        if isinstance(commands, str) or len(commands) != len(self._episodes):
            if not self._episodes:
                raise BadInput("Call reset() before step().")
            raise BadInput(f"step() takes a list of {self.batch_size} commands, one for each game.")
        observations, admissible, wins, scores, dones = [], [], [], [], []
        for episode, command in zip(self._episodes, commands):  # noqa: B905
            if episode.done:
                observation, offered, won = episode.state
            else:
                observation, offered, won = episode.state = episode.game.step(command)
                episode.commands.append(command)
                episode.done = won or len(episode.commands) >= self._max_steps
            observations.append(observation)
            admissible.append(list(offered))
            wins.append(won)
            scores.append(1 if won else 0)
            dones.append(episode.done)
        self.last_commands = commands
        self.obs = tuple(observations)
        infos: Infos = {
            "won": wins,
            "admissible_commands": admissible,
            "extra.gamefile": [None] * len(wins),
        }
        if self._with_expert:
            self._add_expert(infos)
        return self.obs, tuple(scores), tuple(dones), infos

    def render(self, mode: str = "human") -> str | None:
        """Each game's last command and observation: printed, or returned if `mode` is "text"."""
        if mode not in ("human", "text"):
            raise NotImplementedError(f"The render mode {mode!r} is not 'human' or 'text'.")
        text = "\n-----\n".join(
            ("" if command is None else f"> {command}\n") + f"{observation.rstrip()}\n"
            for command, observation in zip(self.last_commands, self.obs, strict=True)
        )
        if mode == "text":
            return f"{text}\n"
        print(text)
        return None

    def close(self) -> None:
        self._episodes = []

    def _add_expert(self, infos: Infos) -> Infos:
        from relic_engine.games.expert_infos import EXPERT_KEYS, ExpertInfo

        for key in EXPERT_KEYS:
            infos[key] = [
                ExpertInfo(key, episode.path, tuple(episode.commands), slot)
                for slot, episode in enumerate(self._episodes)
            ]
        return infos
