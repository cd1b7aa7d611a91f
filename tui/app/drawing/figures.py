"""Gates and intervals, each on its gauge."""

from collections.abc import Sequence

from textual.content import Content

from ledger.views import GateView, Gauge, Interval, PartitionView, on_one_scale
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import BAD, FAINT, GOOD, MAIN, SOFT, STRONG, Lines, fit, line

_ROOMY = 66
_THRESHOLD = "◆"
_GATE_MARKS = {True: ("✓", GOOD), False: ("✗", BAD), None: ("·", SOFT)}


def track(gauge: Gauge | None, width: int, style: str) -> Content:
    """A figure with an interval is a dot on a line, and one without is a bar from zero."""
    if gauge is None:
        return line(" " * width)

    def place(position: float) -> int:
        return round(position * (width - 1))

    cells = [("┈", FAINT)] * width
    if gauge.interval:
        start, stop = map(place, gauge.interval)
        cells[start : stop + 1] = [("─", style)] * (stop + 1 - start)
    elif gauge.figure is not None and gauge.figure != gauge.zero:
        start, stop = sorted(map(place, (gauge.zero, gauge.figure)))
        cells[start : stop + 1] = [("━", style)] * (stop + 1 - start)
        if gauge.figure < gauge.zero:
            cells[start] = ("◀", style)
    if gauge.interval and gauge.figure is not None:
        cells[place(gauge.figure)] = ("●", style)
    for limit in gauge.thresholds:
        cells[place(limit)] = (_THRESHOLD, "$foreground")
    return line(*cells)


def gates(views: Sequence[GateView], width: int) -> Lines:
    indent = " " * (10 if width >= _ROOMY else 2)
    drawn: Lines = []
    for gate, row in zip(views, gate_rows(views, width), strict=True):
        drawn += styled_text.wrapped(width, row)
        if gate.about and width >= _ROOMY:
            drawn += styled_text.hanging(width, indent, (gate.about, SOFT))
        drawn += styled_text.hanging(width, indent, (gate.measure, SOFT))
        if gate.comparison:
            drawn += styled_text.hanging(width, indent, (gate.comparison, MAIN))
        drawn += [styled_text.BLANK] * (width >= _ROOMY)
    bounded = any(gate.confidence for gate in views)
    figure = ("─●─", MAIN) if bounded else ("━", MAIN)
    words = " figure and its bound  " if bounded else " figure  "
    legend = line(indent, figure, (words, SOFT), _THRESHOLD, (" threshold", SOFT))
    return [*drawn, legend] if views else []


def gate_rows(views: Sequence[GateView], width: int) -> Lines:
    """One line for each: its figure against its threshold."""
    name = styled_text.widest((gate.name for gate in views), width // 3 + 2)
    figure = styled_text.widest((gate.figure for gate in views), 16)
    needs = styled_text.widest((gate.needs for gate in views), 24) + 6
    bar = max(5, min(30, width - name - figure - needs - 14))
    rows: Lines = []
    for gate in views:
        mark, style = _GATE_MARKS[gate.passed]
        rows.append(
            line(
                (f"{mark} {gate.word:8}", style),
                fit((gate.name, STRONG if gate.passed is False else ""), name),
                " ",
                track(gate.gauge, bar, style),
                (f" {gate.figure:>{figure}}", f"bold {style}"),
                (f" needs {gate.needs}" if gate.needs else "", SOFT),
            )
        )
    return rows


def intervals(partition: PartitionView, metrics: Sequence[str], width: int) -> Lines:
    """For each of these metrics, every arm's mean and then every difference."""
    blocks = []
    for metric in metrics:
        arms, pairs = (
            [each for each in found if each.metric == metric]
            for found in (partition.estimates, partition.differences)
        )
        if not arms:
            continue
        repeats = max(each.repeats for each in arms)
        note = f", over up to {repeats} repeats of each item" if repeats > 1 else ""
        title = f"{metric} on {partition.name}", f"bold {MAIN}"
        heading = styled_text.wrapped(width, title, (note, SOFT))
        blocks.append([*heading, *_interval_rows(arms, width), *_interval_rows(pairs, width)])
    caption = styled_text.wrapped(width, (partition.method, SOFT))
    return styled_text.spaced(*blocks, caption) if blocks else []


def _interval_rows(found: Sequence[Interval], width: int) -> Lines:
    label = styled_text.widest((each.label for each in found), width // 2) + 1
    words = styled_text.widest((each.words for each in found), width) + 1
    room = min(30, width - label - words)
    rows: Lines = []
    for each, gauge in zip(found, on_one_scale(found), strict=True):
        if room >= 10:
            rows.append(
                line(fit(each.label, label), fit(each.words, words), track(gauge, room, MAIN))
            )
        else:
            rows += styled_text.wrapped(width, each.label)
            rows.append(
                line(
                    "  ",
                    fit(each.words, words),
                    track(gauge, max(5, min(30, width - words - 2)), MAIN),
                )
            )
    return rows
