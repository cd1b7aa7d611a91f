import codecs
import csv
import re
import shutil
import sys
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import click
import msgspec

from ledger.sql import QueryResult, query
from tui.cli.options import json_option, ledger_option, open_record
from tui.cli.output import print_json, tell, width_of, wrapped
from tui.text import plain, plain_lines

_FORMULA_START = re.compile(r'(?<![^;\n])(?=(?:[^\S\n]|")*[=+\-@＝＋－＠])')  # noqa: RUF001
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_NUMERIC_TYPE = re.compile(r"U?[A-Z]*INT(EGER)?|DOUBLE|FLOAT|DECIMAL\(.*\)")
_WIDEST_PADDED = 80


@click.command()
@click.argument("text", metavar="QUERY")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with spreadsheet formulas escaped.")
@ledger_option
@json_option
def sql(text: str, as_csv: bool, path: Path, as_json: bool) -> None:
    """Query the verified events of a ledger or an archive. A query can only read the views:
    studies, gates, episodes, steps, turns, exposure, events and evidence.

    \b
    Examples:
      relic-ledger sql "SELECT study, name FROM gates WHERE NOT passed" --ledger relic-demo.duckdb
      relic-ledger sql "DESCRIBE episodes" --ledger relic-demo.duckdb
    """
    if as_csv and as_json:
        raise click.UsageError("Choose --csv or --json, not both.")
    record = open_record(path)
    answer = query(record, text)
    for remark in record.remarks:
        tell(remark)
    (_print_json if as_json else _print_csv if as_csv else _print_table)(answer)


def _print_json(answer: QueryResult) -> None:
    seen: Counter[str] = Counter()
    names = []
    for column in answer.columns:
        name = column
        while name in names:
            seen[column] += 1
            name = f"{column}_{seen[column]}"
        names.append(name)
    print_json(
        [dict(zip(names, map(_json_value, row, answer.types), strict=True)) for row in answer.rows]
    )


def _json_value(cell: Any, kind: str) -> object:
    if kind == "JSON" and cell is not None:
        # DuckDB's JSON may hold NaN, which then stays text.
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(cell)
    return float(cell) if isinstance(cell, Decimal) else cell


def _print_csv(answer: QueryResult) -> None:
    stdout = codecs.getwriter("utf-8")(sys.stdout.buffer)
    usual = csv.writer(stdout, lineterminator="\n")
    quoting = csv.writer(stdout, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in (answer.columns, *answer.rows):
        cells = [_without_formulas(_text(cell)) for cell in row]
        (quoting if any(";" in cell for cell in cells) else usual).writerow(cells)


def _without_formulas(text: str) -> str:
    """Puts an apostrophe before whatever a spreadsheet would run.

    Where the list separator is a semicolon, a spreadsheet may start a cell after one, or after a
    line break, even inside quotes.
    """
    return plain_lines(text if _NUMBER.fullmatch(text) else _FORMULA_START.sub("'", text))


def _print_table(answer: QueryResult) -> None:
    # By hand, since a laid-out grid takes a minute for a result that this prints in a second.
    rows = [[plain(_text(cell)) for cell in row] for row in (answer.columns, *answer.rows)]
    widths = [min(_WIDEST_PADDED, max(map(width_of, cells))) for cells in zip(*rows, strict=True)]
    sides = [str.rjust if _NUMERIC_TYPE.fullmatch(kind) else str.ljust for kind in answer.types]
    room = sys.stdout.isatty() and shutil.get_terminal_size().columns

    def line(row: list[str]) -> str:
        cells = (
            side(cell, width + len(cell) - width_of(cell))
            for cell, side, width in zip(row, sides, widths, strict=True)
        )
        # Every line starts with a bar, so that no cell can pass for a line of another command.
        text = f"| {' | '.join(cells)}".rstrip()
        return "\n".join(wrapped(text, room, "|     ")) if room else text

    click.echo(click.style(line(rows[0]), bold=True))
    sys.stdout.writelines(line(row) + "\n" for row in rows[1:])


def _text(cell: object) -> str:
    if isinstance(cell, bool | list | dict):
        return msgspec.json.encode(cell, enc_hook=str).decode()
    return "" if cell is None else str(cell)
