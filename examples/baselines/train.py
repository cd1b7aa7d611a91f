"""Trains the baselines on the learner's games and budget, and tries each on `valid_train`.

It writes the models into trained/, and their sizes, costs and results into ./training.json.
It never plays an evaluation game.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import language_model
import torch
from interaction import TRAINED, Trace, traces
from q_network import QNetwork
from schema_learning import SchemaPlanner, learn_schemas
from simulator_search import SimulatorSearch

from ledger.format import canonical
from relic_engine.agents import EpisodeInfo, Turn
from relic_engine.episodes import UNSTAGED, GameRun
from relic_engine.games.catalogue import Catalogue, World, open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.interface import Game
from relic_engine.policy.dqn.network import write_network
from relic_engine.policy.view import View
from relic_engine.studies.training import LazyGames, training_on
from relic_engine.training import dqn

HORIZON = 50
TEST_GAMES = 274
HIDDEN = 16
"""Gives the Q-network about as many weights as the learner's model has values."""
Q_SEEDS = 3
PRETRAINED = {"examples": 2, "per_token": True}
LANGUAGE_GAMES = 40
"""The language models are slow, so they are tried on fewer games."""


class Learner:
    def __init__(self, episode: EpisodeInfo) -> None:
        self._model = episode.resources

    def act(self, view: View) -> str | None:
        if view.memory.commands:
            self._player.observe(view.memory.commands[-1], view.observation)
        else:
            self._player = self._model.start(view.observation)
        return self._player.act()


class Trainer:
    def __init__(self, catalogue: Catalogue, games: int) -> None:
        self._catalogue = catalogue
        self._training = [world for world in catalogue.worlds() if world.split == "train"]
        self.practice = [x for x in catalogue.worlds() if x.split == "valid_train"][:games]
        self.rows: list[dict[str, Any]] = []

    def train_small_models(self, budget: int) -> list[Trace]:
        """Returns the learner's interaction."""
        games = LazyGames(len(self._training), lambda number: self._start(self._training[number]))
        ids = [world.id for world in self._training]
        training = training_on(ids, self._catalogue.game_file, budget, 0)
        model, seconds = _timed(training.run)
        played = json.loads(model.to_bytes())
        size = _count_values(
            [played.get(part) for part in ("refusals", "rules", "goals", "sources")]
        )
        row = self.try_out("learner", Learner, model, {}, budget, size, seconds)
        row["model"] = canonical.digest(model.to_bytes())

        self._train_q_network(budget)

        settings: dict[str, Any] = {"steps_per_game": budget // TEST_GAMES}
        self.try_out("search", SimulatorSearch, self._catalogue, settings, budget, 0, 0)

        interaction = list(traces(games, training.experience.episodes))
        schemas, seconds = _timed(lambda: learn_schemas(interaction))
        (TRAINED / "schemas.json").write_text(json.dumps(schemas))
        settings, size = {"model": "schemas.json"}, _count_values(schemas)
        self.try_out("sam", SchemaPlanner, schemas, settings, budget, size, seconds)
        return interaction

    def _train_q_network(self, budget: int) -> None:
        """Its runs differ widely, so it keeps the best of a few, each with the whole budget."""
        tries, settings = [], {"weights": "q-network.json"}
        train = partial(dqn.train, self._catalogue, budget, HIDDEN, updates=128, validate=False)
        for seed in range(Q_SEEDS):
            network, seconds = _timed(partial(train, seed=seed))
            self.try_out(
                "q_network", QNetwork, network, settings, budget, network.parameters, seconds
            )
            tries.append((self.rows.pop(), network))
        row, network = max(tries, key=lambda each: each[0]["won"])
        self.rows.append(row | {"won_by_seed": [each["won"] for each, _ in tries]})
        write_network(network, TRAINED / settings["weights"])

    def train_language_models(self, interaction: list[Trace], budget: int, updates: int) -> None:
        wins = language_model.short_wins(interaction)
        if not wins:
            raise SystemExit(f"The learner won too little in {budget:,} steps to fine-tune on.")
        (TRAINED / "examples.json").write_text(json.dumps(language_model.choose_examples(wins)))
        weights, seconds = _timed(lambda: language_model.fine_tune(wins, updates))
        torch.save(weights, TRAINED / "fine-tuned.pt")
        for arm, settings, steps, spent in (
            ("pretrained", PRETRAINED, 0, 0),
            ("fine_tuned", {"weights": "fine-tuned.pt"}, budget, seconds),
        ):
            ranker, agent = language_model.load_ranker(**settings), language_model.LanguageModel
            size = ranker.model.num_parameters()
            row = self.try_out(arm, agent, ranker, settings, steps, size, spent, LANGUAGE_GAMES)
        row |= {"updates": updates, "wins_learned_from": len(wins)}

    def try_out(
        self,
        arm: str,
        agent: type,
        resources: object,
        settings: dict[str, Any],
        steps: int,
        size: int,
        seconds: float,
        games: int | None = None,
    ) -> dict[str, Any]:
        """Plays the practice games, and adds a row with the result and the arm's costs."""

        def wins() -> Iterator[bool]:
            for world in self.practice[:games]:
                run = GameRun(self._start(world), HORIZON)
                episode = EpisodeInfo(world.id, 0, 0, world.task, world.task_type, resources)
                act = agent(episode, **settings).act
                while not run.over:
                    answer = act(run.view)
                    command = answer.command if isinstance(answer, Turn) else answer
                    if command is None:
                        break
                    run.step(UNSTAGED, command)
                yield run.won

        won, playing = _timed(lambda: list(wins()))
        row = {"arm": arm, "steps": steps, "size": size, "training_seconds": round(seconds, 1)}
        row |= {"games": len(won), "won": sum(won), "game_ms": round(1000 * playing / len(won))}
        print(row, flush=True)
        self.rows.append(row)
        return row

    def _start(self, world: World) -> Game:
        return start_game(self._catalogue.game_file(world.id, world.task_type))


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def _count_values(data: object) -> int:
    """The numbers and names in JSON data, without its keys."""
    if isinstance(data, dict):
        data = list(data.values())
    return sum(map(_count_values, data)) if isinstance(data, list | tuple) else data is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="With train and valid_train.")
    parser.add_argument(
        "--budgets",
        type=int,
        nargs="+",
        default=[1_000, 3_000, 10_000, 30_000],
        help="Steps in the game. The models of the last are kept.",
    )
    parser.add_argument("--updates", type=int, default=220, help="Of the fine-tuning.")
    parser.add_argument("--games", type=int, default=200, help="Of valid_train, to try each on.")
    options = parser.parse_args()
    TRAINED.mkdir(exist_ok=True)
    trainer = Trainer(open_catalogue(options.data), options.games)
    for budget in options.budgets:
        interaction = trainer.train_small_models(budget)
    trainer.train_language_models(interaction, budget, options.updates)
    Path("training.json").write_text(json.dumps(trainer.rows, indent=1) + "\n")


if __name__ == "__main__":
    main()
