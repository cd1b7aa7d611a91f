"""Digests of each item's main cells, by which a later table's items are recognised.

They ignore respellings, and those of a long text ignore the labels and metadata beside it. Where
items have such a text, every stored digest covers it, so that none gives a label away.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from itertools import combinations, islice
from operator import add, sub

from ledger.format.evidence import Table
from ledger.outside.respelling import holds_dates, plain
from ledger.studies.matching import LABEL, NUMBER, TEMPLATE, TEXT, WORD, Columns, Fingerprints

_LONG_CHARACTERS = 12
_MAIN_COLUMNS = 12
_USUAL_DIGESTS = 200_000
"""Over all rows. A larger table gets four for each row, as far as a catalogue can hold them."""
_DIGEST_BYTES = 20
_PRIME = 65_521
_BOOKKEEPING = re.compile(r"(.*[_ -])?(id|idx|index|uid|uuid|row)")
_LABEL_NAME = re.compile(r"label|target|class|answer|^y$")
_NUMERIC = re.compile(r"-?[0-9.]*")


class Content:
    """A table's content columns, each cell as a number that its respellings share."""

    def __init__(self, columns: Table, spare_bytes: int) -> None:
        self.rows = len(next(iter(columns.values())))
        self.roles: dict[str, str] = {}
        self._cells: dict[str, list[int]] = {}
        self._digests: dict[Columns, list[str]] = {}
        ranks = {}
        for name, written in columns.items():
            key, cells = sha256(name.encode()).hexdigest()[:8], plain(written)
            numbers = {cell: _number(cell.encode()) if cell else 0 for cell in set(cells)}
            self._cells[key] = list(map(numbers.__getitem__, cells))
            self.roles[key] = _role(name, cells, len(numbers))
            ranks[key] = (not _LABEL_NAME.search(name), -sum(map(len, numbers)), key)
        self._by_length = sorted(ranks, key=lambda key: ranks[key][1:])
        self._labels_first = sorted(ranks, key=ranks.__getitem__)
        self._whole = frozenset(self.roles)
        room = spare_bytes // (_DIGEST_BYTES * self.rows)
        self._allowance = max(1, min(max(4, _USUAL_DIGESTS // self.rows), room))

    @cached_property
    def stored(self) -> Fingerprints:
        """Those that go in the catalogue."""
        parts = self._identifying(self._with_text()) or self._identifying(self._less_one())
        return self._fingerprints([self._whole, *parts])

    def against(self, old: Fingerprints) -> Fingerprints:
        """Also those that would show `old` to be this table, less some columns."""
        now, then = self._whole.difference(old.roles), old.roles.keys() - self._whole
        if len(now) == len(then) == 1 and TEXT not in self.roles.values():
            # With the one renamed column known, (3, 5) can be told from (5, 3).
            names = {key: min(then) if key in now else key for key in self._whole}
            named = self._sums(self._whole, names)
            roles = {names[key]: role for key, role in self.roles.items()}
            return Fingerprints(roles, {frozenset(roles): list(map(_fingerprint, *named))})
        kept = [columns for columns in old.by_columns if columns <= self._whole]
        added = len(self._whole) == len(old.roles) + 1
        less = islice(self._less_one(), 4 * self._allowance if added else 0)
        return self._fingerprints([*self.stored.by_columns, *kept, *less])

    def _fingerprints(self, sets: Iterable[Columns]) -> Fingerprints:
        return Fingerprints(self.roles, {columns: self._digest(columns) for columns in sets})

    def _with_text(self) -> Iterator[Columns]:
        main = [key for key in self._by_length if self.roles[key] != LABEL][:_MAIN_COLUMNS]
        every = range(len(main), 0, -1)
        for size in dict.fromkeys([len(main), 1, *(every if len(main) <= 4 else every[:2])]):
            for keys in combinations(main, size):
                if any(self.roles[key] == TEXT for key in keys):
                    yield frozenset(keys)

    def _less_one(self) -> Iterator[Columns]:
        return filter(None, (self._whole - {key} for key in self._labels_first))

    def _identifying(self, sets: Iterable[Columns]) -> list[Columns]:
        tried = islice((each for each in sets if each != self._whole), self._allowance - 1)
        return [each for each in tried if 2 * len(set(self._digest(each))) > self.rows]

    def _digest(self, columns: Columns) -> list[str]:
        if columns not in self._digests:
            if 2 * len(columns) > len(self._whole) + 2:
                sums = self._sums(self._whole - columns)
                free, named = (
                    list(map(sub, *pair)) for pair in zip(self._totals, sums, strict=True)
                )
            else:
                free, named = self._sums(columns)
            self._digests[columns] = list(map(_fingerprint, free, named))
        return self._digests[columns]

    @cached_property
    def _totals(self) -> tuple[list[int], list[int]]:
        return self._sums(self._whole)

    def _sums(
        self, columns: Columns, names: dict[str, str] | None = None
    ) -> tuple[list[int], list[int]]:
        """Each row's sum, which ignores the columns' names and order, and one weighted by name."""
        free = named = [0] * self.rows
        for key in columns:
            free = list(map(add, free, self._cells[key]))
            weight = int(names[key] if names else key, 16)
            named = list(map(add, named, map(weight.__mul__, self._cells[key])))
        return free, named


def _number(data: bytes) -> int:
    return int.from_bytes(sha256(data).digest()[:16])


def _fingerprint(free: int, named: int) -> str:
    if not free:
        return ""
    # The digits that are not stored mask the weighted sum, from which a cell could be worked out.
    mixed = _number(free.to_bytes(20))
    return f"{mixed >> 80:012x}{(mixed + named) % _PRIME:04x}"


def _role(name: str, cells: list[str], distinct: int) -> str:
    filled = list(filter(None, cells))
    if not filled or _BOOKKEEPING.fullmatch(name) or holds_dates(filled):
        return LABEL
    numeric = all(map(_NUMERIC.fullmatch, filled))
    if not numeric and sum(map(len, filled)) >= _LONG_CHARACTERS * len(filled):
        return TEXT if 10 * distinct > len(cells) and distinct > (len(cells) > 1) else TEMPLATE
    if 2 * distinct > len(cells):
        return NUMBER if numeric else WORD
    return LABEL
