"""The items that this machine has been shown, in any ledger or in none. Only digests are kept."""

import mmap
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from pathlib import Path

import orjson

from ledger.errors import BadInput
from ledger.format import bodies, canonical
from ledger.format.events import Draft
from ledger.format.evidence import FINGERPRINT_PREFIX, OWN_ID, Table
from ledger.rules.state import State
from ledger.store.files import replacing
from ledger.store.home import Home

REHEARSED = "rehearsed"
"""Stands for a ledger's id where items were rehearsed without one."""
KEY_DIGITS = 12


def remember_exposed(home: Home, ledger_id: str, state: State, drafts: Sequence[Draft]) -> None:
    """Notes the items that these events, which `state` holds, exposed for the first time."""
    for draft in (draft for draft in drafts if draft.body.kind in ("opened", "exposed", "seen")):
        shown, name = draft.tables["items"], bodies.study_of(draft.body)
        table, ids = state.study(name).catalogue if name else shown, set(shown["id"])
        times = zip(table["id"], state.exposure.times(table["id"]), strict=True)
        new = [count == 1 and item in ids for item, count in times]
        if any(new):
            remember(home, ledger_id, {n: [*compress(c, new)] for n, c in digests(table).items()})


def remember(home: Home, ledger_id: str, table: Table) -> None:
    path = home.subfolder("seen") / f"{ledger_id[:32]}-{canonical.digest_of(table['id'])[:32]}"
    write_index(path.with_suffix(".keys"), table)
    with replacing(path.with_suffix(".json"), private=True) as made:
        made.write_bytes(orjson.dumps(table))


def elsewhere(home: Home, ledger_id: str) -> list[Path]:
    """Returns the files that list the items seen outside this ledger."""
    found = sorted((home.folder / "seen").glob("*.json"))
    return [path for path in found if not (ledger_id and path.name.startswith(ledger_id[:32]))]


def read(paths: Iterable[Path], keys: set[int]) -> Iterator[tuple[bool, Table]]:
    """Each table that shares a key with these, and whether its items were only rehearsed."""
    for path in paths:
        try:
            if Index(path.with_suffix(".keys")).holds_any(keys):
                yield path.name.startswith(REHEARSED), orjson.loads(path.read_bytes())
        except OSError, ValueError:
            raise BadInput(f"{path} or its .keys file is damaged. Restore or delete it.") from None


def digests(catalogue: Table) -> Table:
    """The columns by which items are recognised."""
    return {
        name: cells
        for name, cells in catalogue.items()
        if name in ("id", OWN_ID) or name.startswith(FINGERPRINT_PREFIX)
    }


def keys_of(columns: Iterable[list[str]]) -> Iterator[int]:
    return (int(cell[:KEY_DIGITS], 16) for cells in columns for cell in cells if cell)


def write_index(path: Path, catalogue: Table) -> None:
    columns = digests(catalogue)
    header = orjson.dumps(list(columns))
    with replacing(path, private=True) as made, made.open("wb") as file:
        file.write(header + b" " * (7 - len(header) % 8) + b"\n")
        array("Q", sorted(keys_of(columns.values()))).tofile(file)


class Index:
    """A catalogue's column names and sorted keys, to rule it out without reading it."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            header = file.readline()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.columns: list[str] = orjson.loads(header)
        self._keys = memoryview(mapped)[len(header) : len(mapped) // 8 * 8].cast("Q")

    def holds_any(self, keys: set[int]) -> bool:
        ours, last = self._keys, len(self._keys) - 1
        if 50 * len(keys) > last:
            return not keys.isdisjoint(ours)
        return any(ours[bisect_left(ours, key, hi=last)] == key for key in keys)
