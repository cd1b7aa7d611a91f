"""The options of every command that plays games, gathered into a `RunContext`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relic_engine.games import installed_games
from relic_engine.playing import PlayOptions, RunContext, configured
from tui.cli.options import PATH
from tui.cli.output import json_alone, tell

if TYPE_CHECKING:
    from relic_engine.api import Ledger

data_option = click.option(
    "--data",
    type=PATH,
    help="Official games: a release zip or a folder. Remembered for each ledger.",
)
engine_option = click.option(
    "--engine",
    type=click.Choice(["fast", "alfworld"]),
    default="fast",
    show_default=True,
    help="alfworld is the slow reference. Both give the same bytes.",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(-(2**53) + 1, 2**53 - 1),
    metavar="N",
    help="A public seed for the draws, which makes it a rehearsal.",
)
code_option = click.option(
    "--code",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="A file or folder with your own fragments or agents. It is run. Repeatable.",
)


def play_options(command: Callable[..., Any]) -> Callable[..., Any]:
    @data_option
    @engine_option
    @code_option
    @click.option("--jobs", type=click.IntRange(1, 256), help="Local processes to play games in.")
    @click.option("--scheduler", metavar="ADDRESS", help="Play games on this Dask cluster.")
    @click.option("--concurrency", type=int, metavar="N", help="Agents' episodes to play at once.")
    @click.option(
        "--score-errors", is_flag=True, help="Score an agent's repeated errors instead of pausing."
    )
    @wraps(command)
    def with_context(**options: Any) -> Any:
        play: Any = {name: options.pop(name) for name in PlayOptions.__annotations__}
        guard = json_alone() if play["code"] and options.get("as_json") else nullcontext()
        with guard, configured(RunContext(), play) as context:
            return command(context=context, **options)

    return with_context


def point_out_unused_data(book: Ledger, study: str) -> None:
    if book.context.data and (source := book.study(study).registered.body.source) != "official":
        tell(f"Warning: {study} was registered on {source} items, so --data is not used.")


def point_out_official_games(context: RunContext) -> None:
    if context.data is None and (installed := installed_games()):
        tell(
            f"Using generated worlds. For the official games that are installed: --data {installed}"
        )
