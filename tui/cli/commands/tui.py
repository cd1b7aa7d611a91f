import sys
from pathlib import Path

import click
from click.core import ParameterSource

from ledger.errors import BadInput
from relic_engine.playing import RunContext
from tui.cli.options import existing, file_argument, ledger_option
from tui.cli.playing import play_options, seed_option


@click.command()
@file_argument
@seed_option
@ledger_option
@play_options
def tui(file: Path | None, seed: int | None, path: Path, context: RunContext) -> None:
    """Open the terminal UI, on a ledger or an archive if one is named.

    With --seed, the studies that it registers are rehearsals. Press ? for its keys.

    \b
    Example:
      relic-ledger tui relic-demo.duckdb
    """
    from tui.app.app import RelicApp
    from tui.app.screens.start import Launch

    ledger = existing(file) if file else path
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("The terminal UI needs a terminal. `relic-ledger --help` lists commands.")
    given = click.get_current_context().get_parameter_source("path") != ParameterSource.DEFAULT
    app = RelicApp(Launch(ledger, context, seed, named=given or file is not None))
    # Games and audits run in threads, and by default each holds up a key 5 ms at a time.
    sys.setswitchinterval(0.0005)
    app.run()
    click.get_current_context().exit(app.return_code or 0)
