from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ledger.store import Writer
from ledger.studies import Step
from ledger.trust import AwaitingFile
from ledger.views.verdict import verdict
from ledger.wording import quoted
from relic_engine.playing import RunContext
from tui.cli.advice import print_next
from tui.cli.commands.status import print_status
from tui.cli.options import json_option, ledger_option, open_ledger
from tui.cli.output import print_json, progress_bar, say, tell
from tui.cli.playing import play_options, point_out_unused_data
from tui.cli.verdicts import print_briefly
from tui.text import plain


@contextmanager
def showing_steps(context: RunContext, study: str) -> Iterator[Callable[[Step], None]]:
    with progress_bar(study) as update:
        context.progress = update
        yield lambda step: update(0, label=f"{quoted(study)}: {step.words}")


@click.command()
@click.argument("study")
@ledger_option
@json_option
@play_options
def step(study: str, path: Path, as_json: bool, context: RunContext) -> None:
    """Take a study's next step, and say what comes after it.

    \b
    Example:
      relic-ledger step b5
    """
    book = open_ledger(path, context)
    writer = book.writer()
    point_out_unused_data(book, study)
    before = writer.state.size
    try:
        with showing_steps(context, study) as starting:
            taken = book.take_step(study, starting)
    except AwaitingFile:
        _print_wait(writer, path, study, as_json)
        return
    now = writer.state.study(study)
    if as_json:
        print_json({"step": taken and taken.words, "studies": [verdict(now)]})
        return
    if taken:
        say(f"Done: {taken.words}. Events {before + 1} to {writer.state.size} are on record.")
    else:
        say(f"{quoted(study)} has ended, so there is no step to take.")
    if taken is None or taken.action == "decision":
        print_briefly([verdict(now)])
    print_next(writer, path, now)


@click.command()
@click.argument("study")
@ledger_option
@json_option
@play_options
def run(study: str, path: Path, as_json: bool, context: RunContext) -> None:
    """Take all of a study's remaining steps. If it is stopped, run it again and it goes on.

    \b
    Example:
      relic-ledger run b5
    """
    book = open_ledger(path, context)
    writer = book.writer()
    point_out_unused_data(book, study)
    try:
        with showing_steps(context, study) as starting:
            for taken in book.take_steps(study, starting):
                tell(f"{quoted(study)}: {taken.words}: on record up to event {writer.state.size}")
    except AwaitingFile:
        _print_wait(writer, path, study, as_json)
        return
    print_status(writer, path, study, as_json)


def _print_wait(writer: Writer, path: Path, name: str, as_json: bool) -> None:
    if as_json:
        print_status(writer, path, name, as_json)
        return
    print_briefly([verdict(writer.state.study(name))])
    print_next(writer, path, writer.state.study(name))


@click.command("open")
@click.argument("study")
@click.argument("partition")
@ledger_option
@json_option
@play_options
def open_(study: str, partition: str, path: Path, as_json: bool, context: RunContext) -> None:
    """Open a partition, and print its items, one a line. They are exposed from then on.

    Asked again, it prints the same items, and records nothing.

    \b
    Example:
      relic-ledger open b5 admission
    """
    book = open_ledger(path, context)
    items = book.open(study, partition)
    drawn = book.study(study).draws[partition]
    if as_json:
        print_json({"study": study, "partition": partition, "items": items})
        return
    tell(f"{partition}: {len(items)} drawn of {drawn.eligible} eligible, at event {drawn.seq}")
    click.echo("\n".join(map(plain, items)))


@click.command()
@click.argument("study")
@click.argument("text")
@click.option("--exploratory", is_flag=True, help="Mark it as an analysis that was not registered.")
@ledger_option
@json_option
def note(study: str, text: str, exploratory: bool, path: Path, as_json: bool) -> None:
    """Add a note to a study. It is signed like any event, and changes no verdict.

    \b
    Example:
      relic-ledger note b5 "The reversed program ties on most games."
    """
    book = open_ledger(path)
    book.note(study, text, exploratory=exploratory)
    writer = book.attach()
    if as_json:
        print_json({"seq": writer.state.size})
    else:
        say(f"Noted, as event {writer.state.size}.")


@click.command()
@click.argument("study")
@click.option("--why", required=True, help="The reason, which stays on record.")
@ledger_option
@json_option
def abandon(study: str, why: str, path: Path, as_json: bool) -> None:
    """Give a study up. It stays on record with how far it got, and frees its undrawn items.

    \b
    Example:
      relic-ledger abandon b5 --why "Registered on the wrong games."
    """
    book = open_ledger(path)
    book.abandon(study, why)
    ended = book.status(study)
    if as_json:
        print_json({"studies": [ended]})
    else:
        print_briefly([ended])
        print_next(book.reader(), path, book.study(study))
