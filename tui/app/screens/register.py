"""The last chance to edit sizes and thresholds. Every keystroke is a dry run of registering."""

import asyncio
from itertools import groupby
from typing import NamedTuple

from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Select, Static

from ledger.store.files import expanded
from tui.app.drawing import styled_text
from tui.app.drawing.differences import differences
from tui.app.drawing.styled_text import BAD, GOOD, SOFT, Lines, line, wrapped
from tui.app.screens.dialogs import Ask, Choice, Confirm, Dialog, cancel
from tui.app.views import form
from tui.app.widgets.chrome import progress
from tui.app.widgets.picture import Picture
from tui.app.work import registering
from tui.app.work.background import FAILURES, Stopped, Task, offload
from tui.app.work.registering import Checked, Template
from tui.app.work.session import Session
from tui.text import plain


class Agreed(NamedTuple):
    checked: Checked
    evaluator: str | None


class FieldInput(Input):
    def __init__(self, field: form.Field, value: str) -> None:
        # A space too many, left over from walking the steps, must not wipe out the name.
        super().__init__(plain(value), compact=True, select_on_focus=field.place != form.NAME)
        self.field = field


class Fields(VerticalScroll, can_focus=False):
    BINDINGS = [
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]


class RegisterForm(Dialog[Agreed]):
    AUTO_FOCUS = "FieldInput"
    BINDINGS = [
        Binding("escape", "back", show=False),
        Binding("ctrl+r", "rehearse", show=False, id="rehearse"),
        Binding("ctrl+s", "save", show=False, id="save"),
    ]

    def __init__(self, session: Session, template: Template) -> None:
        title = f"Register {template.declaration.name}"
        if template.parent:
            title = f"A successor to {template.parent.name}"
        rehearse = [Choice("^r", "Rehearse", "rehearse")] if template.declaration.runner else []
        choices = [
            Choice("enter", "Review", "review"),
            *rehearse,
            Choice("^s", "Save TOML", "save"),
        ]
        super().__init__(title, [*choices, cancel()])
        self._session, self._template = session, template
        self._turn = asyncio.Lock()
        self._values: dict[form.Place, str] | None = None
        self._checked: Checked | None = None
        self._problem = ""
        self._about = ""
        self._forecast: list[str] = []
        self._rehearsal: Task | None = None

    def body(self) -> ComposeResult:
        template = self._template
        with Horizontal(id="form"):
            with Fields():
                for section, fields in groupby(
                    form.fields(template.declaration), lambda f: f.section
                ):
                    yield Static(styled_text.heading(section))
                    for field in fields:
                        value = template.values.get(field.place, field.value)
                        yield Horizontal(Static(line(field.label)), FieldInput(field, value))
                if template.evaluators:
                    yield Static(styled_text.heading("Evaluator"))
                    named = [(line(name), name) for name in template.evaluators]
                    yield Select(named, prompt="This machine", compact=True)
            yield VerticalScroll(Picture(self._findings, id="findings"))

    def on_mount(self) -> None:
        self.set_interval(0.2, lambda: self._redraw() if self._rehearsal else None)

    def on_unmount(self) -> None:
        if self._rehearsal:
            self._rehearsal.stopping = True

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._about = event.widget.field.about if isinstance(event.widget, FieldInput) else ""
        self._redraw()

    def on_input_changed(self) -> None:
        self.run_worker(self._validate())

    def on_select_changed(self) -> None:
        self.query(FieldInput).last().focus()

    def on_input_submitted(self) -> None:
        self.action_review()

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
        if checked is None or self._rehearsal or not checked.declaration.runner:
            return
        task = self._rehearsal = Task("Rehearsing")
        try:
            said = await offload(registering.rehearse, self._session, checked.declaration, task)
        except Stopped:
            said = []
        except FAILURES as error:
            said = [str(error)]
        self._forecast, self._rehearsal = said if checked is self._checked else [], None
        self._redraw()

    def action_save(self) -> None:
        values = self._edits()

        def save(path: str) -> str:
            registering.save(self._template, values, expanded(path))
            return path

        def saved(path: str | None) -> None:
            if path:
                self.notify(plain(f"Saved {path}. Press d to register it."), markup=False)

        about = "Write this declaration to a new file, to change its arms or gates in an editor."
        self.app.push_screen(Ask("Save as TOML", about, "Save", save, value="study.toml"), saved)

    def _edits(self) -> dict[form.Place, str]:
        inputs = self.query(FieldInput)
        return {
            each.field.place: each.value for each in inputs if each.value != plain(each.field.value)
        }

    async def _validate(self) -> Checked | None:
        async with self._turn:
            values = self._edits()
            if values != self._values:
                try:
                    checked = await offload(
                        registering.check, self._session, self._template, values
                    )
                    self._checked, self._problem = checked, ""
                except FAILURES as error:
                    self._checked, self._problem = None, str(error)
                self._values, self._forecast = values, []
                for each in self.query(FieldInput):
                    each.set_class(each.field.place in values, "-edited")
                self.set_class(self._checked is None, "-refused")
                self._redraw()
            return self._checked

    def _redraw(self) -> None:
        self.query_one("#findings", Picture).show(self._findings)

    def _findings(self, width: int) -> Lines:
        checked, template = self._checked, self._template
        state = [line(("· checking", SOFT))]
        if checked:
            state = wrapped(width, ("✓ valid. ", f"bold {GOOD}"), "Nothing is signed yet.")
            for warning in checked.warnings:
                state += wrapped(width, ("! warning. ", f"bold {styled_text.NOTICE}"), warning)
        elif self._problem:
            state = wrapped(width, ("✗ not valid. ", f"bold {BAD}"), self._problem)
        changes: Lines = []
        if checked and checked.differences:
            base = template.parent.name if template.parent else "the file"
            changes = [
                styled_text.heading(f"Differs from {base}"),
                *differences(checked.differences, width),
            ]
        forecast = [
            each for said in self._forecast for each in styled_text.hanging(width, "· ", said)
        ]
        if self._rehearsal:
            forecast = progress(self._rehearsal, width)
        if forecast:
            forecast.insert(0, styled_text.heading("Rehearsal on practice worlds"))
        about = wrapped(width, (self._about, SOFT)) if self._about else []
        return styled_text.spaced(state, forecast, changes, about)
