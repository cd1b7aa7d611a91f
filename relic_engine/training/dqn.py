"""Trains the Q-network on ALFWorld's `train` split, and on no other games.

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
from relic_engine.games.catalogue import Catalogue, World, open_catalogue, practice_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.interface import Game
from relic_engine.policy.dqn.features import choices, describe_state
from relic_engine.policy.dqn.network import Network, write_network
from relic_engine.policy.policies import Agent
from relic_engine.policy.view import View
from relic_engine.training.q_learning import Learner

STEPS = 800_000
HIDDEN = 48
HORIZON = 50
STEPS_PER_ROUND = 500
UPDATES_PER_ROUND = 64
CHECKPOINTS = 16


class _Step(NamedTuple):
    state: int
    commands: list[int]
    chosen: int
    progress: float


def train(
    catalogue: Catalogue,
    steps: int = STEPS,
    hidden: int = HIDDEN,
    seed: int = 0,
    report: Callable[[str], object] = lambda line: None,
    *,
    updates: int = UPDATES_PER_ROUND,
    validate: bool = True,
) -> Network:
    """Learns from exactly `steps` game steps, and returns the best of the checkpoints.

    A tenth of the training games is kept aside to choose the checkpoint. Playing those teaches the
    network nothing, and is not counted in `steps`. Without `validate`, it trains on every game and
    returns the last network. `updates` batches are fitted after each round of steps.
    """
    if steps < 1 or hidden < 1 or seed < 0:
        raise BadInput("Training takes at least 1 step, 1 hidden unit, and a seed of 0 or more.")
    worlds = [world for world in catalogue.worlds() if world.split == "train"]
    if len(worlds) < 10:
        raise BadInput(f"Training needs 10 games of the train split, and found {len(worlds)}.")
    aside = len(worlds) // 10 if validate else 0
    validation, training = worlds[:aside], worlds[aside:]

    def load(world: World) -> Game:
        return start_game(catalogue.game_file(world.id, world.task_type))

    rng = np.random.default_rng(seed)
    learner = Learner(rng, hidden)
    checkpoints: list[tuple[int, int, Network]] = []
    taken = rounds = 0
    while taken < steps:
        game = load(training[rng.integers(len(training))])
        exploration = max(0.05, 1 - 3 * taken / steps)
        taken += _play_episode(learner, game, min(HORIZON, steps - taken), exploration, rng)
        if taken // STEPS_PER_ROUND > rounds or taken == steps:
            rounds += 1
            learner.learn(updates, rate=0.002 * (1.05 - taken / steps))
        if taken * CHECKPOINTS // steps > len(checkpoints):
            network = learner.freeze()
            policy = Agent(network.choose)
            wins = sum(play(load(world), policy, HORIZON).success for world in validation)
            checkpoints.append((wins, taken, network))
            report(f"After {taken:,} steps: won {wins} of {len(validation)} validation games.")
    return max(checkpoints)[-1]


def _play_episode(
    learner: Learner, game: Game, horizon: int, exploration: float, rng: np.random.Generator
) -> int:
    """Plays one epsilon-greedy episode into the replay buffer, and returns its length."""
    steps: list[_Step] = []

    def act(view: View) -> str:
        options = choices(view)
        state = learner.number(describe_state(view))
        commands = [learner.number(features) for features in options]
        explores = rng.random() < exploration
        choice = int(rng.integers(len(commands))) if explores else learner.best(state, commands)
        steps.append(_Step(state, commands, commands[choice], progress(view)))
        return list(options.values())[choice]

    won = play(game, Agent(act), horizon).success
    for step, after in pairwise(steps):
        reward = after.progress - step.progress
        learner.remember(step.state, step.chosen, reward, (after.state, after.commands))
    if won:
        learner.remember(steps[-1].state, steps[-1].chosen, 1, None)
    return len(steps)


def progress(view: View) -> float:
    """A win is rare in random play, so steps toward one earn a little, and lose it if undone."""
    memory = view.memory
    in_hand = view.holds_target * (1 + (memory.held in memory.treated))
    one_of_two = bool(memory.delivered) and view.task.treatment is None
    return 0.25 * in_hand + 0.5 * one_of_two


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the DQN on ALFWorld's training games.")
    parser.add_argument("--data", type=Path, help="Official games; by default practice worlds.")
    parser.add_argument("--out", type=Path, default=Path("dqn-weights.json"))
    parser.add_argument("--steps", type=int, default=STEPS, help="Game steps to learn from.")
    parser.add_argument("--hidden", type=int, default=HIDDEN, help="Hidden units.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.out.exists() or not options.out.parent.is_dir():
        parser.error(f"--out must name a new file in a folder that exists, not {options.out}.")
    try:
        catalogue = open_catalogue(options.data) if options.data else practice_catalogue()
        network = train(catalogue, options.steps, options.hidden, options.seed, print)
        write_network(network, options.out)
    except (LedgerError, OSError) as error:
        parser.error(str(error))
    print(f"Wrote {network.parameters:,} parameters to {options.out}.")


if __name__ == "__main__":
    main()
