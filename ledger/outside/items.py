"""Reads a table of items into a catalogue, where each is identified by a hash of its content."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import repeat
from pathlib import Path

import msgspec

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.format.evidence import FINGERPRINT_PREFIX, MAX_EVENT_EVIDENCE_BYTES, OWN_ID, Table
from ledger.outside.cells import THOUSANDS, content_text, decimal_text
from ledger.outside.logs import COPY, content_columns, items_table, read_logs
from ledger.outside.tables import InputTable, Source, fold, read_rows
from ledger.rules.declarations import require_known
from ledger.rules.registration import MAX_ITEMS
from ledger.studies.files import Files

ITEM_REVISION = 1
"""Of how content becomes an id. Any change to that would make exposed items fresh again."""
MAX_NAME_CHARACTERS = 200
DOUBTS = ("The items have ids and no content", "The column ")
"""How the warnings about items begin, which a successor that inherits the items inherits too."""
_KEYS = ("id", "item")
_ABOUT = ("split", "group")
"""Not content, or moving an item to another split would make it fresh again."""
_UNFIT = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SUMS = ("total", "totals", "grand total")


class Items(msgspec.Struct, frozen=True):
    catalogue: Table
    path: Path | None
    warnings: list[str]
    parts: dict[str, str]
    """What the registration says of how the items were read."""
    content: Table
    """The content columns, in the catalogue's order; empty where the items are only ids."""
    as_hashed: Table | None
    """The same with 1,200 as the 1.2 that ids take it for, if `content` has it as 1200."""
    epochs: int = 1
    """How often each item was run, if they came from a log."""


def read_items(
    source: Source,
    files: Files,
    columns: Mapping[str, str] | None = None,
    keep: Collection[str] = (),
) -> Items:
    """`files` gets a mark for the table's own file, and for each file that an item points to.

    The content columns in `keep`, which gates read, also go in the catalogue as they are.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if logs := read_logs(source):
        rows = items_table(str(source), logs, columns or {}, keep)
    else:
        rows = read_rows(source, _KEYS, MAX_ITEMS, columns)
    if path and not path.is_file():
        path = None  # A pipe, which cannot be looked at again.
    if path:
        files.digest(path)
    folder = path.parent if path else Path()
    about = {"name": rows.filled(rows.key)}
    about |= {name: rows.columns[name] for name in _ABOUT if name in rows.columns}
    for name in sorted(set(keep) - set(_ABOUT)):
        if name in ("id", "name") or name.startswith(("(", FINGERPRINT_PREFIX)):
            raise BadInput(f"A gate cannot read a column called {name!r}. Rename it.")
        require_known(fold(name), rows.columns, "The declaration", "item column")
        about[name] = list(map(content_text, rows.columns[fold(name)]))
    for cells in about.values():
        _check_names(rows, cells)
    text_bytes = sum(len(cell.encode()) + 3 for cells in about.values() for cell in cells)
    if text_bytes + 87 * len(rows.numbers) > MAX_EVENT_EVIDENCE_BYTES:
        raise BadInput(
            f"The ids, splits and groups of {rows.label}, with a digest for each item, pass the"
            f" limit of {MAX_EVENT_EVIDENCE_BYTES >> 20} MiB. Shorten them."
        )
    if repeated := _first_repeat(about["name"]):
        first, second = repeated
        name = about["name"][first]
        raise BadInput(f"{rows.at(second)}: the id {name!r} is in row {rows.number(first)} too.")
    if about["name"][-1].lower() in _SUMS and not logs:
        last = len(about["name"]) - 1
        raise BadInput(f"{rows.at(last)} looks like a row of totals. Delete it, or rename it.")
    content = sorted(
        [*content_columns(logs), COPY] if logs else rows.columns.keys() - {rows.key, *_ABOUT}
    )
    content = [name for name in content if any(rows.columns[name])]
    cells_of = {name: _content(rows, name, folder, files) for name in content or [rows.key]}
    ids = _digests(rows, cells_of)
    order = sorted(range(len(ids)), key=ids.__getitem__)
    catalogue = {
        n: list(map(cells.__getitem__, order)) for n, cells in {"id": ids, **about}.items()
    }
    parts = {"items": str(ITEM_REVISION)}
    if logs:
        content = [name for name in content if name != COPY]
        counts = {
            "tasks": len(logs) * (len(logs) > 1),
            "copies": sum(map(bool, rows.columns[COPY])),
        }
        parts |= {"harness": logs[0].harness} | {k: str(n) for k, n in counts.items() if n}
    if content:
        parts["columns"] = json.dumps(content, ensure_ascii=False)
    hashed = {n: list(map(c.__getitem__, order)) for n, c in cells_of.items() if n != rows.key}
    whole = {
        name: list(map(texts.__getitem__, order))
        for name in hashed
        if (texts := _with_thousands(rows, name, cells_of[name]))
    }
    warnings = list(_warnings(rows, content, folder))
    epochs = max((log.repeats for log in logs), default=1)
    as_hashed = hashed if whole else None
    return Items(catalogue, path, warnings, parts, hashed | whole, as_hashed, epochs)


def own_ids(catalogue: Table) -> list[str]:
    """Returns each item's content hash. A recognised item's id can differ from it."""
    if OWN_ID not in catalogue:
        return catalogue["id"]
    return [own or item for own, item in zip(catalogue[OWN_ID], catalogue["id"], strict=True)]


def content_id(names: Iterable[str], cells: Iterable[str]) -> str:
    """Returns the hash of an item's content. `names` must be sorted."""
    return canonical.digest_of([pair for pair in zip(names, cells, strict=True) if pair[1]])


