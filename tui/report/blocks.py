"""What a page is made of. Every string is plain text, and each renderer escapes it its own way."""

from collections.abc import Sequence
from dataclasses import dataclass

MARK = "<!-- relic-ledger report -->"
"""Near the top of every report, so that a report replaces only another report."""


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Outcome:
    """A verdict, which never stands without its context."""

    words: str
    claim: str
    context: Sequence[str]


@dataclass(frozen=True)
class TableBlock:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers_from: int | None = None


@dataclass(frozen=True)
class Code:
    text: str
    folded_under: str = ""


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    shown: str
    thresholds: Sequence[float] = ()
    word: str = ""


@dataclass(frozen=True)
class Bars:
    caption: str
    bars: Sequence[Bar]
    shared_scale: bool = True

    def scale(self, bar: Bar) -> tuple[float, float]:
        """The lowest value that a bar's track shows, and the track's width."""
        bars = self.bars if self.shared_scale else [bar]
        values = [0.0, *(value for each in bars for value in (each.value, *each.thresholds))]
        return min(values), (max(values) - min(values)) or 1.0


@dataclass(frozen=True)
class Grid:
    """Whether each arm has a truth value on each item."""

    caption: str
    items: Sequence[str]
    rows: Sequence[tuple[str, Sequence[bool]]]


Block = Heading | Paragraph | Outcome | TableBlock | Code | Bars | Grid
