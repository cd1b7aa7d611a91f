"""An open ledger: four tabs over one view model, which is kept up with the file."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Footer

from ledger.errors import CheckFailed, Refused, Waiting
from relic_engine.views import StudyView
from tui.app.actions import ACTIONS, Action
from tui.app.screens.conversation import WAITING
from tui.app.screens.dialogs import notice
from tui.app.screens.flows import Flows
from tui.app.views.ladder import LadderView
from tui.app.widgets.checks import ChecksPane
from tui.app.widgets.chrome import TABS, Banner, NextBox, TopLine
from tui.app.widgets.grid import Grid
from tui.app.widgets.ladder import LadderPane, StudyChosen
from tui.app.widgets.study import StudyPane
from tui.app.widgets.timeline import TimelinePane
from tui.app.work.background import FAILURES, Stopped, Task, offload
from tui.app.work.checks import Answers
from tui.app.work.session import Session

_POLL_SECONDS = 0.5
_POLL_SECONDS_AT_WORK = 3
"""Agents sign an event for each episode, and drawing every new view would slow them."""
_PROGRESS_SECONDS = 0.2
_IN_FOOTER = ("next", "verify", "replay")
_FOCUS = {"ladder": "#ladder", "study": "Rail", "ledger": "RowList", "checks": "#checks"}
_BY_NAME = {action.name: action for action in ACTIONS}


class Workspace(Screen[None]):
    AUTO_FOCUS = "LadderPane"
    BINDINGS = [
        *(
            Binding(a.key, f"act('{a.name}')", a.title, show=a.name in _IN_FOOTER, id=a.name)
            for a in ACTIONS
        ),
        Binding("escape", "back", show=False, id="back"),
    ]

    def __init__(self, session: Session, view: LadderView, first_action: str | None) -> None:
        super().__init__()
        self._first_action = first_action
        self.session, self.view = session, view
        self.selected: str | None = None
        self.tab = TABS[0]
        self.task_under_way: Task | None = None
        self._flows = Flows(self)
        self._acting = False
        self._at: int | None = None
        self._trouble: str | None = None
        self._answers: Answers = {}
        self._offered: list[Action] = []
        self._polled = 0.0
        self._looking = asyncio.Lock()

    @property
    def study(self) -> StudyView | None:
        return self.view.study(self.selected)

    @property
    def writable(self) -> bool:
        return self.view.read_only is None and self.view.at is None

    def compose(self) -> ComposeResult:
        yield TopLine()
        yield Banner()
        with Container(id="tabs"):
            yield LadderPane(id="ladder")
            yield StudyPane(id="study")
            yield TimelinePane(self.session.matching, self.session.events, id="ledger")
            yield ChecksPane(id="checks")
        yield NextBox()
        yield Footer(compact=True)

    def on_mount(self) -> None:
        due = self.view.due(None)
        self.selected = due.name if due and due.recorded else None
        self._show()
        self.show_tab("study" if due and due.recorded else "ladder")
        if self._first_action and self.writable:
            self.action_act(self._first_action)
        self.set_interval(_POLL_SECONDS, self._poll)
        self.set_interval(
            _PROGRESS_SECONDS, lambda: self._show_next() if self.task_under_way else None
        )

    def on_screen_suspend(self) -> None:
        # A dialog that follows some work must not have that work still running behind it.
        self._show_next()

    def offers(self, action: Action) -> bool:
        study = self.study
        if action.needs_study and not (study and study.recorded):
            return False
        if action.own_only and not (study and study.run_by_user):
            return False
        if action.name == "next" and self.view.names and self.view.due(self.selected) is None:
            return False
        return self.writable or not action.writes

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "act" or self.offers(_BY_NAME[str(parameters[0])])

    def action_act(self, name: str) -> None:
        if name in TABS:
            self.show_tab(name)
        elif name == "close":
            self.app.call_later(self.app.run_action, "start")
        else:
            self._start(getattr(self._flows, name))

    def action_back(self) -> None:
        if self.task_under_way:
            self.task_under_way.stopping = True
        elif self._at is not None:
            self._travel(None, self.selected, "ledger")
        elif self.query_one(_FOCUS[self.tab]).has_focus:
            self.show_tab("ladder")
        else:
            self.show_tab(self.tab)

    async def on_study_chosen(self, event: StudyChosen) -> None:
        await self.go_to(event.name, "study" if event.opened else None, reload=False)

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        self._converse(lambda: self._flows.episode(event.cell), alone=False)

    def on_timeline_pane_travel(self, event: TimelinePane.Travel) -> None:
        if not self._acting:
            study = event.event.study
            self._travel(event.event.seq, study, "study" if study else "ladder")

    async def go_to(
        self, study: str | None, tab: str | None, page: str | None = None, *, reload: bool = True
    ) -> None:
        if reload or not self.view.study(study):
            await self.reload(study)
        if study != self.selected and self.view.study(study):
            self.selected = study
            self._show()
        if tab:
            self.show_tab(tab)
        if page:
            self.query_one(StudyPane).turn_to(page)

    def show_tab(self, tab: str) -> None:
        self.tab = tab
        for name in TABS:
            self.query_one(f"#{name}").display = name == tab
        self.query_one(TopLine).set_tab(tab)
        self.query_one(_FOCUS[tab]).focus()
        self._show_next()

    def show_answers(self, answers: Answers) -> None:
        self._answers = self._answers | answers
        self.query_one(ChecksPane).set_answers(self._answers, self.view.size)

    async def ask[Result](self, dialog: Screen[Result]) -> Result:
        return await self.app.push_screen_wait(dialog)

    async def perform[Result](self, label: str, call: Callable[[Task], Result]) -> Result:
        """Runs long work in a thread, showing its progress."""
        task = self.task_under_way = Task(label)
        try:
            return await offload(call, task)
        finally:
            # Also reached when the app quits, which must not wait for the games to finish.
            task.stopping, self.task_under_way = True, None

    async def reload(self, study: str | None = None) -> None:
        """Reads the ledger again, with the page that holds this study or the selected one."""
        async with self._looking:
            view, trouble = self.view, None
            try:
                view = await offload(self.session.look, study or self.selected, self._at)
            except FAILURES as error:
                trouble = str(error)
            if (view, trouble) != (self.view, self._trouble):
                if view.fault != self.view.fault:
                    self._answers = {q: a for q, a in self._answers.items() if not a[0].ok}
                self.view, self._trouble = view, trouble
                self.selected = study if view.study(study) else self.selected
                self._show()

    def _poll(self) -> None:
        task, now = self.task_under_way, time.monotonic()
        if not (self._looking.locked() or (task and now < self._polled + _POLL_SECONDS_AT_WORK)):
            self._polled = now
            self.run_worker(self.reload())

    def _start(self, flow: Callable[[], Awaitable[None]]) -> None:
        if not self._acting:
            self._acting = True
            self._converse(flow, alone=True)
        elif self.task_under_way:
            self.app.bell()

    @work
    async def _converse(self, flow: Callable[[], Awaitable[None]], alone: bool) -> None:
        try:
            await flow()
        except Stopped:
            self.notify("Stopped. Everything that was on record still is.")
        except Waiting as waiting:
            await self.reload()
            await self.ask(notice(WAITING, waiting))
        except FAILURES as error:
            kinds = ((Refused, "Refused"), (CheckFailed, "A check failed"))
            title = next((word for kind, word in kinds if isinstance(error, kind)), "Not done")
            self.app.push_screen(notice(title, error, "-refused"))
        await self.reload()
        self._acting = self._acting and not alone
        self._show_next()

    @work
    async def _travel(self, at: int | None, study: str | None, tab: str) -> None:
        self._at = at
        await self.go_to(study, tab)

    def _show(self) -> None:
        view = self.view
        if self.study is None:
            self.selected = view.page[0].name if view.page else None
        self.query_one(TopLine).set_view(view)
        self.query_one(Banner).set_view(view, self._trouble)
        self.query_one(LadderPane).set_view(view, self.selected)
        self.query_one(StudyPane).set_study(self.study)
        if view.at is None:
            self.query_one(TimelinePane).set_ledger(view.size, view.names)
        self.show_answers({})
        self._show_next()
        # The footer is built anew each time, which would slow the work that changes the view.
        if (offered := list(filter(self.offers, ACTIONS))) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def _show_next(self) -> None:
        box = self.query_one(NextBox)
        box.display = bool(self.task_under_way) or (self.writable and self.tab in TABS[:2])
        if self.task_under_way:
            box.set_task(self.task_under_way)
        else:
            box.set_due(self.view.due(self.selected), empty=not self.view.names)
