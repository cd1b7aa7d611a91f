from pathlib import Path

import click

from ledger.store import Home
from ledger.trust import StudyWitness, Trust
from ledger.views import Audit
from ledger.views.audit import audit
from tui.cli.options import PATH, file_argument, json_option, ledger_option, named_file
from tui.cli.output import print_json, progress_bar, say, table
from tui.cli.verdicts import print_briefly


@click.command()
@file_argument
@click.option(
    "--trust",
    "keys",
    metavar="KEY",
    multiple=True,
    help="An outside evaluator that you trust: its key, or your name for it. Repeatable.",
)
@click.option(
    "--checkpoint",
    "checkpoints",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="A published checkpoint that the ledger must extend. Repeatable.",
)
@click.option(
    "--tsa-root",
    "roots",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="The root certificate of a timestamp authority that you trust. Repeatable.",
)
@click.option(
    "--study",
    "studies",
    metavar="STUDY",
    multiple=True,
    help="With --trust, require a witness for this study only. Repeatable.",
)
@ledger_option
@json_option
@click.pass_context
def verify(
    ctx: click.Context,
    file: Path | None,
    keys: tuple[str, ...],
    checkpoints: tuple[Path, ...],
    roots: tuple[Path, ...],
    studies: tuple[str, ...],
    path: Path,
    as_json: bool,
) -> None:
    """Audit a ledger or an archive. It needs no key, no games and no write access.

    With --trust it fails unless a trusted outside key sealed each study and signed its outcome.
    Get keys, checkpoints and roots from their holders, never from the ledger.

    \b
    Example:
      relic-ledger verify relic-demo.duckdb
    """
    path = named_file(file, path)
    if studies and not keys:
        raise click.UsageError("--study says what --trust must hold for, so give --trust too.")
    trust = Trust.given(Home(), keys, checkpoints, roots, studies)
    with progress_bar("checking events") as update:
        found = audit(path, trust=trust, progress=update)
    if as_json:
        print_json(found)
    else:
        print_answers(found)
        for witness in found.witnesses if keys or roots else ():
            _print_witness(witness)
        if found.studies and not (found.intact.ok and found.lawful.ok):
            say()
            say(f"The studies, as the first {found.events} events leave them:")
        print_briefly(found.studies)
        if not found.passed:
            failed = next(answer for answer in found.answers if answer.ok is False)
            say()
            say(f"Failed: {failed.detail}", bold=True)
    ctx.exit(0 if found.passed else 1)


def print_answers(found: Audit) -> None:
    rows = [(answer.question.capitalize(), answer.word, answer.detail) for answer in found.answers]
    table(["", "", ""], rows, indent=0)
    for remark in found.remarks:
        say(remark)


def _print_witness(witness: StudyWitness) -> None:
    say()
    say(witness.words)
    rows = [
        (m.event, m.what, m.author_clock, m.existed_by or "-", m.according_to or "only the author")
        for m in witness.milestones
    ]
    table(["Event", "", "Author's clock", "Existed by", "According to"], rows)
