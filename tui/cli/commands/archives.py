from pathlib import Path

import click

from ledger.studies import export as export_archive
from ledger.studies import import_archive
from tui.cli.options import PATH, json_option, ledger_option, open_record
from tui.cli.output import print_json, say


@click.command()
@click.argument("archive", metavar="FILE.jsonl[.gz]", type=PATH)
@ledger_option
@json_option
def export(archive: Path, path: Path, as_json: bool) -> None:
    """Write the ledger as an archive. One ledger always gives the same bytes, and needs no key.

    \b
    Example:
      relic-ledger export demo.jsonl.gz --ledger relic-demo.duckdb
    """
    record = open_record(path)
    export_archive(record, archive)
    _report(record.state.size, archive, as_json)


@click.command("import")
@click.argument("archive", metavar="FILE", type=PATH)
@ledger_option
@json_option
def import_(archive: Path, path: Path, as_json: bool) -> None:
    """Make a new ledger from an archive, once all of the archive has passed the audit.

    \b
    Example:
      relic-ledger import demo.jsonl.gz --ledger copy.duckdb
    """
    _report(import_archive(archive, path).state.size, path, as_json)


def _report(events: int, written: Path, as_json: bool) -> None:
    if as_json:
        print_json({"events": events, "file": written})
    else:
        say(f"Wrote {events:,} events to {written}.")
