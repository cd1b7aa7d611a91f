"""Finds the same items in two catalogues whose tables differ in columns or spelling.

An outside catalogue has fingerprint columns. Each holds a digest of some of an item's cells, and is
named `#` and then a token for each of those cells' columns: its role, and a digest of its name.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

import msgspec

from ledger.format.evidence import FINGERPRINT_PREFIX as PREFIX
from ledger.format.evidence import Table

NAME_FREE_DIGITS = 12
"""The first digits of a fingerprint, which do not depend on which column holds which cell."""

TEXT, WORD, NUMBER, TEMPLATE, LABEL, BOOKKEEPING = "twnslb"
"""Roles: a long text, a short one or a number that differs between most rows; a cell that tells two
items apart but identifies none, such as a question asked of every passage; a cell that tells
nothing apart beside a long text; and one such as a row number or a version."""
VARIED = (TEXT, WORD, NUMBER)
_CONTENT = (*VARIED, TEMPLATE, LABEL)
_MANY_COLUMNS = 4
"""Rows that agree on this many columns are taken to have the same input."""

Columns = frozenset[str]


class Fingerprints(msgspec.Struct, frozen=True):
    roles: Mapping[str, str]
    """Of each content column, by the digest of its name, in the order of the names."""
    by_columns: Mapping[Columns, list[str]]

    @classmethod
    def of(cls, catalogue: Table) -> Fingerprints:
        roles, by_columns = {}, {}
        names = (name for name in catalogue if name.startswith(PREFIX))
        for name in sorted(names, key=lambda name: (-len(name), name)):
            named = {token[1:]: token[0] for token in name.removeprefix(PREFIX).split()}
            roles.update(named)
            by_columns[frozenset(named)] = catalogue[name]
        return cls(roles, by_columns)

    def as_columns(self) -> Table:
        return {
            PREFIX
            + " ".join(r + name for name, r in self.roles.items() if name in columns): digests
            for columns, digests in self.by_columns.items()
        }

    def has(self, columns: Columns, *roles: str) -> bool:
        return any(self.roles[name] in roles for name in columns)

    def distinctive(self, columns: Columns) -> bool:
        """Whether two items are unlikely to hold the same cells here in another order."""
        many = len(columns) >= _MANY_COLUMNS
        return self.has(columns, TEXT, WORD) or (many and self.has(columns, NUMBER))


def most(agreeing: int, rows: int) -> bool:
    """Under other names, some rows of small numbers agree by chance, but not this many."""
    return 3 * agreeing > 2 * rows


def matching_rows(new: Fingerprints, old: Fingerprints) -> dict[int, int]:
    """For each row of `new` that is an item of `old`, its row there."""
    found: dict[int, int] = {}
    for ours, theirs in _comparable(new, old):
        digits = None if ours == theirs else NAME_FREE_DIGITS
        own, other = _rows(new.by_columns[ours], digits), _rows(old.by_columns[theirs], digits)
        shared = own.keys() & other.keys()
        rows = min(len(new.by_columns[ours]), len(old.by_columns[theirs]))
        if digits is None or new.distinctive(ours) or most(len(shared), rows):
            found = {own[digest]: other[digest] for digest in shared} | found
    return found


def _comparable(new: Fingerprints, old: Fingerprints) -> Iterator[tuple[Columns, Columns]]:
    """The pairs of column sets on which agreement makes two rows one item, widest first."""
    for ours in sorted(new.by_columns, key=len, reverse=True):
        for theirs in old.by_columns:
            own_rest, other_rest = frozenset(new.roles) - ours, frozenset(old.roles) - theirs
            if len(ours) != len(theirs):
                continue
            both = own_rest & other_rest
            if new.has(ours, TEXT):
                # A passage with two questions is two items, and a question with two labels is one.
                differing = (
                    (new.has(own_rest, *VARIED) and old.has(other_rest, *VARIED))
                    or new.has(both, *VARIED, TEMPLATE)
                    or old.has(both, *VARIED, TEMPLATE)
                )
            else:
                # (a, b, sum) and (a, b, product) are two items, and (a, b, row) may be either.
                replaced = new.has(own_rest, *_CONTENT) and old.has(other_rest, *_CONTENT)
                differing = bool(both or own_rest & theirs or other_rest & ours) or (
                    replaced and (ours != theirs or len(ours) < _MANY_COLUMNS)
                )
            if not differing:
                yield ours, theirs


def _rows(digests: list[str], digits: int | None) -> dict[str, int]:
    """The row of each digest that only one row has."""
    keys = [digest[:digits] for digest in digests] if digits else digests
    rows = dict(zip(keys, range(len(keys)), strict=True))
    if len(rows) < len(keys):
        rows = {key: rows[key] for key, count in Counter(keys).items() if count == 1}
    rows.pop("", None)
    return rows
