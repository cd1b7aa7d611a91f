"""Tables whose cells have types: Parquet, Arrow, polars, spreadsheets, and Python's own values."""

import glob
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import duckdb

from ledger.errors import BadInput
from ledger.outside.cells import ShortestFloats, cell_text
from ledger.outside.formats import CHUNK_ROWS, MAX_TABLE_BYTES, Chunk, Request, optional_module
from ledger.outside.formats.delimited import HEADER_WITHIN_ROWS, Records, chunks, find_header

_PAGES = 8
"""DuckDB holds a whole page in memory."""
_MOST_DIGITS = 38
_NUMBERED = "*, row_number() OVER () - 1"
_ZONED = "timestamp with time zone"
_TIMESTAMPS = {"timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", _ZONED}
_NOT_CAST = {"list", "array", "struct", "map", "blob", *_TIMESTAMPS}
"""DuckDB's text for these types is not the text that the same value has in other formats."""


def read_parquet(path: Path, request: Request) -> Iterator[Chunk]:
    name = glob.escape(str(path.absolute()))

    def opened(duck: duckdb.DuckDBPyConnection) -> tuple[Any, list[str]]:
        read = partial(duck.read_parquet, name, hive_partitioning=False)
        names = _parquet_columns(duck, name, request)
        if "file_row_number" in map(str.lower, names):
            return read().select(_NUMBERED), names
        return read(file_row_number=True), names  # With this, a page skips others' row groups.

    return _scan(opened, request)


def _parquet_columns(duck: duckdb.DuckDBPyConnection, name: str, request: Request) -> list[str]:
    query = "SELECT name, coalesce(num_children, 0), coalesce(precision, 0) FROM parquet_schema(?)"
    names, nested = list[str](), 0
    for field, children, digits in duck.execute(query, [name]).fetchall()[1:]:
        if not nested:
            names.append(field)
        nested += children - bool(nested)
        if digits > _MOST_DIGITS and request.wants(names[-1]):
            raise BadInput(
                f"{request.label}: {names[-1]!r} has decimals of over {_MOST_DIGITS} digits, which"
                " would be rounded. Save them as text."
            )
    return names


def read_arrow_file(path: Path, request: Request) -> Iterator[Chunk]:
    arrow = optional_module("pyarrow", "arrow", request.label)
    try:
        file = arrow.memory_map(str(path))
        opened = arrow.ipc.open_file if file.read_at(6, 0) == b"ARROW1" else arrow.ipc.open_stream
        return read_arrow(opened(file), request)
    except arrow.ArrowException as error:
        raise BadInput(f"{request.label} cannot be read as Arrow: {error}") from None


def read_arrow(table: Any, request: Request) -> Iterator[Chunk]:
    """Reads any object with Arrow's stream interface, such as a pyarrow Table."""
    # A reader can be scanned only once, and the rows are counted first.
    table = table.read_all() if hasattr(table, "read_all") else table
    whole = optional_module("pyarrow", "arrow", request.label).table(table)
    names = whole.column_names
    for at, name in enumerate(names):
        if not request.wants(name):  # DuckDB refuses some types, even in a column that is not read.
            whole = whole.set_column(at, name, whole.column(at).is_null())
    return _scan(lambda duck: (duck.from_arrow(whole).select(_NUMBERED), names), request)


