"""Digests of each item's main cells, by which a later table's items are recognised.

They ignore respellings, and those of a long text ignore the labels and metadata beside it. Where
items have such a text, every stored digest covers it, so that none gives a label away.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from itertools import chain, combinations, islice, permutations
from operator import add, sub
from typing import Any

from ledger.format.evidence import Table
from ledger.outside.cells import content_text
from ledger.outside.respelling import holds_dates, plain
from ledger.studies.matching import (
    BOOKKEEPING,
    LABEL,
    NUMBER,
    TEMPLATE,
    TEXT,
    WORD,
    Columns,
    Fingerprints,
    most,
)

_LONG_CHARACTERS = 12
_MAIN_COLUMNS = 12
_USUAL_DIGESTS = 200_000
"""Over all rows. A larger table gets four for each row, as far as a catalogue can hold them."""
_DIGEST_BYTES = 20
_PRIME = 65_521
_MOST_FIELDS = 20
_MOST_RENAMINGS, _SAMPLE_ROWS = 120, 100
_BOOKKEEPING = re.compile(
    r"(.*[_ .-])?(id|idx|index|uid|uuid|row|version|system(.prompt|.message)?)"
)
_ANSWER = re.compile(
    r"(.*[_ .-])?(label|target|class|answer|y|gold|ideal|solution|explanation|rationale|assistant)"
    r"s?(\..*)?"
)
_QUESTION = re.compile(
    r"(.*[_ .-])?(q|question|query|prompt|instruction|hypothesis|word|aspect|entity|relation"
    r"|op|operator|operation|(target|tgt).lang(uage)?)"
)
_NUMERIC = re.compile(r"-?[0-9.]*")


class Content:
    """A table's content columns, each cell as a number that its respellings share."""

    def __init__(self, columns: Table, spare_bytes: int) -> None:
        self.rows = len(next(iter(columns.values())))
        self.roles: dict[str, str] = {}
        self._cells: dict[str, list[int]] = {}
        self._digests: dict[Columns, list[str]] = {}
        ranks = {}
        for name, written in sorted(_flattened(columns)):
            key, cells = sha256(name.encode()).hexdigest()[:8], plain(written)
            numbers = {cell: _number(cell.encode()) if cell else 0 for cell in set(cells)}
            self._cells[key] = list(map(numbers.__getitem__, cells))
            self.roles[key] = _role(name, cells, len(numbers), holds_dates(written))
            ranks[key] = (not _ANSWER.fullmatch(name), -sum(map(len, numbers)), key)
        self._by_length = sorted(ranks, key=lambda key: ranks[key][1:])
        self._labels_first = sorted(ranks, key=ranks.__getitem__)
        self._whole = frozenset(self.roles)
        room = spare_bytes // (_DIGEST_BYTES * self.rows)
        self._allowance = max(1, min(max(4, _USUAL_DIGESTS // self.rows), room))

    @cached_property
    def stored(self) -> Fingerprints:
        """Returns the fingerprints that are stored in the catalogue."""
        parts = self._identifying(self._with_text())
        if not parts:
            parts = self._identifying(self._less_one())
        elif len(set(self._digest(parts[0]))) < self.rows:
            # Some items share all of their texts, and only a short cell tells them apart.
            with_text = (each for each in self._less_one() if parts[0] < each)
            parts = self._identifying(chain(parts, with_text))
        return self._fingerprints([self._whole, *parts])

    def against(self, old: Fingerprints) -> Iterator[Fingerprints]:
        """Also returns those that match `old` if columns were dropped or renamed."""
        kept = [columns for columns in old.by_columns if columns <= self._whole]
        added = len(self._whole) == len(old.roles) + 1
        less = islice(self._less_one(), 4 * self._allowance if added else 0)
        sets = {*self.stored.by_columns, *kept, *less}
        # An index has no rows to try renamings on, and ignores names.
        if TEXT not in old.roles.values() and any(old.by_columns.values()):
            renamings = list(islice(self._renamings(old), _MOST_RENAMINGS + 1))
            if renamings:
                yield self._under_names_of(old, renamings)
            if 0 < len(renamings) <= _MOST_RENAMINGS and not self.stored.distinctive(self._whole):
                sets = {each for each in sets if len(each) != len(renamings[0]) or each in kept}
        yield self._fingerprints(sorted(sets, key=sorted))

    def _renamings(self, old: Fingerprints) -> Iterator[dict[str, str]]:
        """Each way to give our columns the names of `old`; first the one that keeps their order."""
        kept = {key: key for key in self.roles if key in old.roles}
        now = [key for key in self.roles if key not in kept]
        then = [key for key in old.roles if key not in kept]
        if size := min(len(now), len(then)):
            for ours in combinations(now, size):
                for theirs in permutations(then, size):
                    yield kept | dict(zip(ours, theirs, strict=True))

    def _under_names_of(self, old: Fingerprints, renamings: list[dict[str, str]]) -> Fingerprints:
        """With the renamed columns worked out, so that (3, 5) can be told from (5, 3)."""
        known = cache(lambda columns: set(old.by_columns.get(columns, ())))

        def agreeing(names: dict[str, str], step: int = 1) -> int:
            theirs = known(frozenset(names.values()))
            return len(theirs.intersection(self._renamed(names, step))) if theirs else 0

        names = max(renamings, key=lambda names: agreeing(names, -(-self.rows // _SAMPLE_ROWS)))
        rows = min(self.rows, len(known(frozenset(names.values()))))
        if not (self.stored.distinctive(frozenset(names)) or most(agreeing(names), rows)):
            # A renaming that keeps the order of the names, as a, b to x, y does, needs no proof.
            names = renamings[0]
        roles = {names.get(key, key): role for key, role in self.roles.items()}
        return Fingerprints(roles, {frozenset(names.values()): self._renamed(names)})

    def _renamed(self, names: dict[str, str], step: int = 1) -> list[str]:
        return list(map(_fingerprint, *self._sums(frozenset(names), names, step)))

    def _fingerprints(self, sets: Iterable[Columns]) -> Fingerprints:
        return Fingerprints(self.roles, {columns: self._digest(columns) for columns in sets})

    def _with_text(self) -> Iterator[Columns]:
        main = [key for key in self._by_length if self.roles[key] not in (LABEL, BOOKKEEPING)]
        main = main[:_MAIN_COLUMNS]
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
        self, columns: Columns, names: dict[str, str] | None = None, step: int = 1
    ) -> tuple[list[int], list[int]]:
        """Each row's sum, which ignores the columns' names and order, and one weighted by name."""
        free = named = [0] * self.rows
        for key in columns:
            cells, weight = self._cells[key][::step], int(names[key] if names else key, 16)
            free = list(map(add, free, cells))
            named = list(map(add, named, map(weight.__mul__, cells)))
        return free, named


def _flattened(columns: Table) -> Iterator[tuple[str, list[str]]]:
    """A column of JSON objects or of chat messages becomes one for each key or role."""
    for name, cells in columns.items():
        fields: Table = {}
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            if next(filter(None, cells), "").startswith(("{", "[{")):
                rows = [_fields(json.loads(cell or "{}")) for cell in cells]
                if len(keys := set().union(*rows)) <= _MOST_FIELDS:
                    fields = {f"{name}.{k}": [row.get(k, "") for row in rows] for k in keys}
        if fields and fields.keys().isdisjoint(columns):
            yield from fields.items()
        else:
            yield name, cells


def _fields(value: Any) -> dict[str, str]:
    if isinstance(value, dict):
        return {key: _text(inner) for key, inner in value.items()}
    turns: dict[str, list[Any]] = {}
    for message in value:
        said = message["content"] if len(message) == 2 else message
        turns.setdefault(str(message["role"]), []).append(said)
    return {role: _text(said if said[1:] else said[0]) for role, said in turns.items()}


def _text(value: Any) -> str:
    return (
        ""
        if value is None
        else content_text(value if isinstance(value, str) else json.dumps(value))
    )


def _number(data: bytes) -> int:
    return int.from_bytes(sha256(data).digest()[:16])


def _fingerprint(free: int, named: int) -> str:
    if not free:
        return ""
    # The digits that are not stored mask the weighted sum, from which a cell could be worked out.
    mixed = _number(free.to_bytes(20))
    return f"{mixed >> 80:012x}{(mixed + named) % _PRIME:04x}"


def _role(name: str, cells: list[str], distinct: int, dates: bool) -> str:
    filled = list(filter(None, cells))
    constant = distinct == 1 < len(cells)
    if not filled or _BOOKKEEPING.fullmatch(name):
        return BOOKKEEPING
    if dates:
        return LABEL
    numeric = all(map(_NUMERIC.fullmatch, filled))
    if not numeric and sum(map(len, filled)) >= _LONG_CHARACTERS * len(filled):
        varied = 10 * distinct > len(cells) and not constant
        return TEXT if varied and not _ANSWER.fullmatch(name) else TEMPLATE
    if 2 * distinct > len(cells) and not _ANSWER.fullmatch(name):
        return NUMBER if numeric else WORD
    if _QUESTION.fullmatch(name):
        return TEMPLATE
    return BOOKKEEPING if constant else LABEL
