"""CSV with commas, semicolons or tabs, and the choice of a header among a table's records."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_low
from typing import TextIO
from unicodedata import normalize

from ledger.outside.formats import CHUNK_ROWS, MAX_ROW_BYTES, Chunk, Request, count_bytes, fold

HEADER_WITHIN_ROWS = 50
_CAUSES = {
    "unexpected end of data": "A quote is not closed.",
    "expected after": "A quote is not closed, or text follows a closing quote.",
    "field larger": f"A quote is not closed, or a cell is over {MAX_ROW_BYTES >> 20} MiB long.",
}

Records = Sequence[Sequence[str]]


def read_csv(path: Path, request: Request) -> Iterator[Chunk]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    with path.open(encoding="utf-8-sig") as file:
        heads = {separator: _head(file, separator) for separator in ",;\t"}
        if not any(map(_width, heads[","])):
            return
        if (found := find_header(heads, request)) is None:
            begins = next(", ".join(record) for record in heads[","] if _width(record))
            raise request.no_key(f"It begins: {begins[:200]!r}.")
        separator, above = found
        if count_bytes(path, b"\n", b"\r") > request.max_rows:
            with suppress(csv.Error):
                rows = filter(any, islice(_records(file, separator), above + 1, None))
                request.check_size(rows=sum(1 for _ in islice(rows, request.max_rows + 1)))
        # A title is skipped leniently, as it was seen when the header was chosen.
        header = next(islice(_records(file, separator), above, None))
        lines: Iterable[str] = file
        if count_bytes(path, b'" '):
            # Strict reading refuses spaces after a closing quote, as in aligned columns.
            padded = rf'([^"{separator} ] *(?:"")*") +(?={separator}|$)'
            lines = map(partial(re.compile(padded).sub, r"\1"), file)
        body = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        yield from chunks(header, body, above + 2, request, separator)


def find_header(heads: dict[str, Records], request: Request) -> tuple[str, int] | None:
    """Picks among parses of a file's first rows, and counts the rows above the header.

    A title or a row of data can hold the word "id" too. The header is the first record with that
    word that is as wide as the records below it.
    """
    ranked = []
    for reading, records in heads.items():
        for above, record in enumerate(records[:HEADER_WITHIN_ROWS]):
            if set(request.keys).isdisjoint(map(fold, record)):
                continue
            width, below = _width(record), list(filter(_width, records[above + 1 :])) or [record]
            covers = width >= median_low(map(_width, below))
            filled = width <= median_low(map(len, below))
            # Read with the wrong separator, any table is one column that fits perfectly.
            ranked.append(((width == 1, not covers, not filled, above, -width), reading, above))
    return min(ranked)[1:] if ranked else None


def chunks(
    header: Sequence[str],
    body: Iterable[Sequence[str]],
    first_row: int,
    request: Request,
    separator: str = "",
) -> Iterator[Chunk]:
    """The records below a header, by column. Cells past the header's end get an empty name."""
    body = iter(body)
    while True:
        records: list[Sequence[str]] = []
        try:
            records.extend(islice(body, CHUNK_ROWS))
        except csv.Error as error:
            cause = next((words for sign, words in _CAUSES.items() if sign in str(error)), error)
            raise request.unreadable(first_row + len(records), str(cause)) from None
        if not records:
            return
        request.check_size(columns=max(len(header), *map(len, records)))
        columns = [
            (cells[0], _composed(cells[1:]))
            for cells in zip_longest(header, *records, fillvalue="")
        ]
        yield Chunk(columns, range(first_row, first_row + len(records)), separator)
        first_row += len(records)


def _composed(cells: Sequence[str]) -> Sequence[str]:
    return cells if "".join(cells).isascii() else [normalize("NFC", cell) for cell in cells]


def _records(file: TextIO, separator: str) -> Iterator[list[str]]:
    file.seek(0)
    return csv.reader(file, delimiter=separator, skipinitialspace=True)


def _head(file: TextIO, separator: str) -> Records:
    records: list[list[str]] = []
    with suppress(csv.Error):  # Reported with its row, if this is the right separator.
        records.extend(islice(_records(file, separator), 2 * HEADER_WITHIN_ROWS))
    return records


def _width(record: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(record, 1) if cell.strip()), default=0)
