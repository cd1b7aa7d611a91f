import re
from pathlib import Path

import click

from ledger.errors import BadInput
from ledger.store import replacing
from ledger.trust import Trust
from tui.cli.options import PATH, json_option, ledger_option, open_record
from tui.cli.output import print_json, say
from tui.report.pages import comparison_page, ledger_page, study_page
from tui.report.render import FORMATS, MARK, render


@click.command()
@click.argument("study", required=False)
@click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="A .html or .md page, or .tex for the tables; else Markdown is printed.",
)
@click.option("--trust", "keys", metavar="KEY", multiple=True, help="An evaluator to trust.")
@click.option(
    "--tsa-root",
    "roots",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="A timestamp root to trust.",
)
@click.option("--compare", nargs=2, metavar="A B", help="Show how two studies differ.")
@ledger_option
@json_option
def report(
    study: str | None,
    out: Path | None,
    keys: tuple[str, ...],
    roots: tuple[Path, ...],
    compare: tuple[str, str] | None,
    path: Path,
    as_json: bool,
) -> None:
    """Write one self-contained page for a reviewer, from a ledger or archive that passes its audit.

    Its dates rest on the evaluators and timestamp authority that are set up here or given.

    \b
    Examples:
      relic-ledger report --out report.html --ledger relic-demo.duckdb
      relic-ledger report --compare b5 b5.1 --ledger relic-demo.duckdb
    """
    form = _format_for(out) if out else "md"
    reader = open_record(path)
    trust = Trust.given(reader.home, keys, roots=roots)
    if compare:
        page = comparison_page(reader, compare)
    else:
        page = study_page(reader, study, trust) if study else ledger_page(reader, trust)
    text = render(page, form)
    if out:
        with replacing(out) as made:
            made.write_bytes(text.encode())
    if as_json:
        print_json({"file": out} if out else {"markdown": text})
    elif out:
        say(f"Wrote {out}.")
    else:
        click.echo(text.partition("\n\n")[2].encode(), nl=False)


def _format_for(out: Path) -> str:
    """Returns the format that the name asks for. Refuses to replace a file that is no report."""
    form = {".htm": "html"}.get(out.suffix.lower(), out.suffix.lower()[1:])
    if form not in FORMATS:
        raise BadInput(f"A report's name ends in .html, .md or .tex, and {out.name} does not.")
    if out.exists() and out.stat().st_size:
        with out.open("rb") as file:
            if not re.search(rb"(<!--|%) " + MARK.encode() + rb"( -->|\r?\n)", file.read(100)):
                raise BadInput(f"{out} exists and is not a report, so it was left as it is.")
    return form
