"""The episodes of every arm on one game, side by side."""

from itertools import zip_longest

import msgspec

from ledger.errors import BadInput, LedgerError
from ledger.rules.results import Sheet
from ledger.rules.state import Study
from ledger.views.grid import Cell
from relic_engine.episodes import transcript
from relic_engine.games.engines import start_game
from relic_engine.games.interface import Game
from relic_engine.playing.context import RunContext
from relic_engine.studies.transcripts import Move, Transcript, transcript_of
from relic_engine.views.learning import predictions, predictions_in
from relic_engine.views.selection import item_name

__all__ = ["CommandLists", "GameView", "Move", "Transcript", "first_difference", "game_view"]


class CommandLists(msgspec.Struct, frozen=True):
    predicted: frozenset[str]
    admissible: frozenset[str]
    unlisted: int = 0
    """How many more are in both. A result records only the number of right predictions."""


class GameView(msgspec.Struct, frozen=True):
    title: str
    episodes: tuple[Transcript, ...]
    """The chosen arm's comes first."""
    commands: dict[str, list[CommandLists]]
    """By arm that predicts which commands work, one for each state, the first included."""
    why_no_game: str
    """Why the game could not be played again for its text, if so."""

    @property
    def task(self) -> str:
        """The game's own sentence, which ends its opening."""
        return (self.episodes[0].opening or "").strip().rpartition("\n")[2]


def game_view(study: Study, cell: Cell, context: RunContext) -> GameView:
    game, why_no_game = None, ""
    try:
        game = start_game(context.game_file(study, cell.item))
    except (LedgerError, OSError) as error:
        why_no_game = str(error)
    sheets = study.sheets[cell.partition]
    episodes = [
        transcript_of(
            study, cell.partition, arm, cell.item, min(cell.repeat, sheets[arm].repeats - 1), game
        )
        for arm in dict.fromkeys([cell.arm, *sheets])
    ]
    if episodes[0] is None:
        raise BadInput(f"No episode of {cell.arm!r} on this game is on record.")
    title = f"{cell.study} {cell.partition}: {item_name(study.catalogue, cell.item)}"
    found = tuple(filter(None, episodes))
    commands = {
        each.arm: _command_lists(study, each, game)
        if game
        else _recorded_lists(sheets[each.arm], cell.item)
        for each in found
    }
    return GameView(title, found, commands, why_no_game)


def first_difference(left: Transcript, right: Transcript) -> int | None:
    """The first step, from 1, at which their commands differ."""
    pairs = enumerate(zip_longest(left.commands, right.commands), 1)
    return next((step for step, (ours, theirs) in pairs if ours != theirs), None)


def _recorded_lists(sheet: Sheet, item: str) -> list[CommandLists]:
    recorded = predictions_in(sheet.row(item, 0))
    return [CommandLists(frozenset(x.wrong), frozenset(x.missed), x.right) for x in recorded]


def _command_lists(study: Study, episode: Transcript, game: Game) -> list[CommandLists]:
    states = list(transcript(game, episode.commands))
    observations = [state.observation for state in states]
    predicted = predictions(study, episode.arm, episode.commands, observations) or []
    return [
        CommandLists(frozenset(expected), frozenset(state.admissible))
        for expected, state in zip(predicted, states, strict=False)
    ]
