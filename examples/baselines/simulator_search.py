"""Greedy best-first search in copies of the test game itself. It then plays the plan it found."""

import heapq
import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from relic_engine.agents import AgentView, EpisodeInfo, Turn
from relic_engine.games.catalogue import Catalogue, open_catalogue
from relic_engine.games.engines import start_game
from relic_engine.games.interface import Game
from relic_engine.policy.view import View, first_view, next_view
from relic_engine.training.dqn import progress


def open_games(steps_per_game: int) -> Catalogue:
    """An agent is told only a game's id, so GAMES must name the games that the study plays."""
    return open_catalogue(Path(os.environ["GAMES"]))


class SimulatorSearch:
    def __init__(self, episode: EpisodeInfo, steps_per_game: int) -> None:
        game = start_game(episode.resources.game_file(episode.game, episode.task_type))
        plan, self._simulated = search(game, steps_per_game)
        self._plan = iter(plan)

    def act(self, view: AgentView) -> Turn:
        metrics = {} if view.memory.commands else {"simulated_steps": self._simulated}
        return Turn(next(self._plan, None), metrics=metrics)


def search(game: Game, budget: int) -> tuple[tuple[str, ...], int]:
    """A winning plan, or none, and the simulator steps used. The Q-network's reward guides it."""
    state = game.reset()
    view = first_view(state.observation, state.admissible)
    frontier: list[tuple[float, int, int, str, Game, View]] = []
    order, reached = count(), set()
    for used in range(budget):
        memory = view.memory
        key = memory.here, memory.held, memory.treated, memory.delivered, view.admissible
        if key not in reached:
            reached.add(key)
            for rank, command in _promising(view):
                heapq.heappush(frontier, (-progress(view), rank, next(order), command, game, view))
        if not frontier:
            return (), used
        *_, command, parent, view = heapq.heappop(frontier)
        game = parent.copy()
        state = game.step(command)
        view = next_view(view, command, state.observation, state.admissible)
        if state.won:
            return view.memory.commands, used + 1
    return (), budget


def _promising(view: View) -> Iterator[tuple[int, str]]:
    """The commands that can bear on the task, each with a rank. The lowest is tried first."""
    task, done = view.task, view.memory.commands
    for verb in ("take", "put", "use", task.treatment or ""):
        for command in view.options(verb):
            named = command.item_type in (task.target, task.destination)
            if named and (verb != "put" or command.receptacle_type == task.destination):
                yield 0, command.text
    # One step reaches any place, so walking on after a walk leads nowhere new.
    if not (done and done[-1].startswith(("go to", "open"))):
        for command in view.options("go to"):
            yield (2 if command.receptacle.endswith(" 1") else 3), command.text
    for command in view.options("open"):
        yield 1, command.text
