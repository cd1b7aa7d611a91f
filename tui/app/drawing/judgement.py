"""Seals, gates and the verdict. A status always has its word beside its colour."""

from collections.abc import Sequence
from fractions import Fraction

from textual.content import Content

from ledger.views.gates import GateView
from ledger.views.verdict import PartitionView, Verdict
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import (
    BAD,
    FAINT,
    GOOD,
    MAIN,
    NOTICE,
    SOFT,
    STRONG,
    Lines,
    fit,
    line,
)

_OPEN = ("   ╭─╮ ", "┏━━┷┓  ", "┗━━━┛  ")
_ROOMY = 66
_THRESHOLD = "◆"
_GATE_MARKS = {True: ("✓", GOOD), False: ("✗", BAD), None: ("·", SOFT)}
_SEAL_WORDS = {"asked": "asked for, so it counts as open", "unsealed": "waiting for its seal"}


def seal(view: PartitionView, width: int, for_good: bool = False) -> Lines:
    closed = view.state in ("sealed", "unsealed")
    style, word = NOTICE if closed else MAIN, _SEAL_WORDS.get(view.state, view.state)
    words = view.draw_words if view.drawn else f"{view.size} of {view.eligible:,} eligible"
    room = width - len(styled_text.LOCK[0])
    text = [
        *styled_text.wrapped(
            room, (view.name, STRONG), (f" {word}{' for good' * (closed and for_good)}", style)
        ),
        *styled_text.wrapped(room, words),
        fit((f"seal {view.commitment[:16]}" if view.commitment else "", SOFT), room),
    ]
    lock = [*(styled_text.LOCK if closed else _OPEN), *[" " * len(styled_text.LOCK[0])] * len(text)]
    return [line((shape, style), words) for shape, words in zip(lock, text, strict=False)]


def seals(verdict: Verdict, width: int, ended: bool) -> Lines:
    return styled_text.spaced(*(seal(view, width, ended) for view in verdict.partitions))


def gates(views: Sequence[GateView], width: int) -> Lines:
    roomy = width >= _ROOMY
    drawn: Lines = []
    for gate, row in zip(views, gate_rows(views, width), strict=True):
        drawn += styled_text.wrapped(width, row)
        if roomy:
            drawn += styled_text.hanging(width, " " * 10, (gate.about or gate.measure, SOFT))
        if gate.comparison:
            drawn += styled_text.hanging(width, " " * 10, (gate.comparison, MAIN))
        drawn += [styled_text.BLANK] * roomy
    legend = line(("━", MAIN), (" figure  ", SOFT), _THRESHOLD, (" threshold", SOFT))
    return [*drawn, legend.pad_left(10)] if views else []


def gate_rows(views: Sequence[GateView], width: int) -> Lines:
    """One line for each: its figure against its threshold."""
    name = styled_text.widest((gate.name for gate in views), width // 3 + 2)
    figure = styled_text.widest((gate.figure for gate in views), 16)
    needs = styled_text.widest(map(_needs, views), 24)
    bar = max(5, min(30, width - name - figure - needs - 14))
    rows: Lines = []
    for gate in views:
        mark, style = _GATE_MARKS[gate.passed]
        rows.append(
            line(
                (f"{mark} {gate.word:8}", style),
                fit((gate.name, STRONG if gate.passed is False else ""), name),
                " ",
                _gauge(gate, bar, style),
                (f" {gate.figure:>{figure}}", f"bold {style}"),
                (f" {_needs(gate)}", SOFT),
            )
        )
    return rows


def _needs(gate: GateView) -> str:
    bounds = (("≥", gate.at_least), ("≤", gate.at_most))
    limits = " ".join(f"{sign}{limit}" for sign, limit in bounds if limit)
    return f"needs {limits}" if limits else ""


def _gauge(gate: GateView, width: int, style: str) -> Content:
    limits = [Fraction(limit) for limit in (gate.at_least, gate.at_most) if limit]
    if not limits:
        return line(" " * width)
    figure = Fraction(gate.exact or 0)
    marked = [Fraction(0), figure, *limits]
    low, high = min(marked), max(marked)
    span = (high - low) * Fraction(5, 4) or Fraction(1)

    def place(value: Fraction | int) -> int:
        return round((value - low) / span * (width - 1))

    cells = [("┈", FAINT)] * width
    if figure:
        start, stop = sorted((place(0), place(figure)))
        cells[start : stop + 1] = [("━", style)] * (stop + 1 - start)
        if figure < 0:
            cells[start] = ("◀", style)
    for limit in limits:
        cells[place(limit)] = (_THRESHOLD, "$foreground")
    return line(*cells)


def outcome_style(verdict: Verdict) -> str:
    if verdict.decision == "admitted":
        return NOTICE if verdict.confirmation == "not confirmed" else GOOD
    return MAIN if verdict.decision == "pending" else NOTICE


def verdict(
    view: Verdict, width: int, *, brief: bool = False, said_above: Sequence[str] = ()
) -> Lines:
    """The only place that draws an outcome, so that it never stands without its context."""
    badge = line((f" {view.outcome.upper()} ", f"bold reverse {outcome_style(view)}"))
    judged = [*view.gates, *view.confirmation_gates]
    failed = [gate for gate in judged if gate.passed is False]
    tally = ""
    if judged and view.decision != "pending":
        tally = f" {len(failed)} of {len(judged)} gates failed"
        tally = tally if failed else f" All {len(judged)} gates passed"
    if brief:
        names = f": {', '.join(gate.name for gate in failed)}" if failed and tally else ""
        rest = " ".join(said for said in view.context if said not in said_above)
        return [
            *(styled_text.wrapped(width, badge, tally, (names, BAD)) if tally else [badge]),
            *(styled_text.wrapped(width, (rest, SOFT)) if rest else []),
        ]
    reasons: Lines = []
    for gate in failed:
        missed = f": got {gate.figure}, needed {gate.threshold}"
        reasons += styled_text.hanging(width, ("✗ ", BAD), (gate.name, STRONG), missed)
        reasons += styled_text.hanging(width, "  ", (gate.measure, MAIN))
        if gate.about and width >= _ROOMY:
            reasons += styled_text.hanging(width, "  ", ("Not established: ", SOFT), gate.about)
    context = [
        each
        for said in view.context
        for each in styled_text.hanging(width, ("· ", SOFT), (said, SOFT))
    ]
    claim = styled_text.wrapped(width, view.claim) if view.claim else []
    headline = styled_text.wrapped(width, badge, tally) if tally else [badge]
    return styled_text.spaced([*headline, *reasons], context, claim)
