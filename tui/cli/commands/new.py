from pathlib import Path

import click

from ledger.errors import BadInput
from ledger.toml import parse_declaration
from ledger.wording import command_line
from tui.cli.options import PATH, json_option, ledger_option, open_ledger
from tui.cli.output import print_json, say


@click.command()
@click.argument("file", type=PATH)
@click.option(
    "--from",
    "model",
    metavar="STUDY",
    help="A study of the ledger, or a shipped one. Without it: a blank for outside results.",
)
@click.option(
    "--log",
    type=PATH,
    help="Compare two models on the task of this log of Inspect or lm-evaluation-harness.",
)
@ledger_option
@json_option
def new(file: Path, model: str | None, log: Path | None, path: Path, as_json: bool) -> None:
    """Write a commented declaration to edit. The study is named after the file.

    \b
    Examples:
      relic-ledger new mine.toml
      relic-ledger new mine.toml --log baseline.eval
      relic-ledger new b5.3.toml --from b5.2
    """
    name = file.stem if file.suffix.lower() == ".toml" else file.name
    text = open_ledger(path, new=True).template(name, model, log)
    declaration = parse_declaration(text, str(file))
    try:
        with file.open("x", encoding="utf-8") as made:
            made.write(text)
    except FileExistsError:
        raise BadInput(f"{file} already exists, and was left as it is.") from None
    if as_json:
        print_json({"file": file, "name": name, "follows": declaration.follows})
        return
    say(f"Wrote {file}. Edit it, and then check it:")
    items = ("--items", log) if log else ()
    say(command_line(path, "register", file, *items, "--check"), indent=2, wrap=False)
