"""What a page is made of. Every string is plain text, which `render` escapes.

Each template has one macro for each class here, under the same name.
"""

from collections.abc import Sequence
from copy import replace
from itertools import compress

import msgspec

from ledger.views import Gauge


class Heading(msgspec.Struct, frozen=True):
    level: int
    text: str


class Paragraph(msgspec.Struct, frozen=True):
    text: str
    label: str = ""
    small: bool = False


class Outcome(msgspec.Struct, frozen=True):
    """A decision, with its registered wording and the sentences that qualify it."""

    study: str
    words: str
    claim: str
    context: Sequence[str]


class Grid(msgspec.Struct, frozen=True):
    """A table of text."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    numbers_from: int | None = None
    for_paper: bool = False
    """Whether it is among the LaTeX tables."""

    def without_blank_columns(self) -> Grid:
        kept = [any(cells) for cells in zip(*self.rows, strict=True)]
        headers, *rows = (list(compress(row, kept)) for row in (self.headers, *self.rows))
        return replace(self, headers=headers, rows=rows)

    def numeric(self, column: int) -> bool:
        return self.numbers_from is not None and column >= self.numbers_from


class Code(msgspec.Struct, frozen=True):
    text: str


class Point(msgspec.Struct, frozen=True):
    """One row of a plot: a figure, with any interval, against its thresholds."""

    label: str
    about: str
    shown: str
    gauge: Gauge
    ticks: Sequence[str]
    """The labels of the gauge's thresholds."""
    note: str = ""
    word: str = ""
    passing: tuple[float | None, float | None] | None = None
    """The range of the gauge in which a gate passes; None is an open end."""

    @property
    def zero_label(self) -> str:
        """Empty where it would run into a threshold's label."""
        return "0" * all(abs(limit - self.gauge.zero) > 0.12 for limit in self.gauge.thresholds)


class Plot(msgspec.Struct, frozen=True):
    title: str
    caption: str
    points: Sequence[Point]


Block = Heading | Paragraph | Outcome | Grid | Code | Plot
