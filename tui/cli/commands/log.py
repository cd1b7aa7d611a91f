import shutil
import sys
from pathlib import Path

import click
import msgspec

from ledger.format import KINDS, study_of
from ledger.views import matching, read_events, summary
from ledger.wording import quoted
from tui.cli.options import json_option, ledger_option, open_record
from tui.cli.output import print_json, say, width_of, wrapped
from tui.text import plain_lines, prose


@click.command()
@click.argument("study", required=False)
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, help="Only this kind.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@ledger_option
@json_option
def log(
    study: str | None, kinds: tuple[str, ...], last: int | None, path: Path, as_json: bool
) -> None:
    """List the events, oldest first. Times are the author's clock.

    \b
    Example:
      relic-ledger log b5 --kind gate --ledger relic-demo.duckdb
    """
    record = open_record(path)
    if study:
        record.state.study(study)
    rows = (
        {
            "seq": event.envelope.seq,
            "time": event.envelope.time,
            "study": study_of(event.body),
            "kind": event.body.kind,
            "summary": summary(event.body),
        }
        for event in read_events(record, matching(record, study, kinds)[-last if last else 0 :])
    )
    if as_json:
        print_json({"events": list(rows)})
        return
    digits = len(str(record.state.size))
    names: dict[object, str] = {name: prose(quoted(name)) for name in record.state.studies}
    width = max(map(width_of, names.values()), default=0)
    columns = sys.stdout.isatty() and shutil.get_terminal_size().columns
    for row in rows:
        name = names.get(row["study"], "")
        subject = f"{name}{' ' * (width - width_of(name))}  {row['kind']:11}"
        line = f"{row['seq']:{digits}}  {row['time']}  {subject}  {prose(row['summary'])}"
        print("\n".join(wrapped(line, columns, " " * 8)) if columns else line)


@click.command()
@click.argument("seq", type=int)
@ledger_option
@json_option
def show(seq: int, path: Path, as_json: bool) -> None:
    """Show one event in full: its body, envelope and signature.

    \b
    Example:
      relic-ledger show 2 --ledger relic-demo.duckdb
    """
    record = open_record(path)
    [event] = record.events(seq, seq)
    if as_json:
        print_json(event)
        return
    say(f"Event {seq}, {event.body.kind}: {summary(event.body)}", bold=True)
    say(f"Hash {record.chain.tree.leaf(seq).hex()}", wrap=False)
    click.echo(plain_lines(msgspec.json.format(msgspec.json.encode(event)).decode()))
