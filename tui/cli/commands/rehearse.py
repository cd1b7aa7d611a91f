import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import click

from ledger.views.breakdown import percent
from relic_engine.playing.context import RunContext
from relic_engine.rehearsal import MAX_DRAWS, Forecast
from tui.cli.options import json_option, ledger_option, open_ledger
from tui.cli.output import print_json, progress_bar, say, table
from tui.cli.playing import play_options


@click.command()
@click.argument("study", metavar="STUDY|ladder|FILE.toml")
@click.option(
    "--draws",
    type=click.IntRange(1, MAX_DRAWS),
    default=200,
    show_default=True,
    metavar="N",
    help="Draw with the seeds 0 to N-1.",
)
@click.option("--generated", is_flag=True, help="Use the generated worlds that studies draw.")
@click.option("--record", is_flag=True, help="Make the ledger if need be, to record the exposure.")
@click.option("--wording", type=click.Choice(["put", "move"]), help="Of the practice worlds.")
@click.option("--yes", "-y", is_flag=True, help="Consent to exposure, or to thousands of calls.")
@ledger_option
@json_option
@play_options
def rehearse(
    study: str,
    draws: int,
    generated: bool,
    record: bool,
    wording: str | None,
    yes: bool,
    path: Path,
    as_json: bool,
    context: RunContext,
) -> None:
    """Estimate a study's chances: many draws through the real runner and gates, unsigned.

    STUDY is a registered study or a shipped one. It plays practice worlds, which no study draws.
    With --data or --generated it exposes those games, so it asks first, and the ledger records it.

    \b
    Examples:
      relic-ledger rehearse b5.2 --draws 50
      relic-ledger rehearse ladder --draws 20 --json
    """

    def consent(warning: str) -> bool:
        return yes or (sys.stdin.isatty() and click.confirm(f"{warning} Go on?", err=True))

    book = open_ledger(path, context, new=True)
    with ExitStack() as shown:
        # The bar starts with the first draw, after any question has been answered.
        bar = cache(lambda: shown.enter_context(progress_bar("draws")))
        found = book.rehearse(
            study,
            draws,
            generated=generated,
            record=record,
            wording=wording,
            consent=consent,
            progress=lambda done, total: bar()(
                done, total, "trying other sizes" if done == total else None
            ),
            data=context.data,
        )
    if as_json:
        print_json(found)
        return
    for forecast in found.studies:
        _print(forecast)
    for remark in found.remarks:
        say(remark)


def _print(forecast: Forecast) -> None:
    headline, *rest = forecast.sentences
    say(headline, bold=True)
    for sentence in rest:
        say(sentence, indent=2)
    if any(size.admitted.mean for size in forecast.sizes):
        say()
        rows = [
            (
                size.games,
                size.admitted.words(True),
                next((f"{name} ({percent(share)})" for name, share in size.failing.items()), ""),
            )
            for size in forecast.sizes
        ]
        table(["Admission games", "Admitted", "Fails most"], rows)
    say()
