"""Finds the same items in two catalogues whose tables differ in columns or spelling.

An outside catalogue has fingerprint columns. Each holds a digest of some of an item's cells, and is
named `#` and then a token for each of those cells' columns: its role, and a digest of its name.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ledger.format.evidence import FINGERPRINT_PREFIX as PREFIX
from ledger.format.evidence import Table

NAME_FREE_DIGITS = 12
"""The first digits of a fingerprint, which do not depend on which column holds which cell."""

TEXT, WORD, NUMBER, TEMPLATE, LABEL = "twnsl"
"""Roles: a long text, a short one or a number that differs between most rows; a long text that many
rows share, such as a system prompt; and anything else."""
VARIED = (TEXT, WORD, NUMBER)

Columns = frozenset[str]


@dataclass(frozen=True)
class Fingerprints:
    roles: Mapping[str, str]
    """Of each content column, by the digest of its name."""
    by_columns: Mapping[Columns, list[str]]

    @classmethod
    def of(cls, catalogue: Table) -> "Fingerprints":
        roles, by_columns = {}, {}
        for name in sorted(name for name in catalogue if name.startswith(PREFIX)):
            named = {token[1:]: token[0] for token in name.removeprefix(PREFIX).split()}
            roles.update(named)
            by_columns[frozenset(named)] = catalogue[name]
        return cls(roles, by_columns)

    def as_columns(self) -> Table:
        return {
            PREFIX + " ".join(self.roles[name] + name for name in sorted(columns)): digests
            for columns, digests in self.by_columns.items()
        }

    def has(self, columns: Columns, *roles: str) -> bool:
        return any(self.roles[name] in roles for name in columns)


def matching_rows(new: Fingerprints, old: Fingerprints) -> dict[int, int]:
    """For each row of `new` that is an item of `old`, its row there."""
    found: dict[int, int] = {}
    for ours, theirs in _comparable(new, old):
        digits = None if ours == theirs else NAME_FREE_DIGITS
        own, other = _rows(new.by_columns[ours], digits), _rows(old.by_columns[theirs], digits)
        shared = own.keys() & other.keys()
        # Under other names, rows of small numbers also agree by chance, but not most of them.
        if (
            digits is None
            or new.has(ours, TEXT, WORD)
            or 2 * len(shared) > min(len(own), len(other))
        ):
            found = {own[digest]: other[digest] for digest in shared} | found
    return found


def _comparable(new: Fingerprints, old: Fingerprints) -> Iterator[tuple[Columns, Columns]]:
    """The pairs of column sets on which agreement makes two rows one item, widest first."""
    for ours in sorted(new.by_columns, key=len, reverse=True):
        for theirs in old.by_columns:
            own_rest, other_rest = frozenset(new.roles) - ours, frozenset(old.roles) - theirs
            if len(ours) != len(theirs) or not (
                new.has(ours, TEXT) or (own_rest.isdisjoint(theirs) and other_rest.isdisjoint(ours))
            ):
                continue
            both = own_rest & other_rest
            # One passage with two questions is two items, and one question with two labels is one.
            differing = (
                not new.has(ours, TEXT)
                or (new.has(own_rest, *VARIED) and old.has(other_rest, *VARIED))
                or new.has(both, *VARIED, TEMPLATE)
                or old.has(both, *VARIED, TEMPLATE)
            )
            if not (own_rest and other_rest and differing):
                yield ours, theirs


def _rows(digests: list[str], digits: int | None) -> dict[str, int]:
    """The row of each digest that only one row has."""
    keys = [digest[:digits] for digest in digests] if digits else digests
    rows = dict(zip(keys, range(len(keys)), strict=True))
    if len(rows) < len(keys):
        rows = {key: rows[key] for key, count in Counter(keys).items() if count == 1}
    rows.pop("", None)
    return rows
