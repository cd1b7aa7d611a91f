"""Styled text. Every string passes through `plain`, and none is ever read as markup."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from textual.content import Content

from tui.text import plain

GOOD = "$text-success"
BAD = "$text-error"
NOTICE = "$text-accent"
MAIN = "$text-primary"
SOFT = "$foreground 70%"
FAINT = "$foreground 40%"
STRONG = "bold"

Part = str | tuple[object, str] | Content
Lines = list[Content]
GUTTER = 4
BLANK = Content("")
LOCK = (" ╭─╮   ", "┏┷━┷┓  ", "┗━━━┛  ")

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_CHART_ROWS = 6


def line(*parts: Part) -> Content:
    """Each part is text, text with its style, or a line."""
    return Content.assemble(*map(_safe, parts))


def fit(part: Part, width: int) -> Content:
    """Exactly that wide."""
    return line(part).truncate(max(1, width), ellipsis=True, pad=True)


def widest(texts: Iterable[object], limit: int) -> int:
    return min(limit, max((line(str(text)).cell_length for text in texts), default=0))


def wrapped(width: int, *parts: Part) -> Lines:
    return [each.rstrip() for each in line(*parts).wrap(max(1, width))] or [BLANK]


def hanging(width: int, label: Part, *parts: Part) -> Lines:
    """Wrapped beside its label."""
    head = line(label)
    first, *rest = wrapped(width - head.cell_length, *parts)
    return [head + first, *(each.pad_left(head.cell_length) for each in rest)]


def listing(width: int, facts: Sequence[tuple[str, Part]], style: str = SOFT) -> Lines:
    column = widest((name for name, _ in facts), width // 2)
    return [
        each
        for name, value in facts
        for each in hanging(width, fit((name, style), column) + "  ", value)
    ]


def paragraphs(width: int, text: str) -> Lines:
    """Keeps the text's own line breaks."""
    return [each for said in text.split("\n") for each in wrapped(width, (said, ""))]


def definitions(width: int, terms: Mapping[str, str]) -> Lines:
    return [
        each.pad_left(2 * bool(at))
        for term, meaning in terms.items()
        for at, each in enumerate(wrapped(width - 2, (f"{term}: ", STRONG), (meaning, SOFT)))
    ]


def digest(width: int, label: str, value: str) -> Lines:
    """Whole: beside its label, or below it on one line or in two equal halves."""
    if width > len(label) + len(value):
        return [line((f"{label} {value}", SOFT))]
    room = width if width >= len(value) else min(width, len(value) // 2)
    return [line((label, SOFT)), *wrapped(room, (value, SOFT))]


def column_chart(columns: Sequence[tuple[float, str]], top: str, label: int, step: int) -> Lines:
    """Each column is a height from 0 to 1 and a style, and takes `step` cells."""
    drawn = []
    for row in reversed(range(_CHART_ROWS)):
        axis = top if row == _CHART_ROWS - 1 else "" if row else "0"
        eighths = ((round(height * _CHART_ROWS * 8) - row * 8, style) for height, style in columns)
        blocks = (
            ((_EIGHTHS[max(0, min(8, count))] * max(1, step - 1)).ljust(step), style)
            for count, style in eighths
        )
        drawn.append(line((f"{axis:>{label}} ", SOFT), *blocks))
    return drawn


def heading(text: str) -> Content:
    return line((text, f"bold {MAIN}"))


def key(name: str) -> Content:
    return line((name, f"bold {NOTICE}"))


def spaced(*blocks: Lines) -> Lines:
    """The blocks that have anything in them, with a blank line between."""
    return [each for block in blocks if block for each in (BLANK, *block)][1:]


def side_by_side(left: Lines, width: int, right: Lines) -> Lines:
    """`width` is that of the left column."""
    rows = zip_longest(left, right, fillvalue=BLANK)
    return [line(fit(ours, width + GUTTER), theirs) for ours, theirs in rows]


def with_commands(width: int, words: str) -> Lines:
    """A command that ends a sentence gets a line of its own, from which it can be copied."""
    pieces = enumerate(re.split(r"(?<=:) `(relic-ledger [^`]*)`\.? ?", words))
    return spaced(
        *(
            hanging(width, "  ", (piece, MAIN)) if at % 2 else wrapped(width, piece)
            for at, piece in pieces
            if piece
        )
    )


def _safe(part: Part) -> Content | str | tuple[str, str]:
    if isinstance(part, Content):
        return part
    return plain(part) if isinstance(part, str) else (plain(part[0]), part[1])
