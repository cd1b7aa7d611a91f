"""One reader for each kind of table. Each yields the table as chunks of text cells."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

import msgspec

from ledger.errors import BadInput

MAX_TABLE_BYTES = 1 << 30
MAX_ROW_BYTES = 8 << 20
MAX_COLUMNS = 2000
CHUNK_ROWS = 500


class Chunk(msgspec.Struct, frozen=True):
    """Consecutive rows of a table."""

    columns: Sequence[tuple[str, Sequence[str]]]
    numbers: Sequence[int]
    """Of each row, as a spreadsheet would show it."""
    separator: str = ""


class Request(msgspec.Struct, frozen=True):
    """What a reader needs to know about the table that it is to read."""

    label: str
    keys: Sequence[str]
    """What the column that names each item may be called."""
    max_rows: int
    wants: Callable[[str], bool]
    """Whether a column's cells are needed. A reader may leave the others empty."""

    def check_size(self, rows: int = 0, columns: int = 0) -> None:
        if rows > self.max_rows:
            raise BadInput(f"{self.label} has more rows than the limit of {self.max_rows:,}.")
        if columns > MAX_COLUMNS:
            raise BadInput(f"{self.label} has more columns than the limit of {MAX_COLUMNS:,}.")

    def no_key(self, found: str) -> BadInput:
        return BadInput(
            f"{self.label} needs a header with a column {' or '.join(map(repr, self.keys))} that"
            f" names each item. {found} To use another column: --column {self.keys[0]}=NAME."
        )

    def unreadable(self, row: int, cause: str) -> BadInput:
        return BadInput(f"{self.label}, row {row} cannot be read. {cause}")


def fold(name: str) -> str:
    """Returns a column's name, normalised for comparison."""
    return normalize("NFC", name).strip().lower()


def count_bytes(path: Path, *marks: bytes) -> int:
    """How often the most frequent of these bytes occurs in a file."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 1 << 20), b"")
        return sum(max(map(block.count, marks)) for block in blocks)


def optional_module(module: str, extra: str, label: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BadInput(
            f"Reading {label} needs the extra {extra!r} ({error}). In relic-ledger's folder, run:"
            f" pip install '.[{extra}]'"
        ) from None
