"""A study's card: what it learned from its parent, its verdict and its gates."""

from collections.abc import Sequence

from textual.content import Content

from relic_engine.views import StudyView
from tui.app.drawing import figures, judgement, styled_text
from tui.app.drawing.styled_text import BAD, NOTICE, SOFT, Lines, line
from tui.app.views.ladder import LadderView
from tui.app.views.wording import INTRODUCTION

_ROOMY = 130
_GATES_WIDTH = 64
_GATES_SHOWN = 16


def title(study: StudyView, selected: bool) -> Content:
    state = "not registered"
    if study.recorded:
        state = f"next: {study.step.phase}" if study.step else ""
    return line(
        (f" {'▶ ' * selected}{study.name}", "bold"),
        ("  (ours, not RELIC's)" * study.is_our_addition, NOTICE),
        f"  {study.declaration.title}" if study.declaration.title else "",
        (f"  {state} " if state else " ", SOFT),
    )


def heading(view: LadderView, common: Sequence[str], width: int) -> Lines:
    """Which studies are shown, and the sentences that go with each of their verdicts."""
    drawn = styled_text.wrapped(width, INTRODUCTION) if view.is_new else []
    if len(view.page) < len(view.names):
        first = view.names.index(view.page[0].name)
        shown = f"Studies {first + 1:,} to {first + len(view.page):,} of {len(view.names):,}. "
        drawn += styled_text.wrapped(
            width, shown, ("← and → turn the page, and / finds one.", SOFT)
        )
    if common:
        said = ("For every verdict: ", NOTICE), (" ".join(common), SOFT)
        drawn += styled_text.wrapped(width, *said)
    return drawn


def card(study: StudyView, selected: bool, said_above: Sequence[str], width: int) -> Lines:
    if width >= _ROOMY:
        room = width - _GATES_WIDTH - styled_text.GUTTER
        story = [*_lesson(study, room), *_question(study, room)]
        words = styled_text.spaced(story, _verdict(study, said_above, room))
        return styled_text.side_by_side(words, room, _gates(study))
    if study.recorded is None:
        return [*(_lesson(study, width) or _question(study, width)), styled_text.BLANK]
    # Only one card tells its story, so that the whole ladder fits a small terminal.
    return [*(_lesson(study, width) if selected else []), *_verdict(study, said_above, width)]


def _gates(study: StudyView) -> Lines:
    gates = study.gates
    rows = figures.gate_rows(gates[:_GATES_SHOWN], _GATES_WIDTH)
    hidden = len(gates) - len(rows)
    return [*rows, line((f"… and {hidden:,} more", SOFT))] if hidden else rows


def _question(study: StudyView, width: int) -> Lines:
    question = study.declaration.question
    return styled_text.wrapped(width, (question, "italic")) if question else []


def _verdict(study: StudyView, said_above: Sequence[str], width: int) -> Lines:
    return judgement.brief_verdict(study.recorded, width, said_above) if study.recorded else []


def _lesson(study: StudyView, width: int) -> Lines:
    parent = study.recorded.verdict.parent if study.recorded else None
    lesson = study.declaration.lesson
    if parent and parent.failed:
        failed = line(f"↑ {parent.study} failed ", (", ".join(parent.failed), BAD), ". ")
        return styled_text.wrapped(width, failed, lesson)
    if after := parent.study if parent else study.declaration.follows:
        return styled_text.wrapped(width, f"↑ Follows {after}. ", lesson)
    return []
