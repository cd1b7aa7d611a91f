from collections import Counter
from pathlib import Path

import click

from ledger.errors import CheckFailed
from ledger.store import Reader
from ledger.trust import instructions
from ledger.views.verdict import verdict
from ledger.wording import command_line, counted
from tui.cli.options import json_option, ledger_option, open_record
from tui.cli.output import print_json, say
from tui.cli.verdicts import print_breakdown, print_briefly, print_in_full

_LATEST = 50


@click.command()
@click.argument("study", required=False)
@click.option(
    "--require",
    type=click.Choice(["admitted", "confirmed"]),
    help="Exit with status 1 unless the study has this outcome.",
)
@click.option(
    "--all",
    "every",
    is_flag=True,
    help=f"Show every study. Otherwise those that ended, before the latest {_LATEST}, are counted.",
)
@ledger_option
@json_option
def status(study: str | None, require: str | None, every: bool, path: Path, as_json: bool) -> None:
    """Show where each study stands, or one study in full: arms, gates and decision.

    \b
    Examples:
      relic-ledger status b5.2 --ledger relic-demo.duckdb
      relic-ledger status mine --require admitted
    """
    if require and not study:
        raise click.UsageError("--require needs the name of a study.")
    record = open_record(path)
    print_status(record, path, study, as_json, every=every)
    if require and study and not (found := verdict(record.state.study(study))).reached(require):
        raise CheckFailed(f"{study!r} had to be {require}, and its outcome is: {found.outcome}.")


def print_status(
    record: Reader, path: Path, name: str | None, as_json: bool, *, every: bool = False
) -> None:
    studies = [record.state.study(name)] if name else list(record.state.studies.values())
    # A verdict reads its study's results, which takes long for a thousand studies.
    older = {s.name: s.outcome for s in studies[:-_LATEST] if s.ending and not (every or as_json)}
    verdicts = [verdict(s, intervals=bool(name or as_json)) for s in studies if s.name not in older]
    by_kind = []
    if name:
        from relic_engine.views import breakdowns

        by_kind = breakdowns(studies[0])
    if as_json:
        found = {"ledger": record.chain.ledger_id, "events": record.state.size, "studies": verdicts}
        found["remarks"] = record.remarks
        print_json(found | ({"breakdowns": by_kind} if by_kind else {}))
        return
    held = counted(len(record.state.studies), "study", "studies")
    say(f"{path}: {counted(record.state.size, 'event')}, {held}")
    for remark in record.remarks:
        say(remark)
    if older:
        tally = "; ".join(f"{n:,} {each}" for each, n in Counter(older.values()).most_common())
        hidden = counted(len(older), "older study", "older studies")
        say(f"Not shown without --all: {hidden} ({tally}).")
    if name:
        print_in_full(verdicts[0])
        for each in by_kind:
            print_breakdown(verdicts[0], each)
    else:
        print_briefly(verdicts)
    for study in studies:
        if not record.is_archive and (
            study.waiting or not study.ending or instructions(record, study)
        ):
            from tui.cli.advice import print_next

            print_next(record, path, study)
    if verdicts and not name:
        say()
        say(f"For arms and gates: {command_line(path, 'status', verdicts[-1].name)}", wrap=False)
