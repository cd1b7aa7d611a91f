"""One-sided confidence bounds on a mean. Every other figure is reduced to a mean first.

The bound is a quantile of the Bayesian bootstrap (Dirichlet weights on the independent units), with
one pessimistic unit added to the sample. Where that unit is the worst that the metric allows, this
is Gaffke's bound, which is Clopper-Pearson's for one accuracy and the exact McNemar test for two.

Nothing is resampled: the quantile is computed. Floats meet only correctly rounded operations, so
every machine gets the same bits. docs/format.md specifies each step.
"""

from array import array
from collections.abc import Callable, Collection, Sequence
from copy import replace
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from functools import cached_property, lru_cache
from heapq import nsmallest
from itertools import repeat
from math import floor, fsum, inf, sqrt
from operator import mul, neg, sub
from statistics import NormalDist
from typing import Literal

import msgspec

DECIMALS = Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN)
FEW_UNITS, MANY_UNITS = 50, 100
"""Up to the first, the added unit is the worst possible. From the second, `Caution` places it."""
LEAST_UNITS = 20
"""With fewer, and no known range, a gate fails. Registration asks for `MANY_UNITS`."""

Caution = Literal["full", "tapered", "approximate"]
"""Of the worst possible unit, many units get all, or as much as losing one unit could sway their
mean, or as much as losing one item could."""

_EXACT_TERMS = 200
_SHARE_STEP = Fraction(1, 10**6)


class Counts(msgspec.Struct, frozen=True):
    """Independent items that each score 1, 0 or, in a difference of two arms, -1."""

    highest: int
    ties: int
    lowest: int
    floor: int
    """What the lowest score: 0 or -1. The highest score `ceiling`."""
    ceiling: int = 1

    @property
    def units(self) -> int:
        return self.highest + self.ties + self.lowest

    def negated(self) -> Counts:
        return Counts(self.lowest, self.ties, self.highest, -self.ceiling, -self.floor)

    def exceeds(self, value: Fraction, confidence: Fraction) -> bool:
        """Whether the mean is above `value`, with this confidence."""
        if not self.floor < value < self.ceiling:
            return value <= self.floor and self.highest + self.ties > 0
        scores = (self.ceiling, self.highest), (0, self.ties), (self.floor, self.lowest + 1)
        above = [(score - value, n) for score, n in scores if n and score > value]
        below = [(value - score, n) for score, n in scores if n and score < value]
        if not above:
            return False
        # Either series gives the same chance, so the shorter is summed.
        terms = [side[0][1] if len(side) == 1 else inf for side in (above, below)]
        if terms[0] <= min(terms[1], _EXACT_TERMS):
            return _chance_of_outweighing(above[0], below) >= confidence
        if terms[1] <= _EXACT_TERMS:
            return _chance_of_outweighing(below[0], above) <= 1 - confidence
        sums = (float(sum((score - value) ** k * n for score, n in scores)) for k in (1, 2, 3))
        return _quantile(normal_quantile(confidence), *sums) > 0

    def lower_bound(self, confidence: Fraction) -> Fraction:
        return _counts_bound(self, confidence)


@lru_cache(maxsize=4096)
def _counts_bound(counts: Counts, confidence: Fraction) -> Fraction:
    return _search(
        lambda at: counts.exceeds(at, confidence), counts.floor, counts.ceiling, _SHARE_STEP
    )


