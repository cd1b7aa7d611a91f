"""Shown while a ledger is read and checked. It gives no verdict, and imports nothing heavy."""

import asyncio
from collections.abc import Callable

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Footer, Static

from relic_engine.playing import RunContext
from tui.app.drawing.styled_text import BAD, SOFT, line
from tui.app.screens.start import Opening
from tui.app.work.background import FAILURES, Task, offload


class OpeningScreen(Screen[None]):
    BINDINGS = [Binding("escape", "app.start", "Back", id="back")]

    def __init__(self, opening: Opening, context: RunContext) -> None:
        super().__init__()
        self._opening, self._path, self._run_context = opening, opening.path, context
        self._reading = Task("Checking")

    def compose(self) -> ComposeResult:
        yield Static(line(f"Checking {self._path.name}…"), id="checking")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._ticking = self.set_interval(0.2, self._tick)
        self.call_after_refresh(self._open)

    def on_unmount(self) -> None:
        self._reading.stopping = True

    def _tick(self) -> None:
        if done := self._reading.done:
            words = line(f"Checking {self._path.name}…", (f" {done:,} events so far", SOFT))
            self.query_one("#checking", Static).update(words)

    @work
    async def _open(self) -> None:
        try:
            workspace = await offload(self._read)
        except FAILURES as error:
            self._ticking.stop()
            words = line((f"Cannot open {self._path.name}. ", f"bold {BAD}"), str(error))
            self.query_one("#checking", Static).update(words)
        else:
            # Help or the palette may have been opened meanwhile.
            while self.app.screen is not self:
                await asyncio.sleep(0.05)
            self.app.switch_screen(workspace())

    def _read(self) -> Callable[[], Screen[None]]:
        from tui.app.screens.workspace import Workspace
        from tui.app.work.session import Session

        asked = self._opening
        session = Session(
            self._path,
            self._run_context,
            asked.seed,
            keep_seed=asked.keep_seed,
            ladder=not asked.own,
        )
        view = session.look(progress=self._reading.report)
        return lambda: Workspace(session, view, first_action="add" if asked.own else None)
