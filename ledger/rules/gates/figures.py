"""Statistics (figures) of one arm, or of a difference of arms, with their confidence bounds.

A figure is exact. For its bounds it becomes a mean of one score for each item, which `bounds`
handles: pass@k is such a mean, AUC and macro-F1 are linearised, and a quantile is bounded through
the share of items above it.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import replace
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property
from itertools import compress, repeat
from math import ceil, comb, floor, fsum, inf, sqrt
from operator import gt, mul, sub
from typing import Any, Protocol

import msgspec

from ledger.format.declaration import Reason
from ledger.rules.gates.bounds import DECIMALS, LEAST_UNITS, Caution, Counts, Sample
from ledger.rules.gates.scores import EXACT, DecimalTexts, Number, by_group, exact_sum

Groups = Sequence[Hashable] | None
LEAST_IN_CLASS = 10
"""Units that hold each class, for bounds on AUC or macro-F1."""

SHARE = Fraction(0), Fraction(1)

_LARGEST = 1e90


class NotComputable(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Figure(Protocol):
    @property
    def value(self) -> Fraction: ...

    def bound(self, side: int, confidence: Fraction) -> Fraction | None:
        """The one-sided bound below (`side` 1) or above (-1), if the scores give one."""

    def beyond(self, side: int, threshold: Fraction, confidence: Fraction) -> bool:
        """Whether that bound would clear the threshold. Simulations ask this: it is quicker."""

    def require_enough(self) -> None:
        """Raises where the units are too few for the stated confidence to hold."""


class _Bounded:
    """A figure whose bounds are those of a mean, times `scale`."""

    scale = 1

    @cached_property
    def sample(self) -> Counts | Sample:
        raise NotImplementedError

    @cached_property
    def _negated(self) -> Counts | Sample:
        return self.sample.negated()

    def bound(self, side: int, confidence: Fraction) -> Fraction | None:
        found = (self.sample if side > 0 else self._negated).lower_bound(confidence)
        return None if found is None else found * side * self.scale

    def beyond(self, side: int, threshold: Fraction, confidence: Fraction) -> bool:
        sample = self.sample if side > 0 else self._negated
        return sample.exceeds(threshold * side / self.scale, confidence)


@dataclass
class Mean(_Bounded):
    ours: Sequence[Number]
    theirs: Sequence[Number] | None
    groups: Groups
    limits: tuple[Fraction, Fraction] | None
    """The least and the most that an arm can score on an item, if that is known."""
    scale: int = 1
    """The number of items, to make it a sum."""
    caution: Caution = "tapered"
    missed: int = 0

    @cached_property
    def value(self) -> Fraction:
        total = exact_sum(self.ours) - exact_sum(self.theirs or ())
        return total * self.scale / len(self.ours)

    def require_enough(self) -> None:
        if isinstance(self.sample, Sample) and not self.limits:
            if self.sample.effective_units < LEAST_UNITS:
                raise NotComputable("too few units")
            if not self.sample.varies:
                raise NotComputable("no variation")

    @cached_property
    def sample(self) -> Counts | Sample:
        ours, theirs = self.ours, self.theirs
        independent = self.groups is None and not self.missed
        if independent and self.limits == SHARE and _binary(ours) and _binary(theirs):
            if theirs is None:
                return Counts(ours.count(1), 0, ours.count(0), floor=0)
            wins = sum(map(gt, ours, theirs))
            losses = wins - ours.count(1) + theirs.count(1)
            return Counts(wins, len(ours) - wins - losses, losses, floor=-1)
        scores = _floats(ours) if theirs is None else _differences(ours, theirs)
        sample = _sample(scores, self.groups)
        if self.limits is None:
            sign = 0 if theirs is not None else 1 if min(scores) >= 0 else -(max(scores) <= 0)
            return replace(sample, sign=sign)
        low, high = map(float, self.limits)
        least, most = (low, high) if theirs is None else (low - high, high - low)
        return replace(sample, floor=least, ceiling=most, caution=self.caution, missed=self.missed)


class Linearised(msgspec.Struct, frozen=True):
    """A classifier's statistic, and each item's influence on it."""

    value: Fraction
    influences: list[float]
    worst: float
    best: float
    """How far one more item could move it down, and up."""


@dataclass
class ClassifierFigure(_Bounded):
    linearise: Callable[[Sequence[Number], Sequence[int]], Linearised]
    ours: Sequence[Number]
    theirs: Sequence[Number] | None
    labels: Sequence[int]
    groups: Groups
    caution: Caution = "tapered"
    missed: int = 0

    @cached_property
    def _linearised(self) -> Linearised:
        if len(set(self.labels)) < 2:
            raise NotComputable("one class")
        own = self.linearise(self.ours, self.labels)
        if self.theirs is None:
            return own
        other = self.linearise(self.theirs, self.labels)
        influences = list(map(sub, own.influences, other.influences))
        worst, best = own.worst + other.best, own.best + other.worst
        return Linearised(own.value - other.value, influences, worst, best)

    @property
    def value(self) -> Fraction:
        return self._linearised.value

    def bound(self, side: int, confidence: Fraction) -> Fraction | None:
        found = super().bound(side, confidence)
        least = Fraction(0 if self.theirs is None else -1)
        return None if found is None else min(Fraction(1), max(least, found))

    def require_enough(self) -> None:
        if rarest_class(self.labels, self.groups) < LEAST_IN_CLASS:
            raise NotComputable("too few units")

    @cached_property
    def sample(self) -> Sample:
        found, size = self._linearised, len(self.labels)
        value = float(found.value)
        return replace(
            _sample([value + size * influence for influence in found.influences], self.groups),
            floor=value - size * found.worst,
            ceiling=value + size * found.best,
            caution=self.caution,
            missed=self.missed,
            most_units=2 * rarest_class(self.labels, self.groups),
        )


def auc(scores: Sequence[Number], labels: Sequence[int]) -> Linearised:
    """The area under the ROC curve, by DeLong's placements. Label 1 is the positive class."""
    ranked = [sorted(compress(scores, map(label.__eq__, labels))) for label in (0, 1)]
    sizes = list(map(len, ranked))
    pairs = 2 * sizes[0] * sizes[1]
    # Twice the items of the other class that score lower, and once those that tie.
    below = [
        bisect_left(ranked[1 - label], score) + bisect_right(ranked[1 - label], score)
        for score, label in zip(scores, labels, strict=True)
    ]
    value = Fraction(sum(compress(below, labels)), pairs)
    area = float(value)
    influences = [
        count / pairs - area / sizes[1] if label else (1 - area) / sizes[0] - count / pairs
        for count, label in zip(below, labels, strict=True)
    ]
    return Linearised(value, influences, area / min(sizes), (1 - area) / min(sizes))


