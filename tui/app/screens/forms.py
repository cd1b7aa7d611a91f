"""A form: fields on the left, and on the right what the focused one means."""

from collections.abc import Sequence
from itertools import groupby

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Static

from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import BAD, SOFT, Lines, line, spaced, wrapped
from tui.app.screens.base import Choice, Dialog, cancel
from tui.app.screens.files import BROWSE, PathInput
from tui.app.views.form import NAME, Field, Key, Values
from tui.app.widgets.picture import Picture
from tui.text import plain


class FieldInput(Input):
    def __init__(self, field: Field, value: str) -> None:
        # A space too many, left over from walking the steps, must not wipe out the name.
        super().__init__(plain(value), compact=True, select_on_focus=field.key != NAME)
        self.field = field


class PathField(FieldInput, PathInput):
    BINDINGS = PathInput.BINDINGS


class Fields(VerticalScroll, can_focus=False):
    BINDINGS = [
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]


class Form[Result](Dialog[Result]):
    AUTO_FOCUS = "FieldInput"

    def __init__(
        self, title: str, fields: Sequence[Field], values: Values, choices: Sequence[Choice] = ()
    ) -> None:
        paths = any(field.path for field in fields)
        choices = [Choice("enter", "Review", "review"), *[BROWSE] * paths, *choices, cancel()]
        super().__init__(title, choices, "-paths" if paths else "")
        self._fields, self._start_values = fields, values
        self._about = ""

    def body(self) -> ComposeResult:
        with Horizontal(id="form"):
            with Fields():
                for section, fields in groupby(self._fields, lambda field: field.section):
                    yield Static(styled_text.heading(section))
                    for field in fields:
                        value = self._start_values.get(field.key, field.value)
                        entry = (PathField if field.path else FieldInput)(field, value)
                        yield Horizontal(Static(line(field.label)), entry)
                yield from self.more_fields()
            yield VerticalScroll(Picture(self._draw, id="findings"))

    def more_fields(self) -> ComposeResult:
        yield from ()

    def findings(self, width: int) -> Lines:
        raise NotImplementedError

    def terms(self, text: str, width: int) -> Lines:
        """The meanings of the terms in what is said about the focused field."""
        return []

    def action_review(self) -> object:
        raise NotImplementedError

    def edits(self) -> dict[Key, str]:
        inputs = self.query(FieldInput)
        return {e.field.key: e.value for e in inputs if e.value != plain(e.field.value)}

    def redraw(self) -> None:
        self.query_one("#findings", Picture).show(self._draw)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        self._about = event.widget.field.about if isinstance(event.widget, FieldInput) else ""
        self.redraw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        entry, empty = event.input, [each for each in self.query(PathField) if not each.value]
        if isinstance(entry, PathField) and entry in empty and entry.field.path != "optional":
            entry.action_browse()
        elif required := [each for each in empty if each.field.path == "required"]:
            required[0].focus()
        else:
            self.action_review()

    def _draw(self, width: int) -> Lines:
        about = wrapped(width, (self._about, SOFT)) if self._about else []
        return spaced(self.findings(width), about, self.terms(self._about, width))


class StepForm(Form[Values]):
    """Returns the fields that were filled in. `problem` is why the last try was refused."""

    def __init__(self, title: str, fields: Sequence[Field], values: Values, problem: str) -> None:
        super().__init__(title, fields, values)
        self._problem = problem
        self.set_class(bool(problem), "-refused")

    def on_mount(self) -> None:
        if filled := [each for each in self.query(FieldInput) if each.value]:
            filled[0].focus()

    def findings(self, width: int) -> Lines:
        if not self._problem:
            return wrapped(width, "Enter on an empty field browses. ↑ and ↓ move.")
        return wrapped(width, ("✗ Nothing was signed. ", f"bold {BAD}"), self._problem)

    def action_review(self) -> None:
        self.dismiss({key: value.strip() for key, value in self.edits().items() if value.strip()})
