"""Converts table cells to canonical text, so that equal values compare equal."""

import datetime
import json
import numbers
import os
import re
import unicodedata
from collections.abc import Sequence
from decimal import Context, Decimal
from typing import Any

import orjson

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.rules.results import MAX_DECIMAL_CHARACTERS

MAX_WHOLE = 2**53 - 1

THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""Might be a whole number with its thousands set off, or a decimal with three places."""

# Spreadsheets that write semicolons often write their own language's truth values too.
TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "1", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "f", "no", "0", "falsch", "faux"), False),
}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_SHORT_AND_PLAIN = re.compile(r"(?=.{1,17}\Z)(?:0|-?(?:[1-9][0-9]*|0(?=\.))(?:\.[0-9]*[1-9])?)")
# A DataFrame holds an empty cell as NaN.
_SPELLINGS = {"true": "1", "false": "0", "nan": ""}
_WRITTEN_BY_STR = int, float, numbers.Number, datetime.date, os.PathLike
_PADDED = re.compile(r"0[0-9]")
_EXACT = Context(prec=MAX_DECIMAL_CHARACTERS)


class ShortestFloats(list[str]):
    """Cells that a program wrote from finite floats, each in its shortest form."""


def cell_text(value: Any) -> str:
    """Returns a Python or NumPy value as the text that a file would hold."""
    if isinstance(value, str):
        if value.isascii() and "\r" not in value:
            return str(value)
        text = value.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
        return unicodedata.normalize("NFC", text)
    if value is None:
        return ""
    if isinstance(value, _WRITTEN_BY_STR):
        return str(value)
    if isinstance(value, bytes):
        return f"sha256:{canonical.digest(value)}"
    if hasattr(value, "tolist"):
        return cell_text(value.tolist())
    try:
        return json.dumps(value, default=_inner_value)
    except AttributeError, TypeError, ValueError:
        raise BadInput(
            f"a value of type {type(value).__name__} has no fixed text. Give text, numbers, bytes,"
            " arrays, or lists and dictionaries of them."
        ) from None


def _inner_value(value: Any) -> Any:
    return (
        cell_text(value) if isinstance(value, bytes | datetime.date | Decimal) else value.tolist()
    )


def decimal_text(cell: str) -> str | None:
    """Returns a number with no exponent or needless zeros. A comma is the decimal mark."""
    if _SHORT_AND_PLAIN.fullmatch(cell):
        return cell
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if len(cell) > MAX_DECIMAL_CHARACTERS or not _NUMBER.fullmatch(cell):
        return None
    cell = cell.replace(",", ".")
    exact, nearest = Decimal(cell), float(cell)
    # 0.10000000000000001 is how some programs print the float that others print as 0.1.
    digits = len(exact.as_tuple().digits)
    if digits > 15 and not cell.lstrip("-").isdigit():
        exact = Decimal(repr(nearest)) if Decimal(f"{nearest:.{digits - 1}e}") == exact else exact
    text = format(exact.normalize(_EXACT), "f") if exact else "0"
    return text if len(text) <= MAX_DECIMAL_CHARACTERS else None


def decimal_texts(cells: Sequence[str]) -> list[str | None]:
    """`decimal_text` of each, much faster where they are floats in their shortest form."""
    pointed = shortest = cells
    if not isinstance(cells, ShortestFloats):
        if "," in "".join(cells):
            pointed = [cell.replace(",", ".") for cell in cells]
        try:
            shortest = orjson.dumps(list(map(float, pointed))).decode()[1:-1].split(",")
        except ValueError:
            return list(map(decimal_text, cells))
    return [
        short if cell.rstrip("0") == short and "e" not in short else decimal_text(cell)
        for cell, short in zip(pointed, shortest, strict=True)
    ]


def whole_number(cell: str) -> int | None:
    text = None if THOUSANDS.fullmatch(cell) else decimal_text(cell)
    return None if text is None or "." in text or abs(int(text)) > MAX_WHOLE else int(text)


def truth_value(cell: str) -> bool | None:
    return TRUTHS.get(decimal_text(cell) or cell.lower())


def content_text(cell: str) -> str:
    """Returns an item's cell in a form that does not depend on which program saved it."""
    if cell.startswith(("[", "{")):
        try:
            value = json.loads(cell, parse_float=_json_number, parse_int=_json_number)
            return json.dumps(value, sort_keys=True)
        except ValueError, RecursionError:
            return cell
    if len(cell) <= 5 and cell.lower() in _SPELLINGS:
        return _SPELLINGS[cell.lower()]
    cell = cell.replace("\N{NO-BREAK SPACE}", " ").removesuffix(" 00:00:00")
    return cell if cell[:1].isalpha() or _PADDED.match(cell) else decimal_text(cell) or cell


def _json_number(text: str) -> str:
    return decimal_text(text) or text
