"""Tables as people save them, or hold them in Python, as columns of text. DuckDB reads files."""

import csv
import io
import json
import os
import re
import tempfile
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import Any

import duckdb
import orjson

from ledger.errors import BadInput
from ledger.outside.cells import cell_text
from ledger.rules.declarations import hint
from ledger.store.files import read_text

MAX_TABLE_BYTES = 1 << 30
MAX_ROW_BYTES = 8 << 20
MAX_COLUMNS = 2000
_HEADER_WITHIN_LINES = 50
_SPARE_COLUMNS = 2
_END = "end of the table"
_NO_NAME = re.compile(r"(unnamed: \d+(\.\d+)?)?")

Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]]
"""A file, rows as dictionaries, or columns by name, as in a DataFrame."""


@dataclass(frozen=True)
class InputTable:
    label: str
    columns: dict[str, list[str]]
    """By folded name. Cells are trimmed, and blank rows are gone."""
    key: str
    """The column that names the item."""
    number: Callable[[int], int]
    """The row as a spreadsheet would number it. Slow, and meant for messages."""
    separator: str = ""

    def at(self, index: int) -> str:
        return f"{self.label}, row {self.number(index)}"

    def column(self, name: str) -> list[str]:
        if fold(name) not in self.columns:
            advice = hint(fold(name), self.columns).replace("Choose from", "It has")
            raise BadInput(f"{self.label} has no column {name!r}. {advice}")
        return self.columns[fold(name)]

    def filled(self, name: str) -> list[str]:
        cells = self.column(name)
        if "" in cells:
            raise BadInput(f"{self.at(cells.index(''))}: the cell under {name!r} is empty.")
        return cells


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lower()


def read_rows(
    source: Source, keys: Sequence[str], limit: int, wanted: Collection[str] | None = None
) -> InputTable:
    """`keys` are what the item's column may be called. Only `wanted` others need be readable."""
    number: Callable[[int], int] = (1).__add__
    separator = ""
    if isinstance(source, str | os.PathLike):
        label, text = os.fspath(source), read_text(Path(source), MAX_TABLE_BYTES)
        text = unicodedata.normalize("NFC", text)
        if text.count("\n") > 2 * limit and text.count('"') == 0:
            raise BadInput(f"{label} has more rows than the limit of {limit:,}.")
        if Path(source).suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r"\s*{", text):
            named, number = _json(label, text)
        else:
            named, number, separator = _delimited(label, text, keys)
    else:
        label = "The table"
        named = _in_memory(source, None if wanted is None else {*keys, *map(fold, wanted)})
    size = len(named[0][1]) if named else 0
    if size > limit:
        raise BadInput(f"{label} has {size:,} rows, and the limit is {limit:,}.")
    columns = _by_name(label, named, number)
    key = next((name for name in keys if name in columns), None)
    kept: Sequence[int] = range(size)
    if key is None or "" in columns[key]:
        used = list(map(any, zip(*columns.values(), strict=True)))
        kept = list(compress(kept, used))
        columns = {name: list(compress(cells, used)) for name, cells in columns.items()}
    if not kept:
        raise BadInput(f"{label} has no rows.")
    if key is None:
        raise _no_key(label, keys, f"Its columns are: {', '.join(islice(columns, 30))}.")
    return InputTable(label, columns, key, lambda index: number(kept[index]), separator)


Named = list[tuple[str, list[str]]]


