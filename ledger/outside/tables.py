"""Reads users' tables, from files or Python objects, into columns of text."""

import os
import re
import tempfile
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass, field
from itertools import compress, islice
from pathlib import Path
from typing import Any, Protocol

from ledger.errors import BadInput
from ledger.outside.cells import ShortestFloats
from ledger.outside.formats import MAX_TABLE_BYTES, Chunk, Request, delimited, frames, json_rows
from ledger.outside.formats import fold as fold
from ledger.rules.declarations import hint

_NO_NAME = re.compile(r"(unnamed: \d+(\.\d+)?)?")
_BY_FIRST_BYTES = {
    b"PAR1": frames.read_parquet,
    b"ARROW1": frames.read_arrow_file,
    b"\xff\xff\xff\xff": frames.read_arrow_file,
    b"PK\x03\x04": frames.read_workbook,
    b"\xd0\xcf\x11\xe0": frames.read_workbook,
}


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source = (
    str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]] | ArrowStream
)
"""A file, rows as dictionaries, columns by name, or a pandas, polars or Arrow table."""


@dataclass(frozen=True)
class Renamed:
    """A user's table, with a mapping from our column names to its own."""

    source: Source
    columns: Mapping[str, str]
    catalogued: dict[object, Any] = field(default_factory=dict, compare=False)
    """What was last made of it as items, so that previews which share this object read it once."""


def with_columns(
    source: Source | None, columns: Mapping[str, str] | None
) -> Source | Renamed | None:
    return source if source is None or not columns else Renamed(source, columns)


@dataclass(frozen=True)
class InputTable:
    label: str
    columns: dict[str, list[str]]
    """By folded name. Cells are trimmed, and blank rows are gone."""
    key: str
    """The column that names the item."""
    numbers: Sequence[Any]
    """Of each row, as a spreadsheet would show it; for a log, each sample's id."""
    separator: str = ""
    unit: str = field(default="row", kw_only=True)

    def number(self, index: int) -> Any:
        return self.numbers[index]

    def at(self, index: int) -> str:
        return f"{self.label}, {self.unit} {self.numbers[index]}"

    def column(self, name: str) -> list[str]:
        if fold(name) not in self.columns:
            advice = f"To use another column: --column {name}=NAME."
            raise BadInput(f"{no_column(self.label, name, self.columns)} {advice}")
        return self.columns[fold(name)]

    def where(self, kept: Sequence[bool]) -> InputTable:
        columns = {name: list(compress(cells, kept)) for name, cells in self.columns.items()}
        return replace(self, columns=columns, numbers=list(compress(self.numbers, kept)))

    def filled(self, name: str) -> list[str]:
        cells = self.column(name)
        if "" in cells:
            raise BadInput(f"{self.at(cells.index(''))}: the cell under {name!r} is empty.")
        return cells


def no_column(label: str, name: str, found: Collection[str]) -> str:
    close = hint(fold(name), found)
    close = f" {close}" if close.startswith("Did") else ""
    return f"{label} has no column {name!r}.{close} Its columns are: {_listed(found)}."


def read_rows(
    source: Source, keys: Sequence[str], limit: int, renamed: Mapping[str, str] | None = None
) -> InputTable:
    """A whole table. See `read_batches`."""
    columns: dict[str, list[str]] = {}
    numbers = array("q")
    for batch in read_batches(source, keys, limit, renamed):
        for name in batch.columns:
            if name not in columns:
                columns[name] = [""] * len(numbers)
        for name, cells in columns.items():
            cells += batch.columns.get(name) or [""] * len(batch.numbers)
        numbers.extend(batch.numbers)
    return InputTable(batch.label, columns, batch.key, numbers, batch.separator)