def macro_f1(predictions: Sequence[Number], labels: Sequence[int]) -> Linearised:
    """The mean F1 of every class that is a label or a prediction, as scikit-learn's is."""
    pairs = Counter(zip(predictions, labels, strict=True))
    named = Counter[Any](predictions) + Counter(labels)
    f1 = {name: Fraction(2 * pairs[name, name], count) for name, count in named.items()}
    loss = {name: float(f1[name] / count / len(f1)) for name, count in named.items()}
    gain = {name: float(2 * (1 - f1[name]) / count / len(f1)) for name, count in named.items()}
    influence = {
        (said, label): gain[label] if said == label else -loss[said] - loss[label]
        for said, label in pairs
    }
    return Linearised(
        # Rounded, since the exact mean of many classes has thousands of digits.
        round(sum(f1.values(), Fraction(0)) / len(f1), 20),
        list(map(influence.__getitem__, zip(predictions, labels, strict=True))),
        fsum(sorted(loss.values())[-2:]),
        max(gain[label] for label in set(labels)),
    )


def pass_at(k: int, repeats: int, values: Sequence[Number]) -> list[Number]:
    """For each item, the chance that k of its repeats, taken at random, hold a success."""
    chances = {
        value: 1 - Fraction(comb(repeats - int(value * repeats), k), comb(repeats, k))
        for value in set(values)
    }
    return list(map(chances.__getitem__, values))


@dataclass
class Quantile:
    values: Sequence[Any]
    level: Fraction
    groups: Groups
    caution: Caution = "tapered"
    missed: int = 0

    @cached_property
    def ranked(self) -> list[Any]:
        return sorted(self.values)

    @cached_property
    def value(self) -> Fraction:
        """Interpolated between the two nearest ranks, as NumPy and SciPy do by default."""
        place = self.level * (len(self.values) - 1)
        below, above = (Fraction(self.ranked[rank(place)]) for rank in (floor, ceil))
        return below + (above - below) * (place % 1)

    def require_enough(self) -> None:
        """The bounds are sound at any size; with too few units there are none."""

    def bound(self, side: int, confidence: Fraction) -> Fraction | None:
        ranked = self.ranked[::side]
        first_failing = bisect_left(
            ranked, True, key=lambda value: not self._reaches(side, value, confidence)
        )
        return Fraction(ranked[first_failing - 1]) if first_failing else None

    def beyond(self, side: int, threshold: Fraction, confidence: Fraction) -> bool:
        return _clears(self, side, threshold, confidence)

    def _reaches(self, side: int, value: Any, confidence: Fraction) -> bool:
        """Whether, with this confidence, enough items reach `value` for the quantile to."""
        share, size = 1 - self.level if side > 0 else self.level, len(self.values)
        if self.groups is None and not self.missed:
            ranked = self.ranked
            count = size - bisect_left(ranked, value) if side > 0 else bisect_right(ranked, value)
            return Counts(count, 0, size - count, floor=0).exceeds(share, confidence)
        totals = [
            len(own) - bisect_left(own, value) if side > 0 else bisect_right(own, value)
            for own in self._ranked_groups
        ]
        sizes = list(map(len, self._ranked_groups))
        return Sample(totals, sizes, 0, 1, self.caution, self.missed).exceeds(share, confidence)

    @cached_property
    def _ranked_groups(self) -> list[list[Any]]:
        return list(map(sorted, by_group(self.values, self.groups or range(len(self.values)))))

    def residuals(self) -> Sequence[float]:
        """By unit, how many more items lie above the quantile than the average would give."""
        cut = self.ranked[floor(self.level * (len(self.values) - 1))]
        above = list(map(gt, self.values, repeat(cut)))
        share = sum(above) / len(above)
        return _sample([each - share for each in above], self.groups).totals


