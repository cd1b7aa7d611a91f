"""Several intervals on one scale, so that they can be drawn one above the other."""

from collections.abc import Sequence
from copy import replace
from fractions import Fraction

from ledger.views.estimates import Interval
from ledger.views.gauge import Gauge, gauge


def on_one_scale(intervals: Sequence[Interval]) -> list[Gauge]:
    marked = [
        Fraction(at)
        for each in intervals
        for at in (each.estimate, each.low, each.high, *each.thresholds)
        if at is not None
    ]

    def stretched(each: Interval) -> Gauge:
        low, high = (None if at is None else Fraction(at) for at in (each.low, each.high))
        limits = [*map(Fraction, each.thresholds), min(marked), max(marked)]
        found = gauge(Fraction(each.estimate), low, high, limits)
        return replace(found, thresholds=found.thresholds[:-2])

    return list(map(stretched, intervals))
