import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import msgspec

from ledger.errors import BadInput, TooFewItems, Violation
from ledger.format.bodies import Registered
from ledger.format.declaration import Declaration
from ledger.outside import workflow as outside
from ledger.rules.draws import eligible_items
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.views.gate_lint import Eligible, gate_warnings
from ledger.views.gates import gate_view
from relic_engine.declarations import load_declaration
from relic_engine.playing.context import RunContext
from relic_engine.studies import workflow
from relic_engine.studies.ranges import toothless_runner_gates
from relic_engine.studies.sequestered import SEQUESTERED_ARMS
from tui.cli.advice import print_next
from tui.cli.commands.status import print_status
from tui.cli.options import PATH, json_option, ledger_option
from tui.cli.output import print_json, say, table, tell
from tui.cli.playing import play_options, point_out_official_games, seed_option
from tui.cli.verdicts import print_gates


@click.command()
@click.argument("declared", metavar="b5|b5.1|b5.2|FILE.toml")
@click.option(
    "--items",
    type=PATH,
    metavar="FILE",
    help="For outside results: a table with a column `id`, and each item's content.",
)
@click.option("--as", "name", metavar="NAME", help="Register it under this name.")
@click.option("--parent", metavar="STUDY", help="The study whose outcome it answers.")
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
    declaration = load_declaration(declared)
    if name is not None:
        declaration = msgspec.structs.replace(declaration, name=name)
    if items and context.data:
        raise BadInput("Choose either --items or --data: a study draws from one of them.")
    if items is None and not declaration.runner:
        outside.require_outside(declaration)
        if not check_only:
            raise BadInput(f"{declared} has no [runner] table, so name its items with --items.")
        _print_check(declaration, None, {}, list(gate_warnings(declaration, {})), as_json)
        return
    registration: operations.Registration
    if items is None:
        if path.exists():
            context.recall_data(Reader(path))
        point_out_official_games(context)
        registration = workflow.registration(declaration, context, parent=parent, seed=seed)
    else:
        registration = outside.registration(
            declaration, items, path, Home(), parent=parent, seed=seed
        )
    with _saying_where_games_are(context, declaration):
        state, draft = operations.preview(path, registration)
    assert isinstance(draft.body, Registered)
    eligible = eligible_items(declaration, draft.tables["catalogue"], state.exposure)
    if isinstance(registration, outside.Registration):
        warnings = registration.warnings(state)
    else:
        warnings = list(toothless_runner_gates(declaration, eligible))
    if check_only:
        _print_check(declaration, draft.body.source, eligible, warnings, as_json)
        return
    if not (yes or as_json) and sys.stdin.isatty():
        _print_preview(declaration, draft.body.source, eligible, warnings)
        if not click.confirm("Register it? It can never be changed or removed"):
            say("Nothing was signed.")
            return
    else:
        for warning in warnings:
            tell(f"Warning: {warning}")
    writer = Writer.create_if_missing(path)
    if isinstance(registration, outside.Registration):
        study = outside.register(writer, registration, SEQUESTERED_ARMS, evaluator)
    else:
        study = workflow.register(writer, registration, context, evaluator)
    if as_json:
        print_status(writer, path, study, as_json)
        return
    registered = writer.state.study(study)
    sealed = ", and sealed it" if registered.seals else ""
    place = f"event {registered.registered.seq} of {path}"
    say(f"Registered {study} on {draft.body.source} items as {place}{sealed}.")
    print_next(writer, path, registered)


@contextmanager
def _saying_where_games_are(context: RunContext, declaration: Declaration) -> Iterator[None]:
    try:
        yield
    except (TooFewItems, Violation) as error:
        if not declaration.runner or (isinstance(error, Violation) and error.rule != 6):
            raise
        advice = (
            "`relic-ledger data download` fetches all of the official games, and a new ledger"
            " without --data uses generated worlds."
            if context.data
            else "`relic-ledger data download` fetches the official games, for --data."
        )
        if isinstance(error, Violation):
            instead = f"{error.instead} {advice}"
            raise Violation(error.rule, error.reason, error.since, instead) from None
        raise BadInput(f"{error} {advice}") from None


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
    say(" - ".join(filter(None, [declaration.name, declaration.title])), bold=True)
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
