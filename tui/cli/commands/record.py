from collections.abc import Collection
from pathlib import Path

import click

from ledger.outside import Batch
from tui.cli.commands.status import print_status
from tui.cli.options import column_option, json_option, ledger_option, open_ledger


@click.command()
@click.argument("study")
@click.argument("tables", metavar="[ARM=]FILE...", nargs=-1, required=True)
@click.option("--arm", metavar="ARM", help="The arm of files that have no column `arm`.")
@column_option("item=question_id or correct=match")
@click.option(
    "--decimal-mark",
    type=click.Choice([".", ","]),
    help="Needed only where a file's numbers can be read in two ways.",
)
@ledger_option
@json_option
def record(
    study: str,
    tables: tuple[str, ...],
    arm: str | None,
    columns: dict[str, str],
    decimal_mark: str | None,
    path: Path,
    as_json: bool,
) -> None:
    """Record results on the open partition. When the last one is in, the gates decide.

    A file is a log of Inspect or lm-evaluation-harness, or a table (CSV, JSON Lines, Parquet,
    Arrow, xlsx) with the columns `item`, `arm` and each metric. If any row is bad, nothing is
    recorded. Results that are on record already are passed over.

    \b
    Examples:
      relic-ledger record mine results.csv
      relic-ledger record mine candidate=new.eval baseline=old.eval
    """
    book = open_ledger(path)
    arms = book.study(study).declaration.arms
    book.record_all(
        study, [Batch(*_with_arm(word, arm, arms), columns, decimal_mark) for word in tables]
    )
    print_status(book.reader(), path, study, as_json)


def _with_arm(word: str, arm: str | None, arms: Collection[str]) -> tuple[str, str | None]:
    name, named, file = word.partition("=")
    return (file, name) if named and (name in arms or not Path(word).exists()) else (word, arm)