def _by_name(label: str, named: Named, number: Callable[[int], int]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for name, cells in named:
        if fold(name) in columns:
            raise BadInput(f"{label} has two columns called {name.strip()!r}.")
        if not _NO_NAME.fullmatch(fold(name)):
            columns[fold(name)] = list(map(str.strip, cells))
        # A column with no name before all others is pandas' index.
        elif columns and not name.strip() and "".join(cells).strip():
            index = next(index for index, cell in enumerate(cells) if cell.strip())
            raise BadInput(
                f"{label}, row {number(index)}: {cells[index][:40]!r} stands in a column with no"
                " name. If a cell holds the separator, such as a decimal comma, put it in quotes."
            )
    return columns


def _delimited(
    label: str, text: str, keys: Sequence[str]
) -> tuple[Named, Callable[[int], int], str]:
    *head, rest = (text + "\n").split("\n", _HEADER_WITHIN_LINES)
    if not text.strip():
        return [], int, ""
    headers = [
        (cells, above, separator)
        for above, line in enumerate(head)
        for separator in ",;\t"
        if not set(keys).isdisjoint(map(fold, cells := next(_records(line, separator), [])))
    ]
    if not headers:
        raise _no_key(label, keys, f"It begins: {text.strip()[:80].splitlines()[0]!r}.")
    # A title may hold the word "item" too, but is narrower; a row of data may, but comes later.
    names, above, separator = max(headers, key=lambda found: _width(found[0]))
    _require_few_columns(label, len(names))
    names += [""] * _SPARE_COLUMNS
    body = "\n".join([*head[above + 1 :], rest, _END])
    options = {
        "columns": {f"c{position}": "VARCHAR" for position in range(len(names))},
        "separator": separator,
    }
    query = (
        f"SELECT {', '.join(_listed(column) for column in options['columns'])} FROM read_csv("
        "$path, columns = $columns, delim = $separator, header = false, auto_detect = false,"
        """ quote = '"', escape = '"', new_line = '\\n', null_padding = true, parallel = false,"""
        f" max_line_size = {MAX_ROW_BYTES})"
    )

    def bad_row(said: str) -> int | None:
        line = re.search(r"Error on Line: (\d+)", said)
        return int(line[1]) + above + 1 if line else None

    with _reader(label, body, bad_row) as run:
        [found] = run(query, options)

    def number(index: int) -> int:
        # DuckDB passes over empty lines without counting them.
        rows = (row for row, cells in enumerate(_records(body, separator), above + 2) if cells)
        return next(islice(rows, index, None), above + 2 + index)

    columns = list(map(orjson.loads, found))
    last = [cells.pop() for cells in columns if cells]
    # At an open quote DuckDB can drop the rest of the file without a word.
    if last[:1] != [_END]:
        row = above + 1 + sum(1 for _ in _records(body, separator))
        raise BadInput(f"{label}, row {row}: a quote is not closed.")
    return list(zip(names, columns, strict=True)), number, separator


def _width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells) if cell)


def _json(label: str, text: str) -> tuple[Named, Callable[[int], int]]:
    in_array = re.match(r"\s*\[", text) is not None

    def number(index: int) -> int:
        rows = (row for row, line in enumerate(io.StringIO(text), 1) if line.strip())
        return index + 1 if in_array else next(islice(rows, index, None))

    objects = (
        f"read_json_objects($path, format = '{'array' if in_array else 'newline_delimited'}',"
        f" maximum_object_size = {MAX_ROW_BYTES})"
    )
    with _reader(label, text, lambda _: None if in_array else _first_line_not_json(text)) as run:
        shapes = run(
            "SELECT json_keys(json), json_type(json), min(place) FROM (SELECT json,"
            f" row_number() OVER () - 1 AS place FROM {objects}) GROUP BY ALL ORDER BY 3",
            {},
        )
        spellings: dict[str, dict[str, None]] = {}
        for names, kind, index in shapes:
            if kind != "OBJECT" or len(set(map(fold, names))) != len(names):
                problem = "has a key twice" if kind == "OBJECT" else "is not a JSON object"
                raise BadInput(f"{label}, row {number(index)} {problem}.")
            for name in names:
                spellings.setdefault(fold(name), {})[name] = None
            _require_few_columns(label, len(spellings))
        if not spellings:
            return [], number
        written = [name for names in spellings.values() for name in names]
        places = {name: f"cells[{place}]" for place, name in enumerate(written, 1)}
        cells = (_listed(", ".join(map(places.__getitem__, each))) for each in spellings.values())
        [found] = run(
            f"SELECT {', '.join(cells)} FROM (SELECT json ->> $pointers AS cells FROM {objects})",
            {"pointers": ["/" + name.replace("~", "~0").replace("/", "~1") for name in written]},
        )
    return list(zip(spellings, map(orjson.loads, found), strict=True)), number


