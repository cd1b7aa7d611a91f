from pathlib import Path

import click

from ledger.store import Writer
from ledger.trust import (
    DEFAULT_TIMEOUT,
    Authority,
    as_pem,
    authority_of,
    choose_authority,
    read_roots,
    stamp,
    timestamps,
)
from ledger.wording import quoted
from tui.cli.options import PATH, json_option, ledger_option, open_writer, timeout_option
from tui.cli.output import print_json, say


@click.command()
@click.argument("url", required=False)
@click.option(
    "--tsa-root", "root", type=PATH, metavar="FILE", help="The authority's root certificate (PEM)."
)
@timeout_option(DEFAULT_TIMEOUT)
@click.option("--off", is_flag=True, help="Stop asking, and let studies go on undated.")
@ledger_option
@json_option
def timestamp(
    url: str | None, root: Path | None, timeout: float, off: bool, path: Path, as_json: bool
) -> None:
    """Have an RFC 3161 authority date each registration, freeze and decision of one ledger.

    Name the authority once, with URL and --tsa-root, best before registering. It is sent hashes
    only. Without URL, this asks for whatever is still due, and says what is dated.

    \b
    Example:
      relic-ledger timestamp --ledger relic-demo.duckdb
    """
    if bool(url) != bool(root) or (url and off):
        raise click.UsageError("Give URL together with --tsa-root, or --off, or neither.")
    if url and root:
        chosen = Authority(url, as_pem(read_roots(root)), timeout)
        writer = Writer.create_if_missing(path)
        writer.require_writable()
        choose_authority(writer, chosen)
    else:
        writer = open_writer(path)
        if off:
            choose_authority(writer, None)
    for name in list(writer.state.studies):
        stamp(writer, name)
    named = authority_of(writer)
    dated = {s.name: [t.of.seq for t in timestamps(s)] for s in writer.state.studies.values()}
    if as_json:
        print_json({"authority": named and named.url, "dated": dated})
        return
    if named:
        say(f"{named.url} dates each registration, freeze and decision in {path}.")
    else:
        say(f"No authority dates {path}. Name one: relic-ledger timestamp URL --tsa-root FILE")
    for name, events in dated.items():
        if events:
            say(f"{quoted(name)}: dated at events {', '.join(map(str, events))}", indent=2)
