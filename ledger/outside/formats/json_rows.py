"""JSON Lines, or one JSON array, with an object for each row."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import msgspec

from ledger.errors import BadInput
from ledger.outside.formats import CHUNK_ROWS, Chunk, Request, count_bytes, fold

_NOT_JSON = "It is not valid JSON, with one object on each line or all in one array."


class _Unread(msgspec.Struct, gc=False):
    """An object that is only counted."""


class _WithRepeatedKey(dict[str, Any]):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    return found if len(found) == len(pairs) else _WithRepeatedKey(found)


_decode = json.JSONDecoder(object_pairs_hook=_object).decode


def read_json_lines(path: Path, request: Request) -> Iterator[Chunk]:
    with path.open(encoding="utf-8-sig") as file:
        if count_bytes(path, b"\n", b"\r") > request.max_rows:
            lines = islice(filter(str.strip, file), request.max_rows + 1)
            request.check_size(rows=sum(1 for _ in lines))
            file.seek(0)
        numbered = ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
        while some := list(islice(numbered, CHUNK_ROWS)):
            rows = []
            for number, line in some:
                try:
                    rows.append(_decode(normalize("NFC", line)))
                except ValueError, RecursionError:
                    raise request.unreadable(number, _NOT_JSON) from None
            yield _chunk(rows, [number for number, _ in some], request)


def read_json_array(path: Path, request: Request) -> Iterator[Chunk]:
    try:
        if count_bytes(path, b"{") > request.max_rows:
            content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
            request.check_size(rows=len(msgspec.json.decode(content, type=list[_Unread])))
        rows = _decode(normalize("NFC", path.read_text(encoding="utf-8-sig")))
    except UnicodeError:
        raise
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{request.label} cannot be read. {_NOT_JSON} {error}") from None
    for start in range(0, len(rows), CHUNK_ROWS):
        some = rows[start : start + CHUNK_ROWS]
        yield _chunk(some, range(start + 1, start + 1 + len(some)), request)


def _chunk(rows: list[Any], numbers: Sequence[int], request: Request) -> Chunk:
    if set(map(type, rows)) != {dict}:
        number, row = next(at for at in zip(numbers, rows, strict=True) if type(at[1]) is not dict)
        problem = "has a key twice" if isinstance(row, dict) else "is not a JSON object"
        raise BadInput(f"{request.label}, row {number} {problem}.")
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(chain.from_iterable(rows)):
        spellings.setdefault(fold(key), []).append(key)
    request.check_size(columns=len(spellings))
    columns = []
    for name, (key, *others) in spellings.items():
        for other in others:
            for number, row in zip(numbers, rows, strict=True):
                if other in row and key in row:
                    raise BadInput(f"{request.label}, row {number} has a key twice.")
                if other in row:
                    row[key] = row[other]
        values = [row.get(key) for row in rows] if request.wants(name) else [""] * len(rows)
        if name == request.keys[0] and isinstance(values[0], list | dict):
            raise BadInput(
                f"{request.label}, row {numbers[0]} has many values under {key!r}. Write one object"
                ' for each row, as with orient="records" in pandas.'
            )
        cells = [v if type(v) is str else _text(v) for v in values]
        "".join(cells).encode()  # Refuses half of a surrogate pair, which JSON can escape.
        columns.append((name, cells))
    return Chunk(columns, numbers)


def _text(value: Any) -> str:
    if type(value) in (int, bool) or (type(value) is float and math.isfinite(value)):
        return str(value).lower()
    return "" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
