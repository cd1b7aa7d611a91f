"""What surrounds every tab: the top line, the banner, and the box that says what is next."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from ledger.wording import counted
from relic_engine.views import StudyView
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import FAINT, MAIN, NOTICE, SOFT, Lines, line
from tui.app.views.ladder import LadderView
from tui.app.views.wording import explain_step
from tui.app.widgets.picture import Picture
from tui.app.work.background import Task

TABS = ("ladder", "study", "ledger", "checks")


class TabLabel(Static):
    def __init__(self, number: int, tab: str) -> None:
        super().__init__(line((number, NOTICE), f" {tab.capitalize()}"))
        self.tab = tab

    async def on_click(self) -> None:
        await self.screen.run_action(f"act('{self.tab}')")


class TopLine(Horizontal):
    def compose(self) -> ComposeResult:
        yield Static("relic-ledger", id="brand")
        for number, tab in enumerate(TABS, 1):
            yield TabLabel(number, tab)
        yield Picture()

    def set_tab(self, tab: str) -> None:
        for label in self.query(TabLabel):
            label.set_class(label.tab == tab, "-active")

    def set_view(self, view: LadderView) -> None:
        self.query_one(Picture).show(partial(_summary, view))


def _summary(view: LadderView, width: int) -> Lines:
    kind = "secret draws" if view.seed is None else f"seed {view.seed}"
    parts = [view.path.name, counted(view.size, "event"), *([] if view.read_only else [kind])]
    while len(parts) > 1 and line(" · ".join(parts)).cell_length > width:
        parts.pop()
    return [line((" · ".join(parts), SOFT)).right(width)]


class Banner(Static):
    def set_view(self, view: LadderView, trouble: str | None) -> None:
        said: list[Content] = []
        if view.fault:
            shown = f". Read-only; only the {counted(view.size, 'event')} before it are shown."
            said.append(line(("FAILED ITS AUDIT  ", "bold"), view.fault.rstrip("."), shown))
        elif view.read_only:
            said.append(line(("READ-ONLY  ", "bold"), view.read_only))
        if trouble:
            said.append(line(("CANNOT READ  ", "bold"), trouble))
        if view.at is not None:
            words = f"As it stood after event {view.at:,} of {view.size:,}. Escape returns."
            said.append(line(("THE PAST  ", "bold"), words))
        said += [line(("NOTE  ", "bold"), remark) for remark in view.remarks]
        self.display = bool(said)
        self.set_class(bool(view.fault or trouble), "-fault")
        self.update(Content("\n").join(said))


class NextBox(Picture):
    async def on_click(self) -> None:
        await self.screen.run_action("act('next')")

    def set_due(self, due: StudyView | None, empty: bool) -> None:
        if due is None and not empty:
            self.border_title = line((" No step is left ", "bold"))
            self.show(_finished)
            return
        what, words = "start a study of your own", "Or press d to register a TOML file."
        if due:
            what = f"{due.name}: {due.step.words if due.step else 'register it'}"
            words = explain_step(due)
        self.border_title = line((" space ", f"bold reverse {NOTICE}"), (f" {what} ", "bold"))
        self.show(lambda width: styled_text.wrapped(width, words))

    def set_task(self, task: Task) -> None:
        state = "stopping" if task.stopping else "running"
        self.border_title = line(
            (f" {state} ", f"bold reverse {MAIN}"), (f" {task.label} ", "bold")
        )
        self.show(partial(progress, task))


def progress(task: Task, width: int) -> Lines:
    count = f" {task.done:,} of {task.total:,}" if task.total else ""
    room = max(1, min(60, width - 24))
    filled = min(room, room * task.done // task.total) if task.total else 0
    return [
        line(("━" * filled, MAIN), ("┈" * (room - filled), FAINT), count),
        *styled_text.wrapped(
            width, styled_text.key("escape"), (" stops it. Nothing on record is lost.", SOFT)
        ),
    ]


def _finished(width: int) -> Lines:
    return styled_text.wrapped(
        width,
        "Every study has ended. ",
        styled_text.key("v"),
        " verifies the signatures and rules, ",
        styled_text.key("p"),
        " replays, ",
        styled_text.key("s"),
        " drafts a successor and ",
        styled_text.key("a"),
        " starts a study of your own.",
    )
