"""The checks tab: four questions, each with its own answer."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import VerticalScroll

from ledger.views import Answer
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import BAD, GOOD, NOTICE, SOFT, Lines, line
from tui.app.widgets.picture import Picture
from tui.app.work.checks import Answers

_QUESTIONS = {
    "intact": ("Are these the bytes that were signed, all of them?", "v", "verify"),
    "lawful": ("Was the protocol followed?", "v", "verify"),
    "witnessed": ("Has an outside party signed or dated it?", "v", "verify"),
    "reproduced": ("Does playing again give the same results?", "p", "replay"),
}


class ChecksPane(VerticalScroll):
    def compose(self) -> ComposeResult:
        for name, (question, _, _) in _QUESTIONS.items():
            card = Picture(id=name, classes="card")
            card.border_title = line(
                (name.capitalize(), "bold $foreground"), (f"  {question}", SOFT)
            )
            yield card

    def set_answers(self, answers: Answers, size: int) -> None:
        for name in _QUESTIONS:
            self.query_one(f"#{name}", Picture).show(
                partial(_answer, name, answers.get(name), size)
            )


def _answer(name: str, given: tuple[Answer, int] | None, size: int, width: int) -> Lines:
    _, key, command = _QUESTIONS[name]
    if given is None:
        return [line(("· not checked  ", SOFT), "Press ", styled_text.key(key), f" to {command}.")]
    answer, covered = given
    # Having no witness is a limit of the record, not a fault in it.
    no = NOTICE if name == "witnessed" else BAD
    mark, style = {True: ("✓", GOOD), False: ("✗", no), None: ("·", SOFT)}[answer.ok]
    stale = f" This covers events 1 to {covered:,} only." if answer.ok and covered < size else ""
    label = styled_text.fit((f"{mark} {answer.word}", f"bold {style}"), 15)
    drawn = styled_text.hanging(width, label, answer.detail, (stale, NOTICE))
    if name == "witnessed" and not answer.ok:
        indent = " " * label.cell_length
        drawn += styled_text.hanging(
            width, indent, "Press ", styled_text.key("u"), " to name a key you trust."
        )
    return drawn
