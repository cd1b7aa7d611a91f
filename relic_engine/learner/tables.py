"""Training experience as bit columns, so that a condition is tested on all rows at once."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

from relic_engine.learner.state import Literal, State, Variable
from relic_engine.learner.text import Command, Event, Things


class Step(NamedTuple):
    command: Command
    events: list[Event] | None
    """None if the command was refused."""
    won: bool


class Episode(NamedTuple):
    game: int
    intro: str
    steps: list[Step]


class Timeline:
    """Enough of a history to evaluate every variable of the family, kept or not."""

    def __init__(self) -> None:
        self.order: dict[Things, dict[str, None]] = {}
        """The kinds of event that named a thing or pair, by their latest occurrence."""
        self.latest: dict[str, Things] = {}

    def apply(self, events: Iterable[Event]) -> None:
        for kind, things in events:
            order = self.order.setdefault(things, {})
            order.pop(kind, None)
            order[kind] = None
            self.latest[kind] = things

    def signature(self, things: Things) -> tuple[tuple[str, bool], ...]:
        return tuple([(kind, self.latest[kind] == things) for kind in self.order.get(things, ())])


class Columns:
    """Sets of row numbers, by key, which are read as the bits of an integer."""

    def __init__(self) -> None:
        self.rows: dict[Hashable, list[int]] = {}

    def add(self, key: Hashable, row: int) -> None:
        self.rows.setdefault(key, []).append(row)

    def mask(self, key: Hashable) -> int:
        return as_mask(self.rows.get(key, []))


def as_mask(rows: Sequence[int]) -> int:
    data = bytearray(max(rows, default=0) // 8 + 1)
    for row in rows:
        data[row >> 3] |= 1 << (row & 7)
    return int.from_bytes(data, "little")


def rows_of(mask: int) -> list[int]:
    return [row for row, bit in enumerate(reversed(f"{mask:b}")) if bit == "1"]


def quantified_literals(variables: Sequence[Variable], size: int) -> list[Literal]:
    single = [each for each in variables if each.arity == 1]
    literals = [Literal(each) for each in single]
    literals += [Literal(one, (), other) for one, other in combinations(single, 2) if one.exclusive]
    literals += [Literal(one, (), other) for other, one in combinations(single, 2) if one.exclusive]
    for pair in (each for each in variables if each.arity == 2):
        literals += [Literal(pair, (slot,), each) for slot in range(size) for each in single]
    # The exclusive variable restricts: it is true of one thing at most, so that is quickest.
    return [
        Literal(each.among, (), each.variable) if each.among and not each.slots else each
        for each in literals
    ]


def slot_groups(size: int) -> list[tuple[int, ...]]:
    return [*permutations(range(size), 1), *permutations(range(size), 2)]


class FactTable:
    """Rows of things at moments of training, with what was true of them then."""

    def __init__(self, size: int) -> None:
        self.size, self.length = size, 0
        self._groups = slot_groups(size)
        self._signatures: dict[tuple[tuple[int, ...], tuple[tuple[str, bool], ...]], list[int]] = {}
        self._basic: dict[tuple[tuple[int, ...], str, str | None], int] = {}
        self.kinds: dict[tuple[int, ...], Counter[str]] = {g: Counter() for g in self._groups}
        self._masks: dict[Literal, int] = {}
        self.track([])

    def track(self, variables: Sequence[Variable]) -> None:
        """Starts the quantified literals afresh. Every row must then be given to `add_state`."""
        self.quantified: dict[Literal, list[int]] = {
            each: [] for each in quantified_literals(variables, self.size)
        }
        self._stated = 0
        self._masks = {}

    def add_history(self, timeline: Timeline, things: Things) -> None:
        for group in self._groups:
            if signature := timeline.signature(tuple([things[slot] for slot in group])):
                self._signatures.setdefault((group, signature), []).append(self.length)
        self.length += 1

    def add_state(self, state: State, things: Things) -> None:
        for literal, rows in self.quantified.items():
            if state.holds(literal, things):
                rows.append(self._stated)
        self._stated += 1

    def refresh(self) -> None:
        """Folds the rows that were added into the columns."""
        fresh: dict[tuple[tuple[int, ...], str, str | None], list[int]] = {}
        for (group, signature), rows in self._signatures.items():
            for position, (kind, is_latest) in enumerate(signature):
                self.kinds[group][kind] += len(rows)
                followers = [later for later, _ in signature[position:]]
                for later in [*followers, None] if is_latest else followers:
                    fresh.setdefault((group, kind, later), []).extend(rows)
        for key, rows in fresh.items():
            self._basic[key] = self._basic.get(key, 0) | as_mask(rows)
        self._signatures, self._masks = {}, {}

    @property
    def everything(self) -> int:
        return (1 << self.length) - 1

    def knows(self, literal: Literal) -> bool:
        return not literal.quantified or positive(literal) in self.quantified

    def mask(self, literal: Literal) -> int:
        """The rows in which the literal holds."""
        mask = self._masks.get(literal)
        if mask is None:
            if literal.negated:
                mask = self.everything ^ self.mask(positive(literal))
            elif literal.quantified:
                mask = as_mask(self.quantified[literal])
            else:
                mask = self._evaluate(literal.variable, literal.slots)
            self._masks[literal] = mask
        return mask

    def _evaluate(self, variable: Variable, slots: tuple[int, ...]) -> int:
        mask = 0
        for on in variable.on:
            rows = self._basic.get((slots, on, None if variable.exclusive else on), 0)
            for off in variable.off:
                rows &= ~self._basic.get((slots, on, off), 0)
            mask |= rows
        return mask

    def covered(self, clauses: Iterable[Iterable[Literal]]) -> int:
        total = 0
        for clause in clauses:
            mask = self.everything
            for literal in clause:
                mask &= self.mask(literal)
            total |= mask
        return total

    def literals(self, variables: Iterable[Variable]) -> Iterator[Literal]:
        """Every positive literal over the variables that this table can evaluate."""
        for variable in variables:
            yield from (Literal(variable, g) for g in self._groups if len(g) == variable.arity)
        yield from self.quantified


def positive(literal: Literal) -> Literal:
    return Literal(literal.variable, literal.slots, literal.among)
