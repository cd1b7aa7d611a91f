from pathlib import Path

import click

from ledger.reading.audit import Audit, audit
from tui.cli.options import existing, file_argument, json_option, ledger_option
from tui.cli.output import print_json, progress_bar, say, table
from tui.cli.verdicts import print_briefly


@click.command()
@file_argument
@ledger_option
@json_option
@click.pass_context
def verify(ctx: click.Context, file: Path | None, path: Path, as_json: bool) -> None:
    """Audit a ledger or an archive. It needs no key, no games and no write access.

    \b
    Example:
      relic-ledger verify relic-demo.duckdb
    """
    with progress_bar("checking events") as update:
        found = audit(existing(file or path), progress=update)
    if as_json:
        print_json(found)
    else:
        print_answers(found)
        if found.studies and not found.passed:
            say()
            say(f"The studies, as the first {found.events} events leave them:")
        print_briefly(found.studies)
    ctx.exit(0 if found.passed else 1)


def print_answers(found: Audit) -> None:
    rows = [(answer.question.capitalize(), answer.word, answer.detail) for answer in found.answers]
    table(["", "", ""], rows, indent=0)
    for remark in found.remarks:
        say(remark)
