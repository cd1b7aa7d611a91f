"""How facts are stored: immutable indexes, so that a copy of a game shares them all."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum, auto
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.domain import Domain
from relic_engine.games.fast.problem import Problem, Row

Buckets = dict[object, tuple[Any, ...]]


class Version(IntEnum):
    """TextWorld keeps its own facts for the text, and they can differ from the planner's."""

    TRUE = auto()
    TOLD = auto()
    """What the text believes: it takes in conditional effects whether they fire or not."""
    DENIED = auto()
    """The `not_p` facts, which exist only once an effect has deleted `p`."""


class Relation(NamedTuple):
    predicate: str
    arity: int
    version: Version = Version.TRUE


class Index(NamedTuple):
    """A set of a relation's rows, or a map from its key columns to tuples of the other columns.

    A single column is stored bare, not as a tuple.
    """

    relation: Relation
    key: tuple[int, ...] = ()
    listed_as: tuple[str, ...] | None = None
    """The types of a grammar's placeholders. Entries then lead with a rank, and are in order."""

    @property
    def is_set(self) -> bool:
        return not self.key and self.listed_as is None

    @property
    def rest(self) -> tuple[int, ...]:
        return tuple(column for column in range(self.relation.arity) if column not in self.key)


@lru_cache(maxsize=256)
def ranks(domain: Domain, types: tuple[str, ...]) -> Mapping[tuple[str, ...], list[int]]:
    """Where TextWorld lists the facts of each signature: breadth first through the subtypes.

    It does not mark the first level as visited, so in a deep hierarchy some come twice.
    """

    def narrowed(signature: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for column, kind in enumerate(signature):
            for subtype in domain.subtypes[kind]:
                yield (*signature[:column], subtype, *signature[column + 1 :])

    order = [types, *narrowed(types)]
    visited = set()
    positions = defaultdict(list)
    for rank, signature in enumerate(order):
        limits.enforce(len(order), limits.SIGNATURES, "combinations of subtypes in a condition")
        positions[signature].append(rank)
        for narrower in narrowed(signature) if rank else ():
            if narrower not in visited:
                visited.add(narrower)
                order.append(narrower)
    return dict(positions)


def picker(columns: tuple[int, ...]) -> Callable[[Row], Any]:
    return itemgetter(*columns) if columns else lambda _: ()


def build(index: Index, domain: Domain, problem: Problem) -> frozenset[object] | Buckets:
    """The index at the start of a game."""
    predicate, arity, version = index.relation
    rows = () if version is Version.DENIED else problem.rows(predicate, arity)
    key, rest = picker(index.key), picker(index.rest)
    if index.is_set:
        return frozenset(map(rest, rows) if arity == 1 else rows)
    buckets = defaultdict(list)
    if index.listed_as is None:
        for row in rows:
            buckets[key(row)].append(rest(row))
    else:
        positions, type_of = ranks(domain, index.listed_as), problem.types.__getitem__
        for row in rows:
            for rank in positions.get(tuple(map(type_of, row)), ()):
                buckets[key(row)].append((rank, rest(row)))
    return dict(zip(buckets, map(tuple, map(sorted, buckets.values())), strict=True))


def with_entry(buckets: Buckets, key: object, entry: object) -> Buckets:
    entries = buckets.get(key, ())
    if entry in entries:
        return buckets
    buckets = buckets.copy()
    buckets[key] = tuple(sorted((*entries, entry))) if entries else (entry,)
    return buckets


def without_entry(buckets: Buckets, key: object, entry: object) -> Buckets:
    entries = buckets.get(key, ())
    if entry not in entries:
        return buckets
    buckets = buckets.copy()
    if len(entries) == 1:
        del buckets[key]
    else:
        position = entries.index(entry)
        buckets[key] = entries[:position] + entries[position + 1 :]
    return buckets