def read_batches(
    source: Source,
    keys: Sequence[str],
    limit: int,
    renamed: Mapping[str, str] | None = None,
    wanted: Collection[str] | None = None,
) -> Iterator[InputTable]:
    """A table of at most `limit` rows, a few hundred at a time.

    `keys` are what the column of ids may be called. `renamed` gives the table's own name for any
    column that we know by another. Columns that are not `wanted` may come with empty cells.
    """
    renamed = {fold(ours): fold(theirs) for ours, theirs in (renamed or {}).items()}
    keys = [key for key in keys if key in renamed] or keys
    needed = {*keys, *map(fold, wanted or ()), *renamed.values()}
    request = Request(
        os.fspath(source) if isinstance(source, str | os.PathLike) else "The table",
        [renamed.get(key, key) for key in keys],
        limit,
        lambda name: wanted is None or fold(name) in needed,
    )
    rows = 0
    for chunk in _chunks(source, request):
        columns = _by_name(request.label, chunk)
        for theirs in renamed.values():
            if theirs not in columns:
                raise BadInput(no_column(request.label, theirs, columns))
        if renamed:
            moved = {theirs: ours for ours, theirs in renamed.items()}
            kept = {moved.get(name, name): cells for name, cells in columns.items()}
            columns = kept | {ours: columns[theirs] for ours, theirs in renamed.items()}
        if (key := next((name for name in keys if name in columns), None)) is None:
            raise request.no_key(f"Its columns are: {_listed(columns)}.")
        batch = InputTable(request.label, columns, key, chunk.numbers, chunk.separator)
        if "" in columns[key]:
            batch = batch.where(list(map(any, zip(*columns.values(), strict=True))))
        request.check_size(rows := rows + len(batch.numbers))
        if batch.numbers:
            yield batch
    if not rows:
        raise BadInput(f"{request.label} has no rows.")


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turns errors in reading a file into `BadInput`."""
    try:
        yield
    except UnicodeError:
        raise BadInput(f"{label} is not UTF-8 text. Save it as that, and a table as CSV.") from None
    except OSError as error:
        raise BadInput(f"{label}: {error.strerror or error}.") from None
    except MemoryError:
        raise BadInput(f"{label} is too large for the memory that is free.") from None


def _chunks(source: Any, request: Request) -> Iterator[Chunk]:
    if not isinstance(source, str | os.PathLike):
        # DuckDB needs pyarrow to read a table of polars or pandas through Arrow's interface.
        if hasattr(source, "with_columns") and hasattr(source, "lazy"):
            yield from frames.read_polars(source, request)
        elif hasattr(source, "__arrow_c_stream__") and not hasattr(source, "items"):
            yield from frames.read_arrow(source, request)
        else:
            yield from frames.read_values(source, request)
        return
    with reading(request.label), _seekable(Path(source)) as path:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise BadInput(f"{source} is larger than the limit of {MAX_TABLE_BYTES >> 20:,} MiB.")
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
        if start.startswith(b"\x1f\x8b"):
            raise BadInput(f"{source} is compressed with gzip. Unpack it first.")
        binary = (read for magic, read in _BY_FIRST_BYTES.items() if start.startswith(magic))
        if read := next(binary, None):
            yield from read(path, request)
        elif re.match(rb"\[\s*[{\]]", start):
            yield from json_rows.read_json_array(path, request)
        elif start.startswith(b"{") or path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            yield from json_rows.read_json_lines(path, request)
        else:
            yield from delimited.read_csv(path, request)


@contextmanager
def _seekable(path: Path) -> Iterator[Path]:
    """The file itself, or a copy of what a pipe holds."""
    if path.is_file():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder, path.open("rb") as pipe:
        (copy := Path(folder, "table")).write_bytes(pipe.read(MAX_TABLE_BYTES + 1))
        yield copy


def _by_name(label: str, chunk: Chunk) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for name, cells in chunk.columns:
        if (folded := fold(name)) in columns:
            raise BadInput(f"{label} has two columns called {name.strip()!r}.")
        if not _NO_NAME.fullmatch(folded):
            columns[folded] = cells if type(cells) is ShortestFloats else [*map(str.strip, cells)]
        # A column with no name before all others is pandas' index.
        elif columns and not folded and "".join(cells).strip():
            index = next(index for index, cell in enumerate(cells) if cell.strip())
            raise BadInput(
                f"{label}, row {chunk.numbers[index]}: {cells[index][:40]!r} stands in a column"
                " with no name. If a cell holds the separator, such as a decimal comma, put it in"
                " quotes."
            )
    return columns


def _listed(names: Iterable[str]) -> str:
    return ", ".join(name[:60] for name in islice(names, 50))
