from pathlib import Path

import click

from ledger.wording import counted, quoted
from tui.cli.commands.freeze import leave_out_option, pairs
from tui.cli.commands.status import print_status
from tui.cli.options import json_option, ledger_option, open_ledger
from tui.cli.output import print_json, say

why_option = click.option("--why", required=True, help="The reason, shown beside the verdict.")
places_argument = click.argument("places", metavar="[NAME=PATH]...", nargs=-1)


@click.command()
@click.argument("study")
@places_argument
@click.option("--items", type=click.Path(path_type=Path), help="Where the items file is now.")
@ledger_option
@json_option
def locate(
    study: str, places: tuple[str, ...], items: Path | None, path: Path, as_json: bool
) -> None:
    """Say where frozen files are now, after a move or on another machine.

    They are compared with the freeze at once, and at each opening and record from then on.

    \b
    Example:
      relic-ledger locate mine candidate=/data/new.pkl baseline=/data/old/
    """
    compared = open_ledger(path).locate(study, pairs(places), items=items)
    if as_json:
        print_json({"compared": compared})
    else:
        say(f"As on record: {', '.join(compared) or 'nothing that is a file here'}.")


@click.command()
@click.argument("study")
@places_argument
@why_option
@click.option("--same", metavar="ARM", multiple=True, help="Arms that may be the same. Repeat it.")
@leave_out_option
@ledger_option
@json_option
def deviate(
    study: str,
    places: tuple[str, ...],
    why: str,
    same: tuple[str, ...],
    leave_out: tuple[str, ...],
    path: Path,
    as_json: bool,
) -> None:
    """Sign a deviation from the plan, which every verdict then shows.

    It records each frozen file or folder that differs or is absent now, and the study goes on
    with that. With --same, it lets arms share their files or their results file.

    \b
    Examples:
      relic-ledger deviate mine --why "Converted the weights to safetensors."
      relic-ledger deviate mine --same candidate --same baseline --why "An A/A test."
    """
    book = open_ledger(path)
    book.deviate(study, why, pairs(places), same=same, leave_out=leave_out)
    print_status(book.reader(), path, study, as_json)


@click.command()
@click.argument("study")
@why_option
@ledger_option
@json_option
def retract(study: str, why: str, path: Path, as_json: bool) -> None:
    """Take back a study's claim. Its decision stays, and is marked wherever it is shown.

    \b
    Example:
      relic-ledger retract mine --why "The scorer read the wrong column."
    """
    book = open_ledger(path)
    book.retract(study, why)
    print_status(book.reader(), path, study, as_json)


@click.command()
@click.argument("study")
@why_option
@click.option("--name", help="The correction's name. By default STUDY-corrected.")
@ledger_option
@json_option
def correct(study: str, why: str, name: str | None, path: Path, as_json: bool) -> None:
    """Retract a study, and open a successor with the same gates, freeze and draw.

    Then record the right results for the successor. Both verdicts show both outcomes.

    \b
    Example:
      relic-ledger correct mine --why "I swapped the two results files."
    """
    book = open_ledger(path)
    successor = book.correct(study, why, name=name)
    print_status(book.reader(), path, successor, as_json)


@click.command()
@click.argument("study")
@click.argument("parts", metavar="NAME...", nargs=-1, required=True)
@ledger_option
def attach(study: str, parts: tuple[str, ...], path: Path) -> None:
    """Put small frozen files or folders in the ledger, for every reader and for good.

    \b
    Example:
      relic-ledger attach mine scorer
    """
    open_ledger(path).attach_files(study, *parts)
    say(f"Attached to {quoted(study)}: {', '.join(parts)}.")


@click.command()
@click.argument("study")
@click.argument("folder", type=click.Path(path_type=Path))
@ledger_option
def extract(study: str, folder: Path, path: Path) -> None:
    """Write a study's attached files into a new folder.

    \b
    Example:
      relic-ledger extract mine frozen/ --ledger mine.jsonl.gz
    """
    written = open_ledger(path).extract_files(study, folder)
    say(f"Wrote {counted(len(written), 'file')} to {folder}.")
