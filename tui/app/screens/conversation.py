"""What every action's conversation needs: work in a thread, then a dialog, then more work."""

from collections.abc import Callable
from typing import Protocol

from textual.screen import Screen

from ledger.errors import BadInput
from relic_engine.api import Ledger
from relic_engine.views import Recorded, StudyView
from tui.app.screens.dialogs import notice
from tui.app.views.ladder import LadderView
from tui.app.work.background import Task, offload
from tui.app.work.checks import Answers
from tui.app.work.session import Session

WAITING = "Waiting for an outside party"


class Host(Protocol):
    """The screen from which conversations start."""

    session: Session
    view: LadderView
    selected: str | None

    @property
    def writable(self) -> bool: ...

    async def ask[Result](self, dialog: Screen[Result]) -> Result: ...

    async def perform[Result](self, label: str, call: Callable[[Task], Result]) -> Result: ...

    async def go_to(self, study: str | None, tab: str, page: str | None = None) -> None: ...

    def show_answers(self, answers: Answers) -> None: ...


class Conversation:
    def __init__(self, host: Host) -> None:
        self.host, self.session, self.ask = host, host.session, host.ask

    def chosen(self) -> tuple[StudyView, Recorded]:
        study = self.host.view.study(self.host.selected)
        if study is None or study.recorded is None:
            raise BadInput("Choose a study that is registered first.")
        return study, study.recorded

    async def call_service(self, label: str, call: Callable[[Ledger], object]) -> None:
        """Calls the service in a thread, and then shows its warnings."""

        def run(task: Task) -> list[str]:
            call(self.session.book_for(task))
            return task.warnings

        if warnings := await self.host.perform(label, run):
            await self.ask(notice("Done, with a warning", " ".join(warnings)))

    async def say_what_to_send(self, name: str) -> None:
        if needed := await offload(self.session.what_to_send, name):
            await self.ask(notice(WAITING, needed))
