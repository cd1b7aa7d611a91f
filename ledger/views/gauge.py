"""The one scale on which every front end draws a figure, its interval and its thresholds."""

from collections.abc import Sequence
from fractions import Fraction

import msgspec


class Gauge(msgspec.Struct, frozen=True):
    """Positions from 0, the left end, to 1."""

    zero: float
    figure: float | None
    interval: tuple[float, float] | None
    thresholds: tuple[float, ...]


def gauge(
    figure: Fraction | None,
    low: Fraction | None,
    high: Fraction | None,
    thresholds: Sequence[Fraction],
) -> Gauge:
    """Scales zero and the given values, with 20% padding. A missing bound runs to the end."""
    marked = [Fraction(0), *thresholds, *(at for at in (figure, low, high) if at is not None)]
    left, span = min(marked), (max(marked) - min(marked)) * Fraction(5, 4) or 1

    def place(value: Fraction) -> float:
        return float((value - left) / span)

    ends = 0 if low is None else place(low), 1 if high is None else place(high)
    return Gauge(
        place(Fraction(0)),
        None if figure is None else place(figure),
        None if low is high is None else ends,
        tuple(map(place, thresholds)),
    )
