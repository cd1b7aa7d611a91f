from pathlib import Path

import click

from relic_engine.playing.lab import Lab
from relic_engine.studies import conduct
from tui.cli.commands.status import print_status
from tui.cli.options import json_option, ledger_option, open_writer
from tui.cli.playing import lab_options


@click.command()
@click.argument("study")
@ledger_option
@json_option
@lab_options
def freeze(study: str, path: Path, as_json: bool, lab: Lab) -> None:
    """Bind a study's arms. It is done once, before any held-out item is drawn.

    \b
    Example:
      relic-ledger freeze b5
    """
    writer = open_writer(path)
    lab.recall_data(writer)
    conduct.freeze(writer, study, lab)
    print_status(writer, path, study, as_json)
