"""How facts are stored: immutable indexes, so that a copy of a game shares them all."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from enum import IntEnum, auto
from functools import lru_cache
from itertools import product
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

from relic_engine.games.fast import limits
from relic_engine.games.fast.domain import Domain
from relic_engine.games.fast.problem import Problem, Row

Buckets = dict[object, tuple[Any, ...]]
Built = frozenset[object] | Buckets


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


def _picker(columns: tuple[int, ...]) -> Callable[[Row], Any]:
    return itemgetter(*columns) if columns else itemgetter(slice(0))


class Layout:
    """The indexes of one set of compiled rules, by position, since hashing an `Index` is slow."""

    def __init__(
        self,
        domain: Domain,
        fixed: Collection[Index],
        changing: Collection[Index],
        nests: Collection[tuple[Index, ...]],
    ) -> None:
        position = {index: n for n, index in enumerate(dict.fromkeys((*fixed, *changing)))}
        self._builders = [_builder(index, domain) for index in position]
        self.fixed = [position[index] for index in fixed]
        self.changing = [position[index] for index in changing]
        self._nests = [[position[index] for index in nest] for nest in nests]
        # An effect adds one row, so a changing index is given room to grow.
        self._growth = {position[each]: 2 * (each in changing) for nest in nests for each in nest}

    def build(self, problem: Problem) -> list[Built]:
        return [build(problem) for build in self._builders]

    def bindings(self, built: list[Built]) -> int:
        """An estimate, from above, of the variable bindings that one step tries."""
        widths = {}
        for position, growth in self._growth.items():
            rows = built[position]
            widest = (
                len(rows)
                if isinstance(rows, frozenset)
                else max(map(len, rows.values()), default=0)
            )
            widths[position] = widest + growth
        return sum([prod(map(widths.__getitem__, nest)) for nest in self._nests])


def _builder(index: Index, domain: Domain) -> Callable[[Problem], Built]:
    """A function that builds this index at the start of a game."""
    predicate, arity, version = index.relation
    key, rest = _picker(index.key), _picker(index.rest)

    def rows(problem: Problem) -> Iterable[Row]:
        return () if version is Version.DENIED else problem.rows(predicate, arity)

    def as_set(problem: Problem) -> Built:
        return frozenset(map(rest, rows(problem)) if arity == 1 else rows(problem))

    def as_buckets(problem: Problem) -> Built:
        found = list(rows(problem))
        return _buckets(list(map(key, found)), list(map(rest, found)))

    def as_ranked_buckets(problem: Problem) -> Built:
        found = list(rows(problem))
        type_of = problem.types.__getitem__
        kinds = [set(map(type_of, column)) for column in zip(*found, strict=True)]
        if all(len(each) == 1 for each in kinds):  # One signature, as nearly always in ALFWorld.
            ranked = positions.get(tuple(map(min, kinds)), [])
            keys = list(map(key, found)) * len(ranked)
            return _buckets(keys, list(product(ranked, map(rest, found))))
        keys, entries = [], []
        for row in found:
            for rank in positions.get(tuple(map(type_of, row)), ()):
                keys.append(key(row))
                entries.append((rank, rest(row)))
        return _buckets(keys, entries)

    if index.listed_as is None:
        return as_set if index.is_set else as_buckets
    positions: Mapping[Any, list[int]] = ranks(domain, index.listed_as)
    return as_ranked_buckets


def _buckets(keys: list[object], entries: list[Any]) -> Buckets:
    """The entries of each key, sorted."""
    buckets: Buckets = dict(zip(keys, zip(entries), strict=True))
    if len(buckets) == len(keys):
        return buckets
    lists = defaultdict(list)
    for key, entry in zip(keys, entries, strict=True):
        lists[key].append(entry)
    return dict(zip(lists, map(tuple, map(sorted, lists.values())), strict=True))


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
