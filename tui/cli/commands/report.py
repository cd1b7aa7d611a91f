from pathlib import Path

import click

from ledger.errors import BadInput
from ledger.store.files import replacing
from ledger.store.reader import Reader
from ledger.views.audit import audit_record
from tui.cli.options import PATH, existing, json_option, ledger_option
from tui.cli.output import print_json, say
from tui.report import html, markdown
from tui.report.blocks import MARK
from tui.report.pages import comparison_page, ledger_page

_RENDERERS = {".html": html.render, ".htm": html.render, ".md": markdown.render}


@click.command()
@click.argument("study", required=False)
@click.option(
    "--out", type=PATH, metavar="FILE", help="A .html or .md file; else Markdown is printed."
)
@click.option("--compare", nargs=2, metavar="A B", help="Show how two studies differ.")
@ledger_option
@json_option
def report(
    study: str | None, out: Path | None, compare: tuple[str, str] | None, path: Path, as_json: bool
) -> None:
    """Write one self-contained page for a reviewer, from a ledger or archive that passes its audit.

    \b
    Examples:
      relic-ledger report --out report.html --ledger relic-demo.duckdb
      relic-ledger report --compare b5 b5.1 --ledger relic-demo.duckdb
    """
    if out:
        _require_replaceable(out)
    record = Reader(existing(path), thorough=True)
    record.require_sound()
    audit = audit_record(record)
    page = comparison_page(record, audit, compare) if compare else ledger_page(record, audit, study)
    text = _RENDERERS[out.suffix.lower() if out else ".md"](list(page))
    if out:
        with replacing(out) as made:
            made.write_bytes(text.encode())
    if as_json:
        print_json({"file": out} if out else {"markdown": text})
    elif out:
        say(f"Wrote {out}.")
    else:
        click.echo(text.removeprefix(MARK).lstrip(), nl=False)


def _require_replaceable(out: Path) -> None:
    if out.suffix.lower() not in _RENDERERS:
        raise BadInput(f"A report's name ends in .html or .md, and {out.name} does not.")
    if out.exists() and out.stat().st_size:
        with out.open("rb") as file:
            if MARK.encode() not in file.read(100):
                raise BadInput(f"{out} exists and is not a report, so it was left as it is.")
