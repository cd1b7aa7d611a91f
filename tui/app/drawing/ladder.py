"""A rung: what it learned from its parent, its verdict and its gates."""

from collections.abc import Sequence

from textual.content import Content

from tui.app.drawing import judgement, styled_text
from tui.app.drawing.styled_text import BAD, NOTICE, SOFT, Lines, line
from tui.app.views.ladder import Rung

_ROOMY = 130
_GATES_WIDTH = 64
_GATES_SHOWN = 16


def title(view: Rung, selected: bool) -> Content:
    state = "not registered"
    if view.study:
        state = f"next: {view.study.step.phase}" if view.study.step else ""
    return line(
        (f" {'▶ ' * selected}{view.name}", "bold"),
        f"  {view.declaration.title}" if view.declaration.title else "",
        (f"  {state} " if state else " ", SOFT),
    )


def common_context(sentences: Sequence[str], width: int) -> Lines:
    return styled_text.wrapped(width, ("For every verdict: ", NOTICE), (" ".join(sentences), SOFT))


def rung(view: Rung, selected: bool, said_above: Sequence[str], width: int) -> Lines:
    if width >= _ROOMY:
        room = width - _GATES_WIDTH - styled_text.GUTTER
        story = [*_lesson(view, room), *_question(view, room)]
        words = styled_text.spaced(story, _verdict(view, said_above, room))
        return styled_text.side_by_side(words, room, _gates(view))
    if view.study is None:
        return [*(_lesson(view, width) or _question(view, width)), styled_text.BLANK]
    # Only one rung tells its story, so that the whole ladder fits a small terminal.
    return [*(_lesson(view, width) if selected else []), *_verdict(view, said_above, width)]


def _gates(view: Rung) -> Lines:
    gates = view.gates
    rows = judgement.gate_rows(gates[:_GATES_SHOWN], _GATES_WIDTH)
    hidden = len(gates) - len(rows)
    return [*rows, line((f"… and {hidden:,} more", SOFT))] if hidden else rows


def _question(view: Rung, width: int) -> Lines:
    question = view.declaration.question
    return styled_text.wrapped(width, (question, "italic")) if question else []


def _verdict(view: Rung, said_above: Sequence[str], width: int) -> Lines:
    if view.study is None:
        return []
    return judgement.verdict(view.study.verdict, width, brief=True, said_above=said_above)


def _lesson(view: Rung, width: int) -> Lines:
    parent, lesson = view.study.verdict.parent if view.study else None, view.declaration.lesson
    if parent and parent.failed:
        failed = line(f"↑ {parent.study} failed ", (", ".join(parent.failed), BAD), ". ")
        return styled_text.wrapped(width, failed, lesson)
    if after := parent.study if parent else view.declaration.follows:
        return styled_text.wrapped(width, f"↑ Follows {after}. ", lesson)
    return []
