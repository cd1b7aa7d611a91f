"""What a learner learned: its learning curve, its rules in words, and why it has each variable."""

from bisect import bisect_left

from ledger.wording import counted
from relic_engine.views import Learned
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import (
    BAD,
    GOOD,
    MAIN,
    NOTICE,
    SOFT,
    STRONG,
    Lines,
    hanging,
    heading,
    line,
    spaced,
    wrapped,
)

_COMMANDS_SHOWN = 8


def learned(view: Learned, width: int) -> Lines:
    missing = [each for said in view.not_learned for each in wrapped(width, (said, NOTICE))]
    first, *rest = (
        [heading(title), *wrapped(width, (how, SOFT)), *styled_text.definitions(width, dict(rows))]
        if rows
        else []
        for title, how, rows in view.sections
    )
    return spaced(
        _curve(view, width),
        [heading("Not learned"), *missing] if missing else [],
        first,
        _separations(view, width),
        *rest,
    )


def _curve(view: Learned, width: int) -> Lines:
    if not (points := [point for point in view.curve if point.games]):
        return []
    room, last = max(1, width - 5), points[-1]
    ends = [point.steps for point in points]
    covering = (
        points[min(bisect_left(ends, (at + 0.5) / room * last.steps), len(ends) - 1)]
        for at in range(room)
    )
    columns = [(point.wins / point.games, MAIN) for point in covering]
    ending = f"In the last stretch it won {last.wins:,} of {last.games:,}."
    return [
        heading("Training games won at the first attempt"),
        *styled_text.column_chart(columns, "100%", 4, 1),
        line(("     0", SOFT), (counted(last.steps, "step").rjust(room - 1), SOFT)),
        *wrapped(width, (ending, SOFT)),
    ]


def _separations(view: Learned, width: int) -> Lines:
    if not view.separations:
        return []
    drawn = [heading("Why each variable was kept"), *wrapped(width, (view.about_separations, SOFT))]
    for each in view.separations:
        drawn.append(line((each.variable, STRONG)))
        for history, outcome in (
            (each.worked, ("✓ worked  ", GOOD)),
            (each.refused, ("✗ refused ", BAD)),
        ):
            earlier = history.commands[:-_COMMANDS_SHOWN]
            skipped = [f"({counted(len(earlier), 'earlier command')})"] if earlier else []
            before = ", ".join([*skipped, *history.commands[-_COMMANDS_SHOWN:]])
            when = f" after {before}" if before else " at the start"
            drawn += hanging(width, line("  ", outcome), history.attempt, (when, SOFT))
    return drawn
