"""A rung: what it learned from its parent, how far it has got, and its verdict."""

from relic_engine.studies.runner import PHASES
from tui.app.drawing import ink, judgement
from tui.app.drawing.ink import BAD, FAINT, GOOD, NOTICE, SOFT, Lines, line
from tui.app.views.ladder import Rung

MARKS = {"done": ("✓", GOOD), "next": ("▶", NOTICE), "later": ("·", SOFT), "skipped": ("-", FAINT)}


def rung(view: Rung, width: int) -> Lines:
    roomy, question = width >= 110, view.declaration.question
    asked = ink.wrapped(width, (question, "italic")) if question else []
    if view.study is None:
        return [
            *(_lesson(view, width) or asked),
            *(asked if roomy and view.declaration.lesson else []),
        ]
    verdict = judgement.verdict(view.study.verdict, width, brief=True)
    if not roomy:
        return [*_lesson(view, width), *verdict]
    marks = (MARKS[view.study.marks[phase]] for phase in PHASES)
    walk = [
        (f"{mark} {phase}  ", style) for phase, (mark, style) in zip(PHASES, marks, strict=True)
    ]
    return ink.spaced([*_lesson(view, width), *asked], [line(*walk)], verdict)


def _lesson(view: Rung, width: int) -> Lines:
    parent, lesson = view.study.verdict.parent if view.study else None, view.declaration.lesson
    if parent and parent.failed:
        failed = line(f"↑ {parent.study} failed ", (", ".join(parent.failed), BAD), ". ")
        return ink.wrapped(width, failed, lesson)
    if after := parent.study if parent else view.declaration.follows:
        return ink.wrapped(width, f"↑ Follows {after}. ", lesson)
    return []
