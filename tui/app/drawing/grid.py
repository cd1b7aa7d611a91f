"""Arms by items, a page of columns at a time."""

from typing import Any

import msgspec
from textual.content import Content

from ledger.views import GridView
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import BAD, FAINT, GOOD, MAIN, SOFT, STRONG, Lines, fit, line

HEADER_ROWS = 2
_BLOCK = 1000
"""How many items share one width of cell, so that drawing does not grow with the study."""


class Layout(msgspec.Struct, frozen=True):
    label: int
    cell: int
    columns: range

    def column_at(self, x: int) -> int | None:
        at = (x - self.label) // self.cell
        return self.columns[at] if 0 <= at < len(self.columns) else None


def layout(view: GridView, metric: str, column: int, width: int) -> Layout:
    label = styled_text.widest((row.label for row in view.rows), width // 3) + 1
    total = styled_text.widest((_total(view, row.totals, metric) for row in view.rows), 20) + 1
    room = max(3, width - label - max(total, 6))
    block = _block(view, column)
    values = {value for row in view.rows for value in row.values[metric][block]}
    cell = styled_text.widest((_mark(value)[0] for value in values), 9) + 2
    cell = max(cell, len(str(block.stop)) + 1, 5 if room >= 5 * len(view.items) else 3)
    per_page = max(1, room // cell)
    first = column - column % per_page
    return Layout(label, cell, range(first, min(first + per_page, len(view.items))))


def grid(view: GridView, metric: str, cursor: tuple[int, int], width: int, focused: bool) -> Lines:
    shape = layout(view, metric, cursor[1], width)
    title = line((metric, STRONG), (f" by arm and {'game' if view.has_episodes else 'item'}", SOFT))
    if view.metrics[metric] == "truth":
        title = line(title, "   ", ("✓ yes", GOOD), "  ", ("✗ no", BAD))
    if any(None in row.values[metric][_block(view, cursor[1])] for row in view.rows):
        title = line(title, ("  · no result", SOFT))
    numbers = ((str(at + 1).center(shape.cell), SOFT) for at in shape.columns)
    drawn = [fit(title, width), line(" " * shape.label, *numbers, (" total", SOFT))]
    for at, row in enumerate(view.rows):
        cells = (
            _cell(row.values[metric][column], shape.cell, (at, column) == cursor and focused)
            for column in shape.columns
        )
        total = f" {_total(view, row.totals, metric):>5}"
        drawn.append(line(fit(row.label, shape.label), *cells, (total, STRONG)))
    if len(shape.columns) < (drawn_items := len(view.items)):
        shown = f"Items {shape.columns[0] + 1:,} to {shape.columns[-1] + 1:,} of {drawn_items:,}."
        drawn += styled_text.wrapped(width, (shown, SOFT))
    return [*drawn, *(_detail(view, cursor, width) if focused else _invitation(view, width))]


def _block(view: GridView, column: int) -> slice:
    first = column - column % _BLOCK
    return slice(first, min(first + _BLOCK, len(view.items)))


def _invitation(view: GridView, width: int) -> Lines:
    if all(next(iter(row.values.values())).count(None) == len(view.items) for row in view.rows):
        return []
    purpose = "watch an episode" if view.has_episodes else "read a result"
    return styled_text.wrapped(
        width, styled_text.key("→"), (f" moves into the grid, to {purpose}.", SOFT)
    )


def _detail(view: GridView, cursor: tuple[int, int], width: int) -> Lines:
    row, column = view.rows[cursor[0]], cursor[1]
    results = [
        f"{metric} {word(values[column])}"
        for metric, values in row.values.items()
        if values[column] is not None
    ]
    results += [f"ended by: {row.errors[column]}"] if row.errors[column] else []
    return [
        *styled_text.wrapped(
            width, (row.label, f"bold {MAIN}"), " on ", (view.name_of(view.items[column]), MAIN)
        ),
        *styled_text.wrapped(width, (", ".join(results) or "no result yet", SOFT)),
    ]


def word(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _total(view: GridView, totals: dict[str, str], metric: str) -> str:
    if metric not in totals:
        return ""
    return totals[metric] + f"/{len(view.items)}" * (view.metrics[metric] == "truth")


def _mark(value: Any) -> tuple[str, str]:
    if isinstance(value, bool):
        return ("✓", GOOD) if value else ("✗", BAD)
    return ("·", FAINT) if value is None else (str(value), "" if value else SOFT)


def _cell(value: Any, width: int, chosen: bool) -> Content:
    text, style = _mark(value)
    inner = fit(text.center(width - 2), width - 2).plain
    return line((f"[{inner}]", f"bold reverse {style}") if chosen else (f" {inner} ", style))
