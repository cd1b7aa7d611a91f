from collections import Counter
from pathlib import Path

import click

from ledger.wording import DEFAULT_LEDGER
from relic_engine.games import LATEST, RELEASES, SPLITS, TASK_TYPES
from relic_engine.games.download import download
from relic_engine.playing import RunContext
from tui.cli.options import PATH, json_option, ledger_option, open_record
from tui.cli.output import print_json, progress_bar, say, table
from tui.cli.playing import data_option, point_out_official_games


@click.group(invoke_without_command=True)
@data_option
@ledger_option
@json_option
@click.pass_context
def data(ctx: click.Context, data: Path | None, path: Path, as_json: bool) -> None:
    """Show the games that are found, by split and task, and how many this ledger has not exposed.

    \b
    Example:
      relic-ledger data
    """
    if ctx.invoked_subcommand:
        return
    context, exposure = RunContext(data), set()
    if path.exists() or path != DEFAULT_LEDGER:
        record = open_record(path)
        context.recall_data(record)
        exposure = set(record.state.exposure)
    point_out_official_games(context)
    catalogue = context.catalogue(context.source)
    worlds = catalogue.worlds()
    found = Counter((world.task_type, world.split) for world in worlds)
    fresh = Counter((world.task_type, world.split) for world in worlds if world.id not in exposure)
    if as_json:
        counts = [
            {"task_type": kind, "split": split, "games": n, "unexposed": fresh[kind, split]}
            for (kind, split), n in sorted(found.items())
        ]
        totals = {"games": len(worlds), "unexposed": fresh.total(), "skipped": catalogue.skipped()}
        print_json({"source": catalogue.source, **totals, "counts": counts})
        return
    where = f" in {catalogue.path}" if catalogue.path else ""
    say(f"{len(worlds):,} {catalogue.source} games{where}. Unexposed / found:", bold=True)
    splits = [split for split in SPLITS if any(found[kind, split] for kind in TASK_TYPES)]
    rows = [[k, *(f"{fresh[k, s]} / {found[k, s]}" for s in splits)] for k in TASK_TYPES]
    table(["Task type", *splits], rows, numbers_from=1)
    if skipped := catalogue.skipped():
        say("Skipped: " + ", ".join(f"{count} {why}" for why, count in skipped.items()) + ".")


@data.command("download")
@click.argument("destination", type=PATH, default=Path())
@click.option("--release", type=click.Choice(list(RELEASES)), default=LATEST, show_default=True)
@click.option("--url", help="A mirror of the release.")
@click.option("--sha256", help="The hash that the file must have, if not the release's.")
@json_option
def download_(
    destination: Path, release: str, url: str | None, sha256: str | None, as_json: bool
) -> None:
    """Fetch ALFWorld's official games (about 40 MB) into a folder or zip, and check their hash.

    Release 2.1.1 says `put X in/on Y`, as ReAct's prompts do. Later ones say `move X to Y`.

    \b
    Example:
      relic-ledger data download
    """
    with progress_bar("downloading bytes") as update:
        saved = download(destination, update, url, sha256, release)
    if as_json:
        print_json({"file": saved})
    else:
        say(f"Saved, and its hash is right. Use it with: --data {saved}", wrap=False)
