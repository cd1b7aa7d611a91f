"""What a page is made of. Every string is plain text, which `render` escapes.

Each template has one macro for each class here, under the same name.
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    label: str = ""
    small: bool = False


@dataclass(frozen=True)
class Outcome:
    """A decision, with its registered wording and the sentences that qualify it."""

    study: str
    words: str
    claim: str
    context: Sequence[str]


@dataclass(frozen=True)
class Grid:
    """A table of text."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    numbers_from: int | None = None
    for_paper: bool = False
    """Whether it is among the LaTeX tables."""

    def numeric(self, column: int) -> bool:
        return self.numbers_from is not None and column >= self.numbers_from


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Point:
    """A gate's figure, with its interval if it has one, against the range that passes."""

    label: str
    about: str
    shown: str
    needs: str
    word: str
    value: float
    interval: tuple[float, float] | None
    at_least: float | None
    at_most: float | None

    @property
    def thresholds(self) -> list[float]:
        return [limit for limit in (self.at_least, self.at_most) if limit is not None]

    @property
    def zero_is_clear(self) -> bool:
        """Whether zero can be labelled without running into a threshold's label."""
        return all(abs(self.place(limit) - self.place(0)) > 12 for limit in self.thresholds)

    def place(self, value: float) -> float:
        """Returns a position from 0 to 100, on an axis that holds zero and all that is drawn."""
        drawn = [0.0, self.value, *self.thresholds, *(self.interval or ())]
        low, span = min(drawn), max(drawn) - min(drawn)
        return round(8 + 84 * (value - low) / span, 1) if span else 50.0


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    points: Sequence[Point]


Block = Heading | Paragraph | Outcome | Grid | Code | Plot
