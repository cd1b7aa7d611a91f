"""Seals and the verdict. A status always has its word beside its colour."""

from collections.abc import Sequence

from textual.content import Content

from ledger.views import GateView, PartitionView, Verdict
from ledger.wording import counted
from relic_engine.views import Recorded
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import BAD, GOOD, MAIN, NOTICE, SOFT, STRONG, Lines, fit, line

_OPEN = ("   ╭─╮ ", "┏━━┷┓  ", "┗━━━┛  ")
_ROOMY = 66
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


def seals(study: Recorded, width: int) -> Lines:
    return styled_text.spaced(*(seal(p, width, study.ended) for p in study.verdict.partitions))


def brief_verdict(study: Recorded, width: int, said_above: Sequence[str] = ()) -> Lines:
    """The outcome with its context, apart from the sentences that the screen shows already."""
    view = study.verdict
    names = ", ".join(gate.name for gate in _failed(view) if view.decision != "pending")
    rest = [said for said in view.context[study.warnings :] if said not in said_above]
    return [
        *styled_text.wrapped(width, _headline(view), (f": {names}" if names else "", BAD)),
        *_warnings(study, width),
        *(styled_text.wrapped(width, (" ".join(rest), SOFT)) if rest else []),
    ]


def full_verdict(study: Recorded, width: int) -> Lines:
    view = study.verdict
    drawn = [*styled_text.wrapped(width, _headline(view)), *_warnings(study, width)]
    for gate in _failed(view):
        found = f"got {gate.figure}" + (f" ({gate.comparison})" if gate.confidence else "")
        missed = f": {found}, needed {gate.threshold}"
        drawn += styled_text.hanging(width, ("✗ ", BAD), (gate.name, STRONG), missed)
        drawn += styled_text.hanging(width, "  ", (gate.measure, MAIN))
        if gate.about and width >= _ROOMY:
            drawn += styled_text.hanging(width, "  ", ("Not established: ", SOFT), gate.about)
    tested = [(p.name, each) for p in view.partitions for each in p.differences if each.thresholds]
    for partition, each in tested if len({each.label for _, each in tested}) == 1 else ():
        what = f"{each.label}, {each.metric} on {partition}: "
        drawn += styled_text.wrapped(width, what, (each.words, STRONG))
    context = [
        each
        for said in view.context[study.warnings :]
        for each in styled_text.hanging(width, ("· ", SOFT), (said, SOFT))
    ]
    claim = styled_text.wrapped(width, view.claim) if view.claim else []
    return styled_text.spaced(drawn, context, claim)


def _failed(view: Verdict) -> list[GateView]:
    return [gate for gate in view.judged_gates if gate.passed is False]


def _headline(view: Verdict) -> Content:
    judged, failed = len(view.judged_gates), len(_failed(view))
    style, words = NOTICE, ""
    if view.decision == "pending":
        style = MAIN
    elif view.decision == "abstained":
        words = f" did not pass {failed} of {counted(judged, 'gate')}"
    elif view.decision == "admitted" and failed:
        words = f" passed admission, and did not pass {counted(failed, 'confirmation gate')}"
    elif view.decision == "admitted":
        style, words = GOOD, f" passed {judged} of {counted(judged, 'gate')}"
    return line(
        (f" {view.outcome.upper()} ", f"bold reverse {BAD if view.retracted else style}"), words
    )


def _warnings(study: Recorded, width: int) -> Lines:
    return [
        each
        for said in study.verdict.context[: study.warnings]
        for each in styled_text.hanging(width, ("! ", f"bold {NOTICE}"), (said, NOTICE))
    ]
