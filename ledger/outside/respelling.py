"""Normalises the ways in which editors and spreadsheets reformat a column's values."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any
from unicodedata import normalize

from ledger.format.evidence import Table
from ledger.outside.cells import content_text, decimal_text

Respelling = Callable[[list[str]], list[str]]

_TRUTHS = {
    **dict.fromkeys(("1", "true", "yes", "wahr", "vrai", "verdadero", "vero", "waar"), "1"),
    **dict.fromkeys(("0", "false", "no", "falsch", "faux", "falso", "onwaar"), "0"),
    "": "",
}
_DAYS = (
    *("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%Y/%m/%d", "%d-%m-%Y", "%d.%m.%y"),
    *("%m/%d/%y", "%d/%m/%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y"),
)
_DAY_ZERO = datetime(1899, 12, 30)
_TIMES = ("", " %H:%M:%S", "T%H:%M:%S", " %H:%M")
_DATE_LIKE = re.compile(r"(\d{1,4}|[A-Za-z]{3,9})[-./ ]\w{1,3},?[-./ ]\d{1,4}([ T][\d:]{4,8})?")
_ZONED_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+(Z|[-+][\d:]+)")
_SPACE_BEFORE_MARK = re.compile(r" (?=[?!:;,.])")
_LINE_END, _QUESTION_MARK = re.compile(r"\r?\n"), re.compile(r"\s?\?")
_PLAIN_CHARACTERS = {
    **str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---", "\u200b\ufeff"),
    ord("\N{HORIZONTAL ELLIPSIS}"): "...",
    **{full_width: full_width - 0xFEE0 for full_width in range(0xFF01, 0xFF5F)},
}
_UNPLAIN = re.compile(r"[\u200b-\u2212\ufeff-\uff5e]+")
"""Covers those characters. Translating a whole text is far slower than searching it."""
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([ ,.'])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_ACCOUNTING_NEGATIVE = re.compile(r"\((\d[\d.]*)\)|(\d[\d.]*)-")


def plain(cells: list[str]) -> list[str]:
    """Returns a column in a normal form that such reformatting does not change."""
    return _each_text(_plain_text, _truths([_in_utc(_day_number(cell)) for cell in _dates(cells)]))


def _day_number(cell: str) -> str:
    """A date as the number that a spreadsheet saves once its cell has lost its format."""
    if len(cell) == 10 and cell[4] == "-" == cell[7]:
        with suppress(ValueError):
            return str((datetime.fromisoformat(cell) - _DAY_ZERO).days)
    return cell


def _in_utc(cell: str) -> str:
    if _ZONED_TIME.fullmatch(cell):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(cell).astimezone(UTC).isoformat()
    return cell


def holds_dates(cells: list[str]) -> bool:
    return all(map(_DATE_LIKE.fullmatch, filter(None, cells)))


def respelled(table: Table) -> Iterator[Table]:
    """The table, and then each other way in which it may have been spelled before."""

    def texts(*changes: Callable[[str], str]) -> list[Respelling]:
        return [partial(_each_text, change) for change in changes]

    def along(table: Table, choices: list[list[Respelling]]) -> Iterator[Table]:
        if not choices:
            yield table
            return
        tried: list[Table] = []
        for other in chain([table], ({n: r(c) for n, c in table.items()} for r in choices[0])):
            if other not in tried:
                tried.append(other)
                yield from along(other, choices[1:])

    return along(
        table,
        [
            [partial(_dates, spelling=spelling) for spelling in _DAYS[:4]],
            [_truths, partial(_truths, true="WAHR", false="FALSCH")],
            texts(partial(normalize, "NFC"), partial(normalize, "NFD")),
            texts(partial(_LINE_END.sub, "\n"), partial(_LINE_END.sub, "\r\n")),
            texts(partial(_QUESTION_MARK.sub, "?"), partial(_QUESTION_MARK.sub, " ?")),
        ],
    )


def _plain_text(text: str) -> str:
    if not text.isascii():
        text = _UNPLAIN.sub(lambda c: c[0].translate(_PLAIN_CHARACTERS), normalize("NFC", text))
        text = text if text.startswith(("[", "{")) else content_text(text)
    text = _SPACE_BEFORE_MARK.sub("", " ".join(text.split())).removeprefix("sha256:")
    if negative := _ACCOUNTING_NEGATIVE.fullmatch(text):
        return decimal_text(f"-{negative[1] or negative[2]}") or text
    # A lone point or comma before three digits was settled when the items were read.
    if (grouped := _GROUPED.fullmatch(text)) and not decimal_text(text):
        return decimal_text(text.replace(grouped[1], "")) or text
    return text


def _each_text(respell: Callable[[str], str], cells: list[str]) -> list[str]:
    """Respells each cell or, where it holds JSON, each text within."""

    def within(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: within(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(within, value))
        return respell(value) if isinstance(value, str) else value

    def whole(cell: str) -> str:
        if cell.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                return json.dumps(within(json.loads(cell)), sort_keys=True)
        return respell(cell)

    return list(map({cell: whole(cell) for cell in set(cells)}.__getitem__, cells))


def _truths(cells: list[str], true: str = "1", false: str = "0") -> list[str]:
    if not all(cell.lower() in _TRUTHS for cell in cells):
        return cells
    words = {"1": true, "0": false, "": ""}
    return [words[_TRUTHS[cell.lower()]] for cell in cells]


def _dates(cells: list[str], spelling: str = _DAYS[0]) -> list[str]:
    """The first pattern that fits the whole column settles whether the day or the month leads."""
    for pattern in (day + time for time in _TIMES for day in _DAYS) if holds_dates(cells) else ():
        with suppress(ValueError):
            spelled = {
                cell: f"{datetime.strptime(cell, pattern):{spelling} %H:%M}".removesuffix(" 00:00")
                for cell in set(cells) - {""}
            }
            return [spelled.get(cell, "") for cell in cells]
    return cells