@dataclass
class QuantileMargin:
    """The difference of the two arms' own bounds, which share the error rate (Bonferroni).

    An approximate one combines them by their correlation instead (Zou and Donner's MOVER).
    """

    ours: Quantile
    theirs: Quantile

    @property
    def value(self) -> Fraction:
        return self.ours.value - self.theirs.value

    def require_enough(self) -> None:
        """As for one quantile."""

    def bound(self, side: int, confidence: Fraction) -> Fraction | None:
        approximate = self.ours.caution == "approximate"
        each = confidence if approximate else (1 + confidence) / 2
        own, other = self.ours.bound(side, each), self.theirs.bound(-side, each)
        if own is None or other is None:
            return None
        if not approximate:
            return own - other
        a, b = abs(self.ours.value - own), abs(self.theirs.value - other)
        # Where scores tie, a quantile moves in jumps, which a correlation does not describe.
        smooth = _untied(self.ours, own) and _untied(self.theirs, other)
        square = a * a + b * b - 2 * a * b * (self._correlation if smooth else 0)
        with localcontext(DECIMALS):
            reach = (Decimal(square.numerator) / square.denominator).sqrt()
        step = Fraction(10) ** (reach.adjusted() - 3 if reach else -40)
        return side * floor((side * self.value - Fraction(reach)) / step) * step

    def beyond(self, side: int, threshold: Fraction, confidence: Fraction) -> bool:
        return _clears(self, side, threshold, confidence)

    @cached_property
    def _correlation(self) -> Fraction:
        own, other = self.ours.residuals(), self.theirs.residuals()
        # One added unit, on which the arms fall on opposite sides.
        added = max(map(abs, own)) * max(map(abs, other))
        spread = sqrt(fsum(map(mul, own, own)) * fsum(map(mul, other, other))) + added
        return Fraction((fsum(map(mul, own, other)) - added) / spread if spread else 0)


def rarest_class(labels: Sequence[Hashable], groups: Groups) -> int:
    """The fewest units that hold any one class."""
    if groups is not None:
        labels = [label for label, _ in set(zip(labels, groups, strict=True))]
    return min(Counter(labels).values())


def _clears(figure: Figure, side: int, threshold: Fraction, confidence: Fraction) -> bool:
    bound = figure.bound(side, confidence)
    return bound is not None and side * bound > side * threshold


def _untied(quantile: Quantile, bound: Fraction) -> bool:
    """Whether at least half of the scores from the quantile to its bound are distinct."""
    low, high = sorted((quantile.value, bound))
    between = quantile.ranked[
        bisect_left(quantile.ranked, low) : bisect_right(quantile.ranked, high)
    ]
    return len(set(between)) > 1 and 2 * len(set(between)) > len(between)


def _binary(values: Sequence[Number] | None) -> bool:
    return values is None or set(values) <= {0, 1}


def _differences(ours: Sequence[Any], theirs: Sequence[Any]) -> list[float]:
    if {type(ours[0]), type(theirs[0])} == {Decimal, Fraction}:
        ours, theirs = list(map(Fraction, ours)), list(map(Fraction, theirs))
    with localcontext(EXACT):
        return _floats(map(sub, ours, theirs))


def _floats(values: Iterable[Number]) -> list[float]:
    try:
        floats = list(values.floats if type(values) is DecimalTexts else map(float, values))
    except OverflowError:
        floats = [inf]
    if not -_LARGEST <= min(floats) <= max(floats) <= _LARGEST:
        raise NotComputable("out of range")
    return floats


def _sample(scores: list[float], groups: Groups) -> Sample:
    if groups is None:
        return Sample(scores, None)
    members = by_group(scores, groups)
    return Sample(list(map(fsum, members)), list(map(len, members)))
