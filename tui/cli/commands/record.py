from collections.abc import Collection
from pathlib import Path

import click

from ledger.outside import workflow
from ledger.outside.results import Batch
from relic_engine.studies.sequestered import SEQUESTERED_ARMS
from tui.cli.commands.status import print_status
from tui.cli.options import json_option, ledger_option, open_writer
from tui.cli.output import tell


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
    writer = open_writer(path)
    arms = writer.state.study(study).declaration.arms
    for warning in workflow.record(
        writer, study, [_batch(t, arm, arms) for t in tables], SEQUESTERED_ARMS
    ):
        tell(f"Warning: {warning}")
    print_status(writer, path, study, as_json)


def _batch(word: str, arm: str | None, arms: Collection[str]) -> Batch:
    name, named, file = word.partition("=")
    return (file, name) if named and (name in arms or not Path(word).exists()) else (word, arm)
