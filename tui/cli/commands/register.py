import sys
from pathlib import Path

import click
import msgspec

from ledger import operations
from ledger.format.bodies import Registered
from ledger.format.events import Draft
from ledger.reading.gates import gate_view
from ledger.record import Record
from ledger.rules.draws import eligible_items
from ledger.rules.state import State
from ledger.writer import Writer
from relic_engine.declarations import load_declaration
from relic_engine.playing.lab import Lab
from relic_engine.studies import conduct
from tui.cli.advice import print_next
from tui.cli.commands.status import print_status
from tui.cli.options import json_option, ledger_option
from tui.cli.output import print_json, say, table
from tui.cli.playing import lab_options, point_out_official_games, seed_option
from tui.cli.verdicts import print_gates


@click.command()
@click.argument("declared", metavar="b5|b5.1|b5.2|FILE.toml")
@click.option("--as", "name", metavar="NAME", help="Register it under this name.")
@click.option("--parent", metavar="STUDY", help="The study whose outcome it answers.")
@seed_option
@click.option("--evaluator", metavar="NAME", help="The outside evaluator that seals it.")
@click.option("--check", "check_only", is_flag=True, help="Validate it, and sign nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@ledger_option
@json_option
@lab_options
def register(
    declared: str,
    name: str | None,
    parent: str | None,
    seed: int | None,
    evaluator: str | None,
    check_only: bool,
    yes: bool,
    path: Path,
    as_json: bool,
    lab: Lab,
) -> None:
    """Register a declaration and seal its partitions. From then on it cannot change.

    \b
    Examples:
      relic-ledger register b5
      relic-ledger register b5.2 --check
    """
    declaration = load_declaration(declared)
    if name is not None:
        declaration = msgspec.structs.replace(declaration, name=name)
    if path.exists():
        lab.recall_data(Record(path))
    point_out_official_games(lab)
    registration = conduct.registration(declaration, lab, parent=parent, seed=seed)
    state, draft = operations.preview(path, registration)
    if check_only:
        if as_json:
            print_json({"valid": True, "declaration": declaration})
        else:
            _print_preview(state, draft)
            say("It can be registered. Nothing was signed.")
        return
    if not (yes or as_json) and sys.stdin.isatty():
        _print_preview(state, draft)
        if not click.confirm("Register it? It can never be changed or removed"):
            say("Nothing was signed.")
            return
    writer = Writer.create_if_missing(path)
    study = conduct.register(writer, registration, lab, evaluator)
    if as_json:
        print_status(writer, path, study, as_json)
        return
    registered = writer.state.study(study)
    say(f"Registered {study} as event {registered.registered.seq} of {path}, and sealed it.")
    print_next(writer, path, registered)


def _print_preview(state: State, draft: Draft) -> None:
    assert isinstance(draft.body, Registered)
    declaration = draft.body.declaration
    eligible = eligible_items(declaration, draft.tables["catalogue"], state.exposure)
    uses = {"never": "fresh items", "first": "exposed items first", "allowed": "any items"}
    say(" - ".join(filter(None, [declaration.name, declaration.title])), bold=True)
    say(f"On {draft.body.source} items. Each item that it draws is exposed for good.")
    say()
    partitions = [(name, declaration.partitions[name]) for name in declaration.partition_order()]
    table(
        ["Partition", "Draws", "Of eligible", "Takes", "Arms"],
        [(n, p.size, len(eligible[n]), uses[p.exposed], ", ".join(p.arms)) for n, p in partitions],
    )
    say()
    print_gates([gate_view(gate) for gate in declaration.gates])
    say()
