"""The episodes of every arm on one game."""

from dataclasses import dataclass
from itertools import zip_longest


@dataclass(frozen=True)
class Move:
    command: str
    stage: str
    answer: str


@dataclass(frozen=True)
class EpisodeView:
    arm: str
    metrics: dict[str, object]
    moves: tuple[Move, ...]
    """The first is the game's opening, which no command asked for."""
    as_recorded: bool | None
    """Whether the game's text has the recorded digest; None if the game is not here."""


@dataclass(frozen=True)
class GameView:
    title: str
    episodes: tuple[EpisodeView, ...]
    chosen: int

    @property
    def task(self) -> str:
        """The game's own sentence, which ends its opening; empty if the game is not here."""
        episode = self.episodes[self.chosen]
        if episode.as_recorded is None:
            return ""
        return episode.moves[0].answer.strip().rpartition("\n")[2]


def first_difference(left: EpisodeView, right: EpisodeView) -> int | None:
    pairs = zip_longest(*([move.command for move in each.moves] for each in (left, right)))
    return next((step for step, (ours, theirs) in enumerate(pairs) if ours != theirs), None)
