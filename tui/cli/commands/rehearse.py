import sys
from pathlib import Path

import click

from ledger.errors import BadInput, Refused
from ledger.format.declaration import Declaration
from ledger.rules.state import State
from ledger.store.writer import Writer
from ledger.views.breakdown import percent
from relic_engine import rehearsal
from relic_engine.declarations import LADDER, load_declaration
from relic_engine.playing.context import RunContext
from relic_engine.rehearsal import MAX_DRAWS, PRACTICE, Forecast
from relic_engine.rehearsal.exposure import exposure
from relic_engine.rehearsal.in_memory import Rehearsal
from tui.cli.options import json_option, ledger_option, open_record
from tui.cli.output import print_json, progress_bar, say, table, tell
from tui.cli.playing import play_options

_UNRECORDED = (
    "There is no ledger at {path}, so nothing records that you have now seen how these games fall."
    " A study that you register on them later is not blind, though its ledger would call them"
    " fresh. --record makes the ledger, and puts this on record."
)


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
@click.option("--yes", "-y", is_flag=True, help="Consent to exposing the games.")
@ledger_option
@json_option
@play_options
def rehearse(
    study: str,
    draws: int,
    generated: bool,
    record: bool,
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
    if generated and context.data:
        raise BadInput("Choose either --data or --generated.")
    source = context.source if generated or context.data else PRACTICE
    if record and source == PRACTICE:
        raise BadInput("Practice worlds expose nothing, so there is nothing to --record.")
    state = open_record(path).state if path.exists() else State()
    declarations = _declarations(study, state)
    exposed_at, remarks = None, []
    if source != PRACTICE and (record or path.exists()):
        exposed_at = _expose(path, state, declarations, context, source, yes)
        remarks = [f"Event {exposed_at} of {path} records that these games are exposed."]
    elif source != PRACTICE:
        remarks = [_UNRECORDED.format(path=path)]
        tell(f"Warning: {remarks[0]}")
    with progress_bar("draws") as update:

        def progress(done: int, total: int) -> None:
            update(done, total, "trying other sizes" if done == total else None)

        forecasts = rehearsal.rehearse(declarations, context, draws, progress, source=source)
    if as_json:
        print_json({"exposed_at": exposed_at, "remarks": remarks, "studies": forecasts})
        return
    for forecast in forecasts:
        _print(forecast)
    for remark in remarks:
        say(remark)


def _declarations(name: str, state: State) -> list[Declaration]:
    if name in state.studies:
        return [state.studies[name].declaration]
    return [load_declaration(each) for each in (LADDER if name == "ladder" else [name])]


def _expose(
    path: Path,
    state: State,
    declarations: list[Declaration],
    context: RunContext,
    source: str,
    yes: bool,
) -> int:
    # A rehearsal that cannot start must not cost the ledger its games.
    Rehearsal(declarations, context, source).check()
    exposed = exposure(state, declarations, context, source)
    warning = (
        f"This exposes {exposed.games} {source} games, {exposed.fresh} of them fresh. No study in"
        f" {path} can hold them out afterwards."
    )
    if not yes and not (sys.stdin.isatty() and click.confirm(f"{warning} Go on?", err=True)):
        raise Refused(
            f"{warning} Nothing was played or signed. Consent with --yes, or leave out"
            f" {'--data' if context.data else '--generated'} to rehearse on practice worlds."
        )
    writer = Writer.create_if_missing(path)
    writer.append([exposed.draft])
    return writer.state.size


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
