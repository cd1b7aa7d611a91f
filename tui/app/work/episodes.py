"""A ledger holds an episode's commands; the game's text comes from playing them again."""

from typing import Any

from ledger.errors import BadInput
from ledger.views.verdict import metric_order
from relic_engine.episodes import replay_commands, transcript
from relic_engine.games.engines import start_game
from relic_engine.games.interface import Game
from tui.app.views.episodes import EpisodeView, GameView, Move
from tui.app.views.grid import Cell
from tui.app.views.selection import item_name
from tui.app.work.background import FAILURES
from tui.app.work.session import Session


def game_view(session: Session, cell: Cell) -> GameView:
    with session.state() as state:
        study = state.study(cell.study)
        rows = {
            arm: row
            for arm, sheet in study.sheets[cell.partition].items()
            if (row := sheet.row(cell.item, min(cell.repeat, sheet.repeats - 1)))
            and all(isinstance(row.get(name), list | tuple) for name in ("commands", "stages"))
        }
    if cell.arm not in rows:
        raise BadInput(f"No episode of {cell.arm!r} on this game is on record.")
    game: Game | str
    try:
        game = start_game(session.context.game_file(study, cell.item))
    except FAILURES as error:
        game = f"Only the commands can be shown, without the game's text. {error}"
    metrics = metric_order(study.declaration)
    episodes = tuple(_episode(arm, row, metrics, game) for arm, row in rows.items())
    title = f"{cell.study} {cell.partition}: {item_name(study, cell.item)}"
    return GameView(title, episodes, list(rows).index(cell.arm))


def _episode(arm: str, row: dict[str, Any], metrics: list[str], game: Game | str) -> EpisodeView:
    commands = [str(command) for command in row["commands"]]
    if isinstance(game, str):
        answers, as_recorded = [game] * (len(commands) + 1), None
    else:
        answers = [state.observation for state in transcript(game, commands)]
        as_recorded = replay_commands(game, commands).transcript == row.get("transcript")
    stages = ["", *map(str, row["stages"])]
    moves = tuple(map(Move, ["", *commands], stages, answers))
    return EpisodeView(arm, {name: row[name] for name in metrics}, moves, as_recorded)