@dataclass
class Sample:
    """Each independent unit's total, and its number of items. The mean is over items."""

    totals: Sequence[float]
    sizes: Sequence[int] | None
    """None where each unit is one item."""
    floor: float = -inf
    ceiling: float = inf
    """The least and the most that an item can score."""
    caution: Caution = "tapered"
    missed: int = 0
    """Items of groups larger than any drawn. They could all be at the floor."""
    most_units: int | None = None
    """A cap on the count of units, for a figure that rests on its rarest class."""
    sign: int = 0
    """1 if no score is negative, -1 if none is positive; 0 for a difference."""

    @property
    def units(self) -> int:
        return len(self.totals)

    @property
    def effective_units(self) -> float:
        return min(effective_units(self.units, self._size_sums), self.most_units or inf)

    def negated(self) -> Sample:
        mirror = replace(
            self,
            totals=array("d", map(neg, self.totals)),
            floor=-self.ceiling,
            ceiling=-self.floor,
            sign=-self.sign,
        )
        # The sums are most of the work, and only change sign.
        rr, rm, rrr, rrm, rmm = self._residual_sums
        mirror._residual_sums, mirror._size_sums = (rr, -rm, -rrr, rrm, -rmm), self._size_sums
        return mirror

    def exceeds(self, value: Fraction, confidence: Fraction) -> bool:
        """Whether the mean is above `value`, with this confidence."""
        if not self.varies and self.floor == -inf:
            return False
        shift, z = float(value) - self._mean, normal_quantile(confidence)
        m1, m2, m3 = self._size_sums
        rr, rm, rrr, rrm, rmm = self._residual_sums
        # The variance was estimated: Student's term for its noise, and Edgeworth's for a long
        # tail. With no floor, one outlier does not make a tail, so that needs the asymmetry too.
        tail = self._skewness * (min(4, 25 * self._asymmetry) if self.floor == -inf else 1)
        allowance = z * (z * z + 5) / 4 * self._leverage + (z * z + 2) / 6 * tail
        shortfall = self._added_shortfall(z)
        # With the worst possible unit added, the bound holds without either.
        z += allowance * (1 - shortfall / self._worst if self._worst else 0)
        added = -shortfall - shift * self._added_size
        first = added - shift * m1
        second = added * added + rr - shift * (2 * rm - shift * m2)
        third = added * added * added + rrr - shift * (3 * rrm - shift * (3 * rmm - shift * m3))
        # Skewness in the claim's favour may be one outlier, so it earns nothing.
        return second > 1e-200 and _quantile(z, first, second, min(0, third)) > 0

    def lower_bound(self, confidence: Fraction) -> Fraction | None:
        """None if the scores have no floor, and do not vary or have far too few units."""
        shortfall = self._added_shortfall(normal_quantile(confidence))
        spread = sqrt(self._residual_sums[0] + shortfall * shortfall) / self._size_sums[0]
        start = Fraction(max(self.floor, self._mean - 100 * spread))
        if not spread or not self.exceeds(start, confidence):
            return None if self.floor == -inf else Fraction(self.floor)
        step = Fraction(10) ** (Decimal(spread).adjusted() - 3)
        return _search(lambda at: self.exceeds(at, confidence), start, Fraction(self._mean), step)

    @cached_property
    def varies(self) -> bool:
        """Whether the units differ by more than the rounding of their totals."""
        noise = max(1e-90, 1e-14 * abs(self._mean) * self._size_sums[0])
        return sqrt(self._residual_sums[0]) > noise

    @cached_property
    def _size_sums(self) -> tuple[int, int, int]:
        if self.sizes is None:
            return self.units, self.units, self.units
        return power_sums(self.sizes)

    @property
    def _leverage(self) -> float:
        m1, m2, m3 = self._size_sums
        return m3 / (m1 * m2)

    @cached_property
    def _mean(self) -> float:
        return fsum(self.totals) / self._size_sums[0]

    @cached_property
    def _residuals(self) -> Sequence[float]:
        mean = self._mean
        if self.sizes is None:
            # There can be millions, and an array takes a fifth of a list's memory.
            return array("d", map(sub, self.totals, repeat(mean)))
        return [total - mean * size for total, size in zip(self.totals, self.sizes, strict=True)]

    @cached_property
    def _residual_sums(self) -> tuple[float, float, float, float, float]:
        r, m = self._residuals, self.sizes
        squares = array("d", map(mul, r, r))
        rr, rrr = fsum(squares), fsum(map(mul, squares, r))
        if m is None:
            return rr, 0, rrr, rr, 0
        rm = list(map(mul, r, m))
        return rr, fsum(rm), rrr, fsum(map(mul, squares, m)), fsum(map(mul, rm, m))

    @cached_property
    def _added_size(self) -> int:
        return max(self.missed, max(self.sizes or (1,)))

    @property
    def _worst(self) -> float:
        return (self._mean - self.floor) * self._added_size

    @cached_property
    def _skewness(self) -> float:
        """That of the sample's mean, where it is downwards; otherwise 0."""
        rr, _, rrr, _, _ = self._residual_sums
        return max(0, -rrr / (rr * sqrt(rr))) if self.varies else 0

    @cached_property
    def _asymmetry(self) -> float:
        """From 0 to 1: how far the units below the mean are both fewer and further from it."""
        if not self.varies:
            return 0
        below = [residual for residual in self._residuals if residual < 0]
        further = 2 * fsum(map(mul, below, below)) / self._residual_sums[0] - 1
        return max(0, min(1 - 2 * len(below) / self.units, 2 * further))

    def _added_shortfall(self, z: float) -> float:
        """How far the added unit's total lies below what the mean would give it.

        The constants were set by simulation, to hold the error on lost units and long tails.
        """
        if self.floor == -inf:
            return self._unseen_tail
        if self.caution == "full" or not self.varies:
            return self._worst
        # Where one loss is about as large as the whole sample's spread, a t-test turns on whether
        # such a loss happened to be drawn. Where it is far smaller, it hardly matters.
        _, m2, m3 = self._size_sums
        lost = m3 / m2 if self.caution == "tapered" else 1 / self._added_size
        sway = (self._mean - self.floor) * lost / sqrt(self._residual_sums[0])
        few = (MANY_UNITS - self.effective_units) / (MANY_UNITS - FEW_UNITS)
        share = sway * max(0.5, (1 + z * z) / 7) + self._skewness / 2
        return self._worst * min(1, max(share, few, self.missed / self._added_size))

    @cached_property
    def _unseen_tail(self) -> float:
        """A sample misses the end of a long lower tail, so this lies beyond the lowest seen."""
        residuals, asymmetry, size = self._residuals, self._asymmetry, self._added_size
        if self.sizes:
            # What a small group shows, a large one could do on a larger scale.
            residuals = [r * sqrt(size / m) for r, m in zip(residuals, self.sizes, strict=True)]
        lowest = nsmallest(5, residuals)
        seen = -lowest[0]
        tail = min(7 * asymmetry * asymmetry * seen, seen + 3 * (lowest[-1] + seen))
        few = max(0, MANY_UNITS - self.effective_units) / (MANY_UNITS - LEAST_UNITS)
        tail += (2 + 4 * asymmetry) * few * few * max(seen, max(residuals))
        return min(tail, self._mean * size) if self.sign > 0 else tail


