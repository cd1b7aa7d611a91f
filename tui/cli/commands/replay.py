from pathlib import Path

import click

from relic_engine.playing import RunContext
from relic_engine.studies import Differs
from tui.cli.options import PATH, file_argument, json_option, ledger_option, named_file, open_ledger
from tui.cli.output import print_json, progress_bar, say
from tui.cli.playing import play_options


@click.command()
@file_argument
@click.option("--out", type=PATH, metavar="FILE", help="Write the archive that was derived.")
@ledger_option
@json_option
@play_options
def replay(
    file: Path | None, out: Path | None, path: Path, as_json: bool, context: RunContext
) -> None:
    """Play every episode again, derive every result afresh, and compare the bytes.

    It needs the games that were played, in any of ALFWorld's releases, and no key.

    \b
    Example:
      relic-ledger replay relic-demo.duckdb --out again.jsonl
    """
    book = open_ledger(named_file(file, path), context)
    try:
        with progress_bar("replaying events") as update:
            report = book.replay(out, progress=update)
    except Differs as differs:
        if as_json:
            print_json({"reproduced": False, **vars(differs)})
        raise
    remarks = [*report.sentences, *book.reader().remarks]
    if as_json:
        answers = {"reproduced": True, "complete": report.complete}
        print_json({**answers, **vars(report), "remarks": remarks})
        return
    say(f"{report.headline}.", bold=True)
    for sentence in remarks:
        say(sentence, indent=2)
    if out:
        say(f"Wrote {out}.", indent=2)
