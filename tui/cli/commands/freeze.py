from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ledger.errors import BadInput
from ledger.store import read_text
from ledger.toml import parse_toml
from relic_engine.playing import RunContext
from tui.cli.commands.status import print_status
from tui.cli.options import json_option, ledger_option, open_ledger
from tui.cli.playing import play_options

leave_out_option = click.option(
    "--leave-out",
    metavar="PATTERN",
    multiple=True,
    help="Leave paths such as logs or '*.log' out of each folder, on record. Repeatable.",
)


@click.command()
@click.argument("study")
@click.argument("files", metavar="[NAME=PATH]...", nargs=-1)
@click.option(
    "--asserted",
    metavar="NAME=FILE.toml",
    multiple=True,
    help="Freeze a hosted model as the settings in this file, which go on record. Repeatable.",
)
@click.option(
    "--fact",
    "facts",
    metavar="NAME=true|false",
    multiple=True,
    help="State a fact that a gate needs. Repeatable.",
)
@leave_out_option
@ledger_option
@json_option
@play_options
def freeze(
    study: str,
    files: tuple[str, ...],
    asserted: tuple[str, ...],
    facts: tuple[str, ...],
    leave_out: tuple[str, ...],
    path: Path,
    as_json: bool,
    context: RunContext,
) -> None:
    """Sign the hashes of a study's arms (its models), once, before any held-out item is drawn.

    Where results come from outside, give each arm and instrument a file or folder. Only its
    digest goes on record. Each opening and record compares the files, and refuses any change.

    \b
    Examples:
      relic-ledger freeze b5
      relic-ledger freeze mine candidate=new.pkl baseline=old/ scorer=score.py
    """
    book = open_ledger(path, context)
    given: dict[str, Any] = {**pairs([*files, *asserted])}
    for name, file in pairs(asserted).items():
        given[name] = parse_toml(read_text(Path(file)), file)
    stated = {name: click.BOOL(word) for name, word in pairs(facts).items()}
    book.freeze(study, given, facts=stated, leave_out=leave_out)
    print_status(book.reader(), path, study, as_json)


def pairs(words: Iterable[str]) -> dict[str, str]:
    found = {}
    for word in words:
        name, _, value = word.partition("=")
        if not value:
            raise BadInput(f"{word!r} is not of the form NAME=VALUE, as in scorer=score.py.")
        if name in found:
            raise BadInput(f"{name!r} is given twice. To bind several files, name their folder.")
        found[name] = value
    return found
