import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import click
import orjson

from ledger.errors import BadInput
from relic_engine.games import (
    GAME_SUFFIX,
    TASK_TYPES,
    EngineName,
    GameFile,
    State,
    open_catalogue,
    read_game_at,
    start_game,
)
from tui.cli.options import json_option
from tui.cli.playing import data_option, engine_option
from tui.text import plain, plain_lines


@click.command()
@click.argument("game")
@data_option
@engine_option
@json_option
def play(game: str, data: Path | None, engine: EngineName, as_json: bool) -> None:
    """Play one game, with commands from stdin, one a line.

    GAME is a game file or its folder, the start of a world's id, or a task type for its first
    world. At a terminal, Tab completes a command, ? lists them, and Ctrl-D ends. With --json each
    state, the first included, is a line {"observation", "admissible", "won"}.

    \b
    Example:
      echo look | relic-ledger play pick_and_place_simple --json
    """
    running = start_game(_find(game, data), engine)
    state = running.reset()
    by_hand = sys.stdin.isatty() and not as_json
    commands = _typed(lambda: state) if by_hand else sys.stdin
    _show(state, as_json)
    for command in commands:
        state = running.step(command.removeprefix("\ufeff").strip())
        _show(state, as_json)
        if by_hand and state.won:
            return


def _find(name: str, data: Path | None) -> GameFile:
    path = Path(name)
    if path.exists() or path.suffix or len(path.parts) > 1:
        return read_game_at(path / f"game{GAME_SUFFIX}" if path.is_dir() else path)
    catalogue = open_catalogue(data)
    if name in TASK_TYPES:
        found = catalogue.worlds([name])[:1]
    else:
        found = tuple(world for world in catalogue.worlds() if world.id.startswith(name))
    if len(found) != 1:
        raise BadInput(
            f"{name!r} is not a file, and matches {len(found)} of the {catalogue.source} worlds."
            f" Give a game file, more of an id, or a task type such as {TASK_TYPES[0]}."
        )
    return catalogue.game_file(found[0].id, found[0].task_type)


def _show(state: State, as_json: bool) -> None:
    if as_json:
        click.echo(orjson.dumps(state._asdict()))
    else:
        click.echo(plain_lines(state.observation) + ("\nYou won." if state.won else "") + "\n")


def _typed(current: Callable[[], State]) -> Iterator[str]:
    with suppress(ImportError):
        import readline

        def complete(text: str, index: int) -> str | None:
            options = [plain(c) for c in current().admissible if c.startswith(text)]
            return options[index] if index < len(options) else None

        readline.set_completer_delims("")
        readline.set_completer(complete)
        readline.parse_and_bind("tab: complete")
    click.echo("Tab completes, ? lists the commands, Ctrl-D ends.")
    with suppress(EOFError):
        while True:
            if (command := input("> ").strip()) in ("?", ""):
                click.echo("\n".join(f"  {plain(each)}" for each in current().admissible))
            else:
                yield command
