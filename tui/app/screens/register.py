"""The last chance to edit a declaration. Every keystroke is a dry run of registering."""

import asyncio
from functools import partial
from pathlib import Path
from typing import NamedTuple

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Select, Static

from ledger.store import expanded
from tui.app.drawing import styled_text
from tui.app.drawing.differences import differences
from tui.app.drawing.styled_text import BAD, GOOD, NOTICE, SOFT, Lines, line, wrapped
from tui.app.screens.base import Choice
from tui.app.screens.dialogs import Ask, Choose, Confirm
from tui.app.screens.forms import FieldInput, Form
from tui.app.views.form import REPEATS, Values
from tui.app.views.wording import terms_in
from tui.app.widgets.chrome import progress
from tui.app.work import registering
from tui.app.work.background import FAILURES, Stopped, Task, offload
from tui.app.work.registering import Checked, Template
from tui.app.work.session import Session
from tui.text import plain


class Agreed(NamedTuple):
    checked: Checked
    evaluator: str | None


class RegisterForm(Form[Agreed]):
    BINDINGS = [
        Binding("escape", "back", show=False),
        Binding("ctrl+r", "rehearse", show=False, id="rehearse"),
        Binding("ctrl+s", "save", show=False, id="save"),
    ]

    def __init__(self, session: Session, template: Template) -> None:
        choices = [Choice("^r", "Rehearse", "rehearse"), Choice("^s", "Save", "save")]
        super().__init__(template.title, template.fields, template.values, choices)
        self._session, self._template = session, template
        self._turn = asyncio.Lock()
        self._values: Values | None = None
        self._checked: Checked | None = None
        self._problem = ""
        self._epochs = 1
        self._forecast: list[str] = []
        self._rehearsal: Task | None = None

    def more_fields(self) -> ComposeResult:
        if self._template.evaluators:
            yield Static(styled_text.heading("Evaluator"))
            named = [(line(name), name) for name in self._template.evaluators]
            yield Select(named, prompt="This machine", compact=True)

    def on_mount(self) -> None:
        self.set_interval(0.2, lambda: self.redraw() if self._rehearsal else None)

    def on_unmount(self) -> None:
        if self._rehearsal:
            self._rehearsal.stopping = True

    def on_input_changed(self) -> None:
        self.run_worker(self._validate())

    def on_select_changed(self) -> None:
        self.query(FieldInput).last().focus()

    def action_back(self) -> None:
        if self._rehearsal:
            self._rehearsal.stopping = True
        else:
            self.dismiss(None)

    @work
    async def action_review(self) -> None:
        checked = await self._validate()
        if checked is None or self.app.screen is not self:
            return
        signed = await self.app.push_screen(Confirm(checked.signing), wait_for_dismiss=True)
        if signed:
            chosen = [select.selection for select in self.query(Select)]
            self.dismiss(Agreed(checked, chosen[0] if chosen else None))

    @work
    async def action_rehearse(self) -> None:
        checked = await self._validate()
        if checked is None or self._rehearsal:
            return
        assumed: registering.Assumptions = {}
        if self._template.run_by_user:
            about = (
                "What are this study's chances? Give the baseline's accuracy that you expect, and"
                " by how much you expect the candidate to beat it."
            )
            ask = Ask("Rehearse", about, "Simulate", registering.assumptions, value="0.7 0.05")
            given = await self.app.push_screen_wait(ask)
            if not (assumed := given or {}):
                return
        task = self._rehearsal = Task("Rehearsing")
        rehearse = partial(registering.rehearse, self._session, checked, assumed, task)
        try:
            try:
                said = await offload(rehearse, False)
            except registering.Costly as cost:
                question = Choose("Rehearse", str(cost), ["Play them"])
                agreed = await self.app.push_screen_wait(question) is not None
                said = await offload(rehearse, True) if agreed else []
        except Stopped:
            said = []
        except FAILURES as error:
            said = [str(error)]
        self._forecast, self._rehearsal = said if checked is self._checked else [], None
        self.redraw()

    def action_save(self) -> None:
        values = self.edits()

        def save(path: str) -> Path:
            return registering.write_new(expanded(path), self._template.text(values))

        def saved(path: Path | None) -> None:
            if path:
                self.notify(plain(f"Saved {path}. Press d to register it."), markup=False)

        about = "Write this declaration to a new file, to change its arms or gates in an editor."
        self.app.push_screen(Ask("Save as TOML", about, "Save", save, value="study.toml"), saved)

    def findings(self, width: int) -> Lines:
        changes: Lines = []
        if self._checked and self._checked.differences:
            changes = [
                styled_text.heading(f"Differs from {self._template.base_name}"),
                *differences(self._checked.differences, width),
            ]
        forecast = [
            each for said in self._forecast for each in styled_text.hanging(width, "· ", said)
        ]
        if self._rehearsal:
            forecast = progress(self._rehearsal, width)
        if forecast:
            basis = "made-up results" if self._template.run_by_user else "practice worlds"
            forecast.insert(0, styled_text.heading(f"Rehearsal on {basis}"))
        return styled_text.spaced(self._validity(width), forecast, changes)

    def terms(self, text: str, width: int) -> Lines:
        return [] if self._template.run_by_user else styled_text.definitions(width, terms_in(text))

    def _validity(self, width: int) -> Lines:
        if self._problem:
            return wrapped(width, ("✗ not valid. ", f"bold {BAD}"), self._problem)
        if self._values is None:
            return [line(("· checking", SOFT))]
        if self._checked is None:
            return wrapped(width, "Name the file of items, or press Enter there to browse.")
        drawn = wrapped(width, ("✓ valid. ", f"bold {GOOD}"), "Nothing is signed yet.")
        for warning in self._checked.preview.warnings:
            drawn += wrapped(width, ("! warning. ", f"bold {NOTICE}"), warning)
        return drawn

    def _fill_repeats(self, epochs: int) -> None:
        """Follows the epochs of the items' log, unless the user typed another number."""
        for each in self.query(FieldInput):
            if each.field.key == REPEATS and each.value == str(self._epochs):
                each.value = str(epochs)
        self._epochs = epochs

    async def _validate(self) -> Checked | None:
        async with self._turn:
            while self.is_attached and (values := self.edits()) != self._values:
                try:
                    checked = await offload(
                        registering.check, self._session, self._template, values
                    )
                    self._checked, self._problem = checked, ""
                    if checked:
                        self._fill_repeats(checked.epochs)
                except FAILURES as error:
                    self._checked, self._problem = None, str(error)
                self._values, self._forecast = values, []
                for each in self.query(FieldInput):
                    each.set_class(each.field.key in values, "-edited")
                self.set_class(bool(self._problem), "-refused")
                self.redraw()
            return self._checked
