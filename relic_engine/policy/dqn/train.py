"""Trains the Q-network on practice worlds, which no study draws.

Floating point differs between machines, so one seed may give other weights elsewhere. That is why
the weights are shipped, and a study is bound to them by digest.
"""

import argparse
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ledger.errors import BadInput, LedgerError
from relic_engine.episodes import play
from relic_engine.games.catalogue import practice_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.interface import Game
from relic_engine.policy.dqn.features import choices, describe_state
from relic_engine.policy.dqn.learner import Learner
from relic_engine.policy.dqn.network import Network, write_network
from relic_engine.policy.policies import Agent
from relic_engine.policy.view import View

ROUNDS = 1600
WORLDS = 2400
HORIZON = 50
EPISODES_PER_ROUND = 20
UPDATES_PER_ROUND = 64
ROUNDS_PER_CHECK = 100


class _Step(NamedTuple):
    state: int
    commands: list[int]
    chosen: int
    progress: float


def train(
    rounds: int = ROUNDS,
    seed: int = 0,
    worlds: int = WORLDS,
    report: Callable[[str], object] = lambda line: None,
) -> Network:
    """Returns the network that, at a check, won most of the tenth of the worlds kept aside."""
    if rounds < 1 or worlds < 10 or seed < 0:
        raise BadInput("Training takes at least 1 round, 10 worlds, and a seed of 0 or more.")
    catalogue = practice_catalogue()
    games = [
        start_game(catalogue.game_file(world.id, world.task_type), "fast")
        for world in catalogue.worlds()[:worlds]
    ]
    aside, practice = games[: len(games) // 10], games[len(games) // 10 :]
    rng = np.random.default_rng(seed)
    learner = Learner(rng)

    checked = []
    for done in range(1, rounds + 1):
        exploration = max(0.05, 1 - 3 * done / rounds)
        for position in rng.integers(len(practice), size=EPISODES_PER_ROUND):
            _practise(learner, practice[position], exploration, rng)
        learner.learn(UPDATES_PER_ROUND, rate=0.002 * (1.05 - done / rounds))
        if done % ROUNDS_PER_CHECK == 0 or done == rounds:
            network = learner.freeze()
            wins = sum(play(game, Agent(network.choose), HORIZON).success for game in aside)
            checked.append((wins, done, network))
            report(f"Round {done} of {rounds}: won {wins} of the {len(aside)} worlds kept aside.")
    return max(checked)[-1]


def _practise(learner: Learner, game: Game, exploration: float, rng: np.random.Generator) -> None:
    """Plays one epsilon-greedy episode into the replay buffer."""
    steps: list[_Step] = []

    def act(view: View) -> str:
        options = choices(view)
        state = learner.number(describe_state(view))
        commands = [learner.number(features) for features in options]
        explores = rng.random() < exploration
        choice = int(rng.integers(len(commands))) if explores else learner.best(state, commands)
        steps.append(_Step(state, commands, commands[choice], _progress(view)))
        return list(options.values())[choice]

    won = play(game, Agent(act), HORIZON).success
    for step, after in pairwise(steps):
        reward = after.progress - step.progress
        learner.remember(step.state, step.chosen, reward, (after.state, after.commands))
    if won:
        learner.remember(steps[-1].state, steps[-1].chosen, 1, None)


def _progress(view: View) -> float:
    """A win is rare in random play, so steps toward one earn a little, and lose it if undone."""
    memory = view.memory
    in_hand = view.holds_target * (1 + (memory.held in memory.treated))
    one_of_two = bool(memory.delivered) and view.task.treatment is None
    return 0.25 * in_hand + 0.5 * one_of_two


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the DQN control on practice worlds.")
    parser.add_argument("--out", type=Path, default=Path("dqn-weights.json"))
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worlds", type=int, default=WORLDS)
    options = parser.parse_args()
    if options.out.exists() or not options.out.parent.is_dir():
        parser.error(f"--out must name a new file in a folder that exists, not {options.out}.")
    try:
        write_network(train(options.rounds, options.seed, options.worlds, print), options.out)
    except (LedgerError, OSError) as error:
        parser.error(str(error))
    print(f"Wrote {options.out}.")


if __name__ == "__main__":
    main()