def power_sums(sizes: Collection[int]) -> tuple[int, int, int]:
    squares = list(map(mul, sizes, sizes))
    return sum(sizes), sum(squares), sum(map(mul, squares, sizes))


def effective_units(units: int, size_sums: tuple[int, int, int]) -> float:
    """Fewer than `units` where a few large groups hold most of the items."""
    m1, m2, m3 = size_sums
    return min(units, 4 * m1 * m2 / m3)


@lru_cache(maxsize=64)
def normal_quantile(confidence: Fraction) -> float:
    # Rounded, since the last bits of a logarithm differ between machines.
    return round(NormalDist().inv_cdf(float(confidence)), 6)


def _quantile(z: float, first: float, second: float, third: float) -> float:
    """The low quantile of a weighted sum of exponentials, from the weights' power sums.

    This is Wilson and Hilferty's cube, expanded so that it holds at no skewness.
    """
    deviation = sqrt(second)
    sixth = third / (second * deviation) / 3
    slope = -(z + sixth)
    bend = sixth * slope
    return first + deviation * slope * (1 + bend + bend * bend / 3)


def _chance_of_outweighing(
    one: tuple[Fraction, int], others: Sequence[tuple[Fraction, int]]
) -> Decimal:
    """P(aG > bH + cK), for weights a, b, c and gamma variables with the given whole shapes.

    It is the chance that a sum of two negative binomials stays under G's shape.
    """
    weight, shape = one
    ratios = [(other / (other + weight), n) for other, n in [*others, *[(Fraction(0), 0)] * 2][:2]]
    with localcontext(DECIMALS):
        (p, m), (q, n) = ((Decimal(r.numerator) / r.denominator, n) for r, n in ratios)
        term, before, total = (1 - p) ** m * (1 - q) ** n, Decimal(0), Decimal(0)
        mean, both, product = m * p + n * q, p + q, p * q
        for k in range(shape):
            total += term
            following = (mean + k * both) * term - product * (m + n + k - 1) * before
            before, term = term, following / (k + 1)
        # An exact tie with the confidence must not turn on the last digit.
        return round(total, 40)


def _search(
    holds: Callable[[Fraction], bool], start: Fraction | int, stop: Fraction | int, step: Fraction
) -> Fraction:
    """By bisection, the last multiple of `step` that holds, or `start` if none above it does."""
    low, high = floor(start / step), floor(stop / step) + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle * step) else (low, middle)
    return max(low * step, Fraction(start))
