"""How one declaration differs from another."""

from collections.abc import Sequence

from ledger.views import Difference
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import BAD, GOOD, SOFT, Lines

_SHORT = 24


def differences(found: Sequence[Difference], width: int) -> Lines:
    drawn: Lines = []
    for change in sorted(found, key=_length):
        before, after = change.before or "none", change.after or "none"
        if _length(change) <= _SHORT:
            what = f"{_in_words(change.what)}: "
            drawn += styled_text.wrapped(width, what, (before, BAD), " → ", (after, GOOD))
            continue
        drawn += styled_text.wrapped(width, change.what)
        for sign, value, style in (("- ", change.before, BAD), ("+ ", change.after, GOOD)):
            drawn += styled_text.hanging(width, (sign, style), (value, style)) if value else []
    return drawn or styled_text.wrapped(width, ("Nothing differs.", SOFT))


def _in_words(path: str) -> str:
    short = path.removeprefix("gates.").removeprefix("partitions.")
    for key in ("at_least", "at_most", "size"):
        if short.endswith(f".{key}"):
            return f"{short.removesuffix(f'.{key}')}, {key.replace('_', ' ')}"
    return short


def _length(change: Difference) -> int:
    return len(change.before or "") + len(change.after or "")