def content_ids(columns: Table) -> list[str]:
    """`content_id` of each row."""
    if any("" in cells for cells in columns.values()):
        return [content_id(columns, cells) for cells in zip(*columns.values(), strict=True)]
    pairs = (zip(repeat(name), cells) for name, cells in columns.items())
    return canonical.digests_of_texts(zip(*pairs, strict=True))


def _digests(rows: InputTable, columns: Table) -> list[str]:
    names, ids = list(columns), content_ids(columns)
    if (empty := canonical.digest_of([])) in ids:
        raise BadInput(f"{rows.at(ids.index(empty))} has an id and nothing else.")
    if repeated := _first_repeat(ids):
        first, second = repeated
        raise BadInput(
            f"{rows.at(second)} has the same content ({', '.join(names[:8])}) as row"
            f" {rows.number(first)}, so seeing one is seeing both. Numbers count by value, so 3.10"
            " is 3.1. Rows that repeat another:"
            f" {len(ids) - len(set(ids)):,}. Keep one of each, or add a column with what tells"
            " them apart, such as the input itself or its `file`."
        )
    return ids


def _content(rows: InputTable, name: str, folder: Path, files: Files) -> list[str]:
    cells = rows.columns[name]
    if name == rows.key:
        return cells
    texts = {"": ""}
    for cell in dict.fromkeys(filter(None, cells)):
        try:
            texts[cell] = files.digest(folder / cell) if _names_files(name) else content_text(cell)
        except (BadInput, OSError) as error:
            raise BadInput(
                f"{rows.at(cells.index(cell))}: {str(error)[:300]} The column {name!r} is read as"
                " paths, from the table's folder. Rename it if it holds something else."
            ) from None
    return list(map(texts.__getitem__, cells))


def _with_thousands(rows: InputTable, name: str, texts: list[str]) -> list[str] | None:
    """The column with 1,200 as 1200, if it has such cells and none in which that mark is decimal.

    In a file with semicolons it is the point that sets off thousands.
    """
    mark, cells = "." if rows.separator == ";" else ",", rows.columns[name]
    marked = {cell for cell in cells if mark in cell and decimal_text(cell)}
    if not marked or _names_files(name) or not all(map(THOUSANDS.fullmatch, marked)):
        return None
    whole = {cell: content_text(cell.replace(mark, "")) for cell in marked}
    return list(map(whole.get, cells, texts))


def _names_files(column: str) -> bool:
    return column == "file" or column.endswith("_file")


def _check_names(rows: InputTable, cells: list[str]) -> None:
    if max(map(len, cells)) > MAX_NAME_CHARACTERS or _UNFIT.search("".join(cells)):
        unfit = (len(cell) > MAX_NAME_CHARACTERS or bool(_UNFIT.search(cell)) for cell in cells)
        raise BadInput(
            f"{rows.at(list(unfit).index(True))}: an id, split or group is one line of at most"
            f" {MAX_NAME_CHARACTERS} characters, with no control character. So is a cell that a"
            " gate reads."
        )


def _first_repeat(values: list[str]) -> tuple[int, int] | None:
    if len(set(values)) == len(values):
        return None
    seen: dict[str, int] = {}
    pairs = ((seen.setdefault(value, index), index) for index, value in enumerate(values))
    return next(pair for pair in pairs if pair[0] != pair[1])


def _warnings(rows: InputTable, content: list[str], folder: Path) -> Iterable[str]:
    if not content:
        yield (
            "The items have ids and no content, so only their ids are bound: a renamed item would"
            " count as fresh. Add columns with the inputs and labels."
        )
    for name in content:
        with suppress(OSError, ValueError):
            if not _names_files(name) and (folder / rows.columns[name][0]).is_file():
                yield (
                    f"The column {name!r} seems to name files, but is bound as text. Call it"
                    f" '{name}_file' to bind their content instead."
                )