def _in_memory(source: Any, wanted: Collection[str] | None) -> Named:
    if not isinstance(source, Iterable):
        raise BadInput("A table is a file's path, a list of dictionaries, or columns by name.")
    if hasattr(source, "items"):
        columns = dict(source.items())
        if any(isinstance(c, str) or not isinstance(c, Iterable) for c in columns.values()):
            raise BadInput("Give a list of rows, or a list of cells under each column's name.")
    else:
        rows = list(source)
        for number, row in enumerate(rows, 1):
            if not isinstance(row, Mapping):
                raise BadInput(f"The table, row {number} is not a dictionary of cells by column.")
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name) for row in rows] for name in names}
    _require_few_columns("The table", len(columns))
    named: Named = []
    for name, values in columns.items():
        if wanted is None or fold(str(name)) in wanted:
            cells: list[str] = []
            if hasattr(values, "to_numpy") and getattr(values.dtype, "kind", "") == "f":
                values = values.to_numpy()  # A Series would widen each float32, and add digits.
            try:
                cells.extend(map(cell_text, values))
            except BadInput as error:
                raise BadInput(f"The table, row {len(cells) + 1}, {name!r}: {error}") from None
            named.append((str(name), cells))
    if len({len(cells) for _, cells in named}) > 1:
        lengths = ", ".join(f"{name} {len(cells)}" for name, cells in named[:30])
        raise BadInput(f"The table's columns differ in length: {lengths}.")
    return named


@contextmanager
def _reader(
    label: str, text: str, bad_row: Callable[[str], int | None]
) -> Iterator[Callable[[str, Mapping[str, Any]], list[Any]]]:
    """Runs queries on a copy with plain line ends, under a name that is no pattern or address."""
    # One thread keeps the rows in order.
    config: Any = {"threads": 1, "autoload_known_extensions": False, "temp_directory": ""}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=config) as connection:
        path = Path(folder, "table")
        path.write_bytes(text.encode())
        try:
            yield lambda query, values: connection.execute(
                query, {"path": str(path), **values}
            ).fetchall()
        except duckdb.Error as error:
            said = str(error).replace(str(path), label)
            raise _unreadable(label, said, bad_row(said)) from None


def _first_line_not_json(text: str) -> int | None:
    for row, line in enumerate(io.StringIO(text), 1):
        try:
            json.loads(line if line.strip() else "0")
        except (ValueError, RecursionError):
            return row
    return None


def _unreadable(label: str, said: str, row: int | None) -> BadInput:
    causes = {
        "Expected Number of Columns": "It has more cells than the header.",
        "unterminated quote": "A quote is not closed, or text follows a closing quote.",
        "aximum": f"A row is longer than the limit of {MAX_ROW_BYTES >> 20} MiB.",
        "Malformed JSON": "It is not valid JSON, with one object on each line or all in one array.",
    }
    cause = next((words for sign, words in causes.items() if sign in said), said.splitlines()[0])
    return BadInput(f"{label}{f', row {row}' if row else ''} cannot be read. {cause}")


def _listed(cells: str) -> str:
    # One JSON text for each column crosses into Python several times faster than rows do.
    return f"concat('[', string_agg(to_json(coalesce({cells}, '')), ','), ']')"


def _records(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _require_few_columns(label: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise BadInput(f"{label} has more columns than the limit of {MAX_COLUMNS:,}.")


def _no_key(label: str, keys: Sequence[str], found: str) -> BadInput:
    called = " or ".join(map(repr, keys))
    return BadInput(f"{label} needs a header with a column {called} that names each item. {found}")
