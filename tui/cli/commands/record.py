from collections.abc import Collection
from pathlib import Path

import click

from ledger.outside.results import Batch
from tui.cli.commands.status import print_status
from tui.cli.options import json_option, ledger_option, open_ledger


@click.command()
@click.argument("study")
@click.argument("tables", metavar="[ARM=]FILE...", nargs=-1, required=True)
@click.option("--arm", metavar="ARM", help="The arm of files that have no column `arm`.")
@ledger_option
@json_option
def record(study: str, tables: tuple[str, ...], arm: str | None, path: Path, as_json: bool) -> None:
    """Record results on the open partition. When the last one is in, the gates decide.

    A file is CSV, TSV or JSON Lines, with the columns `item`, `arm` and each metric. If any row
    is bad, nothing is recorded.

    \b
    Examples:
      relic-ledger record mine results.csv
      relic-ledger record mine candidate=new.csv baseline=old.jsonl
    """
    book = open_ledger(path)
    arms = book.study(study).declaration.arms
    book.record_all(study, [_batch(table, arm, arms) for table in tables])
    print_status(book.reader(), path, study, as_json)


def _batch(word: str, arm: str | None, arms: Collection[str]) -> Batch:
    name, named, file = word.partition("=")
    return (file, name) if named and (name in arms or not Path(word).exists()) else (word, arm)
