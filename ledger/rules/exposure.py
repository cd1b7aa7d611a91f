"""Which items have been exposed, kept in a few bytes for each distinct item of the ledger.

Nothing here grows with the number of studies, so no command reads earlier studies' evidence.
"""

from array import array
from collections.abc import Container, Iterator, Mapping, Sequence
from hashlib import blake2b, sha256
from itertools import compress, count

import orjson

from ledger.format.evidence import BATCH_ROWS, Table
from ledger.rules.deferred import Deferred

LOOKALIKE_COLUMNS = (
    "name",
    "group",
)
"""Catalogue columns in which an equal value suggests the same item under another id."""

UNKNOWN = 0


class Numbering:
    """Numbers distinct strings from 1, in the order in which they were first added."""

    def __init__(self, width: int) -> None:
        self.size = 0
        self._width = width
        self._keys = Deferred(bytearray())
        self._columns: dict[str, Deferred[Sequence[int]]] = {}

    def column(self, digest: str) -> Sequence[int]:
        return self._columns[digest].get()

    def find(self, cells: Sequence[str]) -> Sequence[int]:
        """Each cell's number, or UNKNOWN."""
        if known := self._columns.get(column_digest(cells)):
            return known.get()
        return self._search(self._encode(cells)) if self.size else array("I", [0]) * len(cells)

    def add(self, cells: Sequence[str]) -> Sequence[int]:
        """Each cell's number, which is new where it had none."""
        if (digest := column_digest(cells)) not in self._columns:
            keys, first, width = self._encode(cells), self.size + 1, self._width
            numbers = self._search(keys)
            if not any(numbers) and len(set(cells)) == len(cells):
                self._keys.edit().extend(keys)
                self.size += len(cells)
                self._columns[digest] = Deferred(range(first, self.size + 1))
            else:
                added: dict[str, int] = {}
                for at in (at for at, number in enumerate(numbers) if number == UNKNOWN):
                    numbers[at] = added.setdefault(cells[at], self.size + 1)
                    if numbers[at] > self.size:
                        self._keys.edit().extend(keys[at * width : (at + 1) * width])
                        self.size += 1
                self._columns[digest] = Deferred(numbers)
        return self.column(digest)

    def key(self, number: int) -> bytes:
        return bytes(self._keys.get()[(number - 1) * self._width : number * self._width])

    def _encode(self, cells: Sequence[str]) -> bytearray:
        keys = bytearray()
        for part in _slices(cells):
            if self._width == 32:
                keys += bytes.fromhex("".join(part))
            else:
                keys += b"".join([blake2b(c.encode(), digest_size=8).digest() for c in part])
        return keys

    def _search(self, keys: bytearray) -> array[int]:
        """Compares the last 8 bytes of all keys at once, and then whole keys where those match."""
        width, step = self._width, self._width // 8
        numbers = array("I", [UNKNOWN]) * (len(keys) // width)
        with (
            memoryview(self._keys.get()).cast("Q")[step - 1 :: step] as ours,
            memoryview(keys).cast("Q")[step - 1 :: step] as theirs,
        ):
            fewer, more = sorted([ours, theirs], key=len)
            if common := set(fewer).intersection(more):
                known = {self.key(n): n for n in compress(count(1), map(common.__contains__, ours))}
                for at in compress(count(), map(common.__contains__, theirs)):
                    numbers[at] = known.get(bytes(keys[at * width : (at + 1) * width]), UNKNOWN)
        return numbers


class Lookalikes:
    """For each value of one catalogue column: the last item drawn with it, and by which study."""

    def __init__(self) -> None:
        self.values = Numbering(8)
        self.item = Deferred(array("I", [0]))
        self.study = Deferred(array("I", [0]))


class Exposure(Mapping[str, int]):
    """How often each exposed item was exposed. Use `among` for many items: a lookup is a scan."""

    def __init__(self) -> None:
        self.items_listed = Numbering(32)
        self._times = Deferred(array("I", [0]))
        self._last_seq = Deferred(array("I", [0]))
        self._lookalikes = {column: Lookalikes() for column in LOOKALIKE_COLUMNS}

    def __getitem__(self, item: str) -> int:
        return self.among([item])[item]

    def __iter__(self) -> Iterator[str]:
        return (self.items_listed.key(n).hex() for n in compress(count(), self._times.get()))

    def __len__(self) -> int:
        return sum(map(bool, self._times.get()))

    def times(self, ids: Sequence[str]) -> list[int]:
        """How often each of these items has been exposed."""
        return list(map(self._times.get().__getitem__, self.items_listed.find(ids)))

    def among(self, ids: Sequence[str]) -> dict[str, int]:
        """Those of these items that are exposed, and how often."""
        times = self.times(ids)
        return dict(zip(compress(ids, times), filter(None, times), strict=True))

    def latest(self, ids: Sequence[str]) -> int:
        """The last event that exposed any of these items."""
        return max(map(self._last_seq.get().__getitem__, self.items_listed.find(ids)))

    def lookalikes(self, catalogue: Table) -> dict[str, list[int]]:
        """By column, for each item: the study that drew its value under an id that is not listed.

        Studies are numbered from 1, and 0 means none. Columns with no such item are left out.
        """
        found, numbers = {}, self.items_listed.find(catalogue["id"])
        for column, known in self._lookalikes.items():
            if column in catalogue:
                values, item = known.values.find(catalogue[column]), known.item.get()
                if unlisted := set(filter(None, map(item.__getitem__, values))).difference(numbers):
                    study = known.study.get()
                    found[column] = [study[v] if item[v] in unlisted else 0 for v in values]
        return found

    def add_catalogue(self, catalogue: Table) -> None:
        self._add(catalogue["id"])
        for column, known in self._lookalikes.items():
            if column in catalogue:
                known.values.add(catalogue[column])
                _grow(known.values.size, known.item, known.study)

    def expose(self, ids: Sequence[str], seq: int) -> None:
        self._expose(self._add(ids), seq)

    def draw(self, catalogue: Table, drawn: Container[str], seq: int, study: int) -> list[int]:
        """Exposes the drawn items of a study. Returns how often each had been exposed before."""
        taken = bytes(map(drawn.__contains__, catalogue["id"]))
        numbers = array("I", compress(self.items_listed.find(catalogue["id"]), taken))
        before = list(map(self._times.get().__getitem__, numbers))
        self._expose(numbers, seq)
        for column, known in self._lookalikes.items():
            if column in catalogue:
                values = compress(known.values.find(catalogue[column]), taken)
                items, studies = known.item.edit(), known.study.edit()
                for value, number in zip(values, numbers, strict=True):
                    items[value], studies[value] = number, study
        return before

    def _add(self, ids: Sequence[str]) -> Sequence[int]:
        numbers = self.items_listed.add(ids)
        _grow(self.items_listed.size, self._times, self._last_seq)
        return numbers

    def _expose(self, numbers: Sequence[int], seq: int) -> None:
        times, last_seq = self._times.edit(), self._last_seq.edit()
        for number in numbers:
            times[number] += 1
            last_seq[number] = seq


def column_digest(cells: Sequence[str]) -> str:
    digest = sha256()
    for part in _slices(cells):
        digest.update(orjson.dumps(part))
    return digest.hexdigest()


def _slices(cells: Sequence[str]) -> Iterator[Sequence[str]]:
    return (cells[at : at + BATCH_ROWS] for at in range(0, len(cells), BATCH_ROWS))


def _grow(size: int, *columns: Deferred[array[int]]) -> None:
    for column in columns:
        if more := size + 1 - len(column.get()):
            column.edit().extend(array("I", [0]) * more)