def _scan(opened: Callable[[Any], tuple[Any, list[str]]], request: Request) -> Iterator[Chunk]:
    """Takes a relation whose last column numbers its rows from 0, and the others' true names.

    DuckDB renames a column that repeats a name, which would hide that the table has two.
    """
    config: Any = {"threads": 1, "autoload_known_extensions": False, "temp_directory": ""}
    try:
        with duckdb.connect(config=config) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            relation, names = opened(connection)
            types = [kind.id for kind in relation.types[:-1]]
            request.check_size(size := relation.count("*").fetchall()[0][0], len(names))
            relation.create_view("given")
            # Fetching values one by one is slow, so each column of a chunk comes as one value.
            selected = ", ".join(
                _selected(place, kind) if request.wants(name) else "NULL"
                for place, (name, kind) in enumerate(zip(names, types, strict=True), 1)
            )
            row = f"#{len(names) + 1}"
            for start in range(0, size, rows := max(20 * CHUNK_ROWS, -(-size // _PAGES))):
                connection.execute(
                    f"SELECT min({row}) + 1, count(*), {selected} FROM given"
                    f" WHERE {row} BETWEEN {start} AND {start + rows - 1}"
                    f" GROUP BY {row} // {CHUNK_ROWS} ORDER BY 1"
                )
                for first, count, *found in iter(connection.fetchone, None):
                    columns = map(_texts, found, types, repeat(count))
                    yield Chunk([*zip(names, columns, strict=True)], range(first, first + count))
    except duckdb.Error as error:
        raise BadInput(f"{request.label} cannot be read: {str(error).splitlines()[0]}") from None


def _selected(place: int, kind: str) -> str:
    if kind in _TIMESTAMPS:
        return f"list(#{place}::TIMESTAMP)"  # With its zone, DuckDB would need pytz.
    if kind in _NOT_CAST:
        return f"list(#{place})"
    if kind == "double":
        return f"to_json(list(#{place}))"
    # A cell's line ends all become line feeds, which leaves the carriage return to part cells.
    cell = f"replace(replace(#{place}::VARCHAR, '\r\n', '\n'), '\r', '\n')"
    return f"string_agg(coalesce({cell}, ''), '\r')"


def _texts(column: Any, kind: str, rows: int) -> list[str]:
    if column is None:
        return [""] * rows
    if kind == _ZONED:
        return [f"{cell}+00:00" if cell else "" for cell in column]
    if kind in _NOT_CAST:
        return list(map(cell_text, column))
    if kind == "double" and "n" not in column.lower():  # No null, NaN or Infinity.
        return ShortestFloats(column[1:-1].split(","))
    if kind == "double":
        return list(map(cell_text, json.loads(column)))
    cells: list[str] = column.split("\r")
    return cells if column.isascii() else list(map(cell_text, cells))


def read_workbook(path: Path, request: Request) -> Iterator[Chunk]:
    """Reads the one sheet that has a column of ids."""
    calamine = optional_module("python_calamine", "xlsx", request.label)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                if sum(member.file_size for member in packed.infolist()) > MAX_TABLE_BYTES:
                    raise BadInput(f"{request.label} unpacks to more than the limit of 1 GiB.")
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in book.sheet_names
        }
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise BadInput(f"{request.label} cannot be read as a spreadsheet: {error}") from None
    heads: dict[str, Records] = {
        name: list(map(_sheet_row, rows[: 2 * HEADER_WITHIN_ROWS])) for name, rows in sheets.items()
    }
    found = list(filter(None, (find_header({n: head}, request) for n, head in heads.items())))
    if not found:
        begins = next(filter(any, chain(*heads.values())), [])
        raise request.no_key(f"It begins: {', '.join(begins)[:200]!r}.")
    if len(found) > 1:
        listed = ", ".join(repr(name) for name, _ in found)
        raise BadInput(f"{request.label} has a table on each of {listed}. Save one sheet alone.")
    [(name, above)] = found
    return chunks(
        heads[name][above], map(_sheet_row, sheets[name][above + 1 :]), above + 2, request
    )


def _sheet_row(values: list[Any]) -> list[str]:
    # A spreadsheet holds the id 7 as the float 7.0.
    return [str(v).removesuffix(".0") if type(v) is float else cell_text(v) for v in values]


def read_polars(frame: Any, request: Request) -> Iterator[Chunk]:
    """Reads a DataFrame or a LazyFrame, with each cell as its Parquet file would give it."""

    def cells(column: Any) -> Any:
        if getattr(column.dtype, "time_zone", None):
            column = column.dt.convert_time_zone("UTC")
        # A float32 would gain digits on its way into Python.
        return (column.cast(str) if column.dtype.is_float() else column).to_list()

    return read_values({c.name: cells(c) for c in frame.lazy().collect().get_columns()}, request)


def read_values(source: Any, request: Request) -> Iterator[Chunk]:
    """Reads rows as dictionaries, or columns by name, as in a pandas DataFrame."""
    if not isinstance(source, Iterable):
        raise BadInput(
            f"A {type(source).__name__} is no table. Give a file's path, a list of dictionaries,"
            " columns by name, or a pandas, polars or Arrow table."
        )
    if hasattr(source, "items"):
        columns = dict(source.items())
        if any(isinstance(c, str) or not isinstance(c, Iterable) for c in columns.values()):
            raise BadInput("Give a list of rows, or a list of cells under each column's name.")
        columns = {name: _sliceable(values) for name, values in columns.items()}
    else:
        rows = list(source)
        for number, row in enumerate(rows, 1):
            if not isinstance(row, Mapping):
                raise BadInput(f"The table, row {number} is not a dictionary of cells by column.")
        columns = {n: [row.get(n) for row in rows] for n in dict.fromkeys(chain(*rows))}
    if len(sizes := set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} {len(cells)}" for name, cells in [*columns.items()][:30])
        raise BadInput(f"The table's columns differ in length: {lengths}.")
    request.check_size(size := max(sizes, default=0), len(columns))
    for start in range(0, size, CHUNK_ROWS):
        numbers, named = range(start + 1, min(start + CHUNK_ROWS, size) + 1), []
        for name, values in columns.items():
            cells: list[str] = []
            some = values[start : numbers[-1]] if request.wants(str(name)) else [""] * len(numbers)
            try:
                cells.extend(map(cell_text, some))
            except BadInput as error:
                raise BadInput(f"The table, row {numbers[len(cells)]}, {name!r}: {error}") from None
            named.append((str(name), cells))
        yield Chunk(named, numbers)


def _sliceable(values: Any) -> Any:
    if hasattr(values, "to_numpy") and getattr(getattr(values, "dtype", ""), "kind", "") == "f":
        return values.to_numpy()  # A Series would widen each float32, and add digits.
    return values if isinstance(values, list) else list(values)
