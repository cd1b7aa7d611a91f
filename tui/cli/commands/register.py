import sys
from pathlib import Path

import click

from ledger.errors import BadInput
from ledger.format import Declaration
from ledger.outside import NoItems, with_columns
from ledger.rules import Eligible
from ledger.views import gate_view
from ledger.wording import quoted
from relic_engine.playing import RunContext
from tui.cli.advice import print_next
from tui.cli.commands.status import print_status
from tui.cli.options import PATH, column_option, json_option, ledger_option, open_ledger
from tui.cli.output import print_json, say, table
from tui.cli.playing import play_options, point_out_official_games, seed_option
from tui.cli.verdicts import print_gates


@click.command()
@click.argument("declared", metavar="b5|b5.1|b5.2|FILE.toml")
@click.option(
    "--items",
    type=PATH,
    metavar="FILE",
    help="For outside results: a harness log, or a table with `id` and each item's content.",
)
@column_option("id=question_id")
@click.option("--as", "name", metavar="NAME", help="Register it under this name.")
@click.option("--parent", metavar="STUDY", help="The earlier study that it follows.")
@seed_option
@click.option("--evaluator", metavar="NAME", help="The outside evaluator that seals it.")
@click.option("--check", "check_only", is_flag=True, help="Validate it, and sign nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@ledger_option
@json_option
@play_options
def register(
    declared: str,
    items: Path | None,
    columns: dict[str, str],
    name: str | None,
    parent: str | None,
    seed: int | None,
    evaluator: str | None,
    check_only: bool,
    yes: bool,
    path: Path,
    as_json: bool,
    context: RunContext,
) -> None:
    """Register a declaration and seal its partitions. From then on it cannot change.

    \b
    Examples:
      relic-ledger register b5
      relic-ledger register b5.2 --check
      relic-ledger register mine.toml --items items.csv
    """
    book = open_ledger(path, context, new=True)
    declaration = book.declaration(declared)
    if items and context.data:
        raise BadInput("Choose either --items or --data: a study draws from one of them.")
    try:
        given = with_columns(items, columns)
        preview = book.preview(declaration, given, name=name, parent=parent, seed=seed)
    except NoItems:
        if not check_only:
            raise
        warnings = list(book.kind(declaration).lint(declaration, {}))
        _print_check(declaration, None, {}, warnings, as_json)
        return
    source = preview.body.source
    shown = preview.body.declaration, source, preview.eligible, preview.warnings
    if source == "generated":
        point_out_official_games(context)
    if check_only:
        _print_check(*shown, as_json)
        return
    if not (yes or as_json or preview.repeated) and sys.stdin.isatty():
        _print_preview(*shown)
        if not click.confirm("Register it? It can never be changed or removed"):
            say("Nothing was signed.")
            return
    else:
        for warning in preview.warnings:
            book.warn(warning)
    study = book.study(book.sign(preview, evaluator))
    if as_json:
        print_status(book.reader(), path, study.name, as_json)
        return
    place = f"event {study.registered.seq} of {path}"
    if preview.repeated:
        say(f"{quoted(study.name)} is registered exactly so, as {place}. Nothing was signed.")
    else:
        sealed = ", and sealed it" if study.seals else ""
        say(f"Registered {study.name} on {source} items as {place}{sealed}.")
    print_next(book.reader(), path, study)


def _print_check(
    declaration: Declaration,
    source: str | None,
    eligible: Eligible,
    warnings: list[str],
    as_json: bool,
) -> None:
    if as_json:
        print_json({"valid": True, "warnings": warnings, "declaration": declaration})
        return
    _print_preview(declaration, source, eligible, warnings)
    found = "It can be registered." if source else "It is valid. Add --items to check those too."
    say(f"{found} Nothing was signed.")


def _print_preview(
    declaration: Declaration, source: str | None, eligible: Eligible, warnings: list[str]
) -> None:
    uses = {"never": "fresh items", "first": "exposed items first", "allowed": "any items"}
    counts = {name: len(items) for name, items in eligible.items()}
    say(" - ".join(filter(None, [quoted(declaration.name), declaration.title])), bold=True)
    say(f"On {source or 'outside'} items. Each item that it draws is exposed for good.")
    say()
    partitions = [(name, declaration.partitions[name]) for name in declaration.partition_order()]
    table(
        ["Partition", "Draws", "Of eligible", "Takes", "Arms"],
        [
            (n, p.size, counts.get(n, "?"), uses[p.exposed], ", ".join(p.arms))
            for n, p in partitions
        ],
    )
    say()
    print_gates([gate_view(gate) for gate in declaration.gates])
    say()
    for warning in warnings:
        say(f"Warning: {warning}", bold=True)
