"""The power of an outside study: its admission gates, on simulated or resampled results."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import compress
from math import comb, sqrt
from random import Random
from typing import Any, Protocol

import msgspec
from msgspec import structs

from ledger.errors import BadInput
from ledger.format.declaration import ADMISSION, BoundGate, Declaration, Gate
from ledger.rules.gates import Columns, Rule, Scores, failed_gates, rule_of
from ledger.rules.gates.scores import Number, Resampler
from ledger.views.breakdown import Estimate, percent, wilson
from ledger.wording import counted

WANTED_POWER = 0.8
DRAWS, MAX_DRAWS = 1000, 100_000
MAX_ITEMS_TRIED = 25_600

_LEAST_DRAWS = 40
_NOTABLE_GAIN = 0.05
_RESULTS_FOR_A_SIZE = 1_000_000
"""Larger sizes get fewer draws, so that each takes about a second."""
_DECISIVE = 3**2 * WANTED_POWER * (1 - WANTED_POWER)
"""Three standard deviations of one draw, squared."""


class Size(msgspec.Struct, frozen=True):
    items: int
    admitted: Estimate
    failing: dict[str, float]
    """The share of draws in which each gate failed, most often first."""


class Power(msgspec.Struct, frozen=True):
    name: str
    items: int
    """In the admission partition, as declared."""
    admitted: Estimate
    no_edge: Estimate | None
    """The chance of admission if the arms are equal; None if a pilot cannot tell."""
    items_for_power: int | None
    """The least of the sizes tried that is admitted 80% of the time."""
    sizes: list[Size]
    sentences: list[str]

    @property
    def studies(self) -> list[Power]:
        """This result as a list, to match a rehearsal on games, which can cover several."""
        return [self]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)


class Model(Protocol):
    words: str

    def draw(self, size: int, chance: Random) -> Scores: ...

    def without_edge(self) -> Model | None: ...


def power(
    model: Model,
    declaration: Declaration,
    size: int,
    draws: int | None,
    progress: Callable[[int, int], None],
) -> Power:
    """Gates on facts are taken to pass. The draws are seeded, so the answer is repeatable."""
    if draws is not None:
        check_draws(draws)
    rules = [rule for rule in map(rule_of, declaration.gates_of(ADMISSION)) if rule.arms]

    def tried(model: Model, items: int, rules: list[Rule[Any]] = rules) -> Size:
        gates = [rule.scaled(Fraction(items, size)) for rule in rules]
        affordable = min(DRAWS, max(_LEAST_DRAWS, _RESULTS_FOR_A_SIZE // items))
        count = (draws or affordable) if items == size else min(draws or DRAWS, affordable)
        chance, admitted, failures = Random(items), 0, Counter[str]()
        if items < size and (refused := _refused(gates, model.draw(items, Random(0)))):
            return Size(items, wilson(0, count), dict.fromkeys(refused, 1.0))
        for done in range(1, count + 1):
            failed = failed_gates(gates, model.draw(items, chance))
            admitted += not failed
            failures.update(failed)
            progress(done, count)
            # Of another size, the search asks only which side of the wanted power it lies on.
            decided = (admitted - WANTED_POWER * done) ** 2 > _DECISIVE * done
            if decided and items != size and done >= _LEAST_DRAWS:
                break
        failing = {name: times / done for name, times in failures.most_common()}
        return Size(items, wilson(admitted / done, done), failing)

    sizes = _search(lambda items: tried(model, items), size)
    declared = next(each for each in sizes if each.items == size)
    enough = next((each for each in sizes if each.admitted.mean >= WANTED_POWER), None)
    no_edge = tried(equal, size).admitted if (equal := model.without_edge()) else None
    sentences = [
        f"With {counted(size, 'admission item')}, {declaration.name} is admitted in"
        f" {declared.admitted.words(True)} of draws: that is its power.",
        model.words,
        f"A candidate with no edge is admitted in {no_edge.words(True)}."
        if no_edge
        else "No gate compares two arms, so the pilot cannot show a candidate with no edge.",
        f"About {enough.items:,} items give 80% power."
        if enough
        else f"No size up to {sizes[-1].items:,} items gives 80% power.",
    ]
    if declared.failing:
        shares = (f"{name} ({percent(share)})" for name, share in declared.failing.items())
        sentences.append(f"Gates that fail: {', '.join(shares)}.")
    bolder = [rule_of(_approximate(rule.gate)) for rule in rules]
    if declared.admitted.mean < WANTED_POWER and model.draw(size, Random(0)).groups:
        other = tried(model, size, bolder).admitted
        if other.mean > declared.admitted.mean + _NOTABLE_GAIN:
            sentences.append(
                f"With approximate = true the power is {other.words(True)}. That assumes that no"
                " rare group fails as a whole, and the verdict would say so."
            )
    needed = enough.items if enough else None
    return Power(declaration.name, size, declared.admitted, no_edge, needed, sizes, sentences)


def _approximate(gate: Gate) -> Gate:
    return structs.replace(gate, approximate=True) if isinstance(gate, BoundGate) else gate


def _refused(gates: list[Gate], drawn: Scores) -> list[str]:
    """The gates for which registration would find these items too few."""
    refused = []
    for gate in gates:
        try:
            rule_of(gate).check_design(drawn, Fraction(1))
        except BadInput:
            refused.append(gate.name)
    return refused


def _search(tried: Callable[[int], Size], size: int) -> list[Size]:
    """Doubles or halves until 80% power is bracketed, and then narrows that to about 5%."""
    found: dict[int, Size] = {}

    def enough(items: int) -> bool:
        found[items] = found.get(items) or tried(items)
        return found[items].admitted.mean >= WANTED_POWER

    low = high = size
    while low > 1 and enough(low):
        low, high = low // 2, low
    while not enough(high) and 2 * high <= MAX_ITEMS_TRIED:
        low, high = high, 2 * high
    while enough(high) and high - low > max(1, low // 20):
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return [found[items] for items in sorted(found)]


def _contest(declaration: Declaration) -> tuple[str, ...]:
    """The candidate and its rival in the first gate that has two arms, or else the candidate."""
    arms = [rule_of(gate).arms for gate in declaration.gates_of(ADMISSION)]
    return max(arms, key=len) or declaration.partitions[ADMISSION].arms[:1]


@dataclass
class Assumed:
    """Truth values with given accuracies. `items` lends its groups and columns to each draw.

    An item has a difficulty. A result follows it with some chance, and is otherwise independent,
    which correlates arms and repeats. Within a group, some items copy the results of the first.
    """

    items: Scores
    accuracy: float
    difference: float
    correlation: float | None
    group_correlation: float

    def __post_init__(self) -> None:
        declaration = self.items.declaration
        self._candidate = _contest(declaration)[0]
        low, high = sorted((self.accuracy, round(self.accuracy + self.difference, 12)))
        if not 0 <= low <= high <= 1:
            raise BadInput(
                "The accuracy, and the accuracy plus the difference, must lie between 0 and 1:"
                " write 0.7 for 70%, and 0.05 for five points."
            )
        for gate in declaration.gates_of(ADMISSION):
            for name, what in rule_of(gate).names():
                terms = [name] if what == "metric" else declaration.utilities[name]
                kinds = {declaration.metrics[term.removeprefix("-")] for term in terms}
                if kinds != {"truth"} or getattr(gate, "label", None):
                    raise BadInput(
                        f"An accuracy is not enough to simulate the gate {gate.name!r}. Rehearse"
                        " with a pilot's results instead."
                    )
        most = sqrt(low * (1 - high) / (high * (1 - low))) if low < high else 1
        if self.correlation is None:
            self.correlation = min(0.5, int(most * 100) / 100)
        if not (0 <= self.correlation <= most and 0 <= self.group_correlation <= 1):
            raise BadInput(
                f"With these accuracies the arms' correlation lies between 0 and {most:.3g}, and"
                " that within groups between 0 and 1."
            )
        self._follows = sqrt(self.correlation / most) if most else 0
        # The start of each band of difficulty, and its width. Of equal starts the last stands.
        self._difficulties = {0: low, low: high - low, high: 1 - high}
        self._resampler = Resampler(self.items)
        self.words = (
            f"Assumed: {self._candidate} is right on {100 * (self.accuracy + self.difference):g}%"
            f" of items and any other arm on {100 * self.accuracy:g}%, and two results on one item"
            f" correlate by {self.correlation:g}."
        ) + (
            f" Items come in groups like yours, correlated by {self.group_correlation:g}."
            if self.items.groups
            else " Items are independent."
        )

    def without_edge(self) -> Assumed:
        return replace(self, difference=0)

    def draw(self, size: int, chance: Random) -> Scores:
        declaration = self.items.declaration
        drawn = (
            self._resampler.draw(size, chance) if self.items.columns else Scores(declaration, size)
        )
        counts, left = {}, size
        for start, width in self._difficulties.items():
            counts[start] = _flips(chance, width / (1 - start) if width else 0, left).count(1)
            left -= counts[start]
        if drawn.columns:
            rows = sorted(range(size), key=array("I", chance.randbytes(4 * size)).__getitem__)
            shared: dict[object, int] = {}
            copying = _flips(chance, sqrt(self.group_correlation), size)
            for at, group in compress(enumerate(drawn.groups or ()), copying):
                rows[at] = shared.setdefault(group, rows[at])
        arms = {}
        for arm in declaration.partitions[ADMISSION].arms:
            accuracy = round(self.accuracy + self.difference * (arm == self._candidate), 12)
            repeats = declaration.arms[arm].repeats
            values: list[Number] = []
            for difficulty, count in counts.items():
                right = self._follows * (difficulty < accuracy) + (1 - self._follows) * accuracy
                values += (
                    chance.choices(*_means(repeats, right), k=count)
                    if repeats > 1
                    else _flips(chance, right, count)
                )
            values = list(map(values.__getitem__, rows)) if drawn.columns else values
            arms[arm] = Columns(dict.fromkeys(declaration.metrics, values))
        return replace(drawn, arms=arms)


def _flips(chance: Random, right: float, count: int) -> bytes:
    """Ones with this probability, else zeros. A random byte settles all but one in 256 of them."""
    whole, part = divmod(256 * right, 1)
    table = (b"\1" * int(whole) + b"?").ljust(256, b"\0")[:256]
    first, *rest = chance.randbytes(count).translate(table).split(b"?")
    return first + b"".join(bytes([chance.random() < part]) + each for each in rest)


@cache
def _means(repeats: int, right: float) -> tuple[Sequence[Number], list[float]]:
    """Returns each possible mean of this many repeats, and its probability."""
    counts = range(repeats + 1)
    chances = [comb(repeats, n) * right**n * (1 - right) ** (repeats - n) for n in counts]
    return [Fraction(n, repeats) for n in counts], chances


class Pilot:
    """Resamples a pilot's units."""

    def __init__(self, scores: Scores) -> None:
        self._scores, self.draw = scores, Resampler(scores).draw
        units = counted(scores.units, "group" if scores.groups else "item")
        self.words = (
            f"The draws resample a pilot of {units}. They take its difference as the true one,"
            " so the power is no surer than the pilot is."
        )

    def without_edge(self) -> Pilot | None:
        """Each unit twice: as it was, and with the two arms swapped."""
        scores, declaration = self._scores, self._scores.declaration
        if len(contest := _contest(declaration)) < 2:
            return None
        rival = dict(zip(contest, reversed(contest), strict=True))
        arms = {}
        for arm, own in scores.arms.items():
            other = scores.arms[rival.get(arm, arm)]
            arms[arm] = Columns(
                {m: [*own.values(m), *other.values(m)] for m in declaration.metrics}
            )
        columns = {name: [*cells, *cells] for name, cells in scores.columns.items()}
        columns[declaration.group_column] = [
            f"{copy} {group}" for copy in range(2) for group in scores.groups or ()
        ]
        return Pilot(Scores(declaration, 2 * scores.size, arms, columns))


def check_draws(draws: int) -> None:
    if not 1 <= draws <= MAX_DRAWS:
        raise BadInput(f"A rehearsal takes from 1 to {MAX_DRAWS:,} draws, not {draws:,}.")
