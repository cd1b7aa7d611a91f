"""The learner's own training episodes, played again so that a baseline can learn from them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from relic_engine.episodes import UNSTAGED, GameRun
from relic_engine.games.interface import Game
from relic_engine.learner.tables import Episode
from relic_engine.policy.commands import Command, parse
from relic_engine.policy.view import View

TRAINED = Path(__file__).parent / "trained"
"""Where train.py writes. It lies among the code, so that a study's freeze binds it too."""


class Transition(NamedTuple):
    before: View
    command: Command
    after: View


class Trace(NamedTuple):
    transitions: list[Transition]
    """Refused commands are left out, since they change nothing."""
    won: bool


def traces(games: Sequence[Game], episodes: Sequence[Episode]) -> Iterator[Trace]:
    number, game = None, None
    for episode in episodes:
        if episode.game != number:
            number, game = episode.game, games[episode.game]
        run = GameRun(game, len(episode.steps) + 1)
        transitions = []
        for step in episode.steps:
            before, text = run.view, step.command.text
            if text in before.admissible:
                run.step(UNSTAGED, text)
                transitions.append(Transition(before, parse(text), run.view))
        yield Trace(transitions, run.won)
