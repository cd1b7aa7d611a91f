"""The frame of every dialog."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button

from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import line

_FRAME_ROWS = 5


class Choice(NamedTuple):
    key: str
    label: str
    action: str


class Dialog[Result](ModalScreen[Result | None]):
    """A titled box with a row of buttons, each of which shows its key. Escape closes it."""

    BINDINGS = [Binding("escape", "dismiss(None)", show=False)]

    def __init__(self, title: str, choices: Sequence[Choice], classes: str = "") -> None:
        super().__init__(classes=classes)
        self._heading, self._choices = title, choices

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = line((self._heading, "bold"))
            yield from self.body()
            with Horizontal(id="choices"):
                for choice in self._choices:
                    label = line(styled_text.key(choice.key), f" {choice.label}")
                    button = Button(label, action=f"screen.{choice.action}", compact=True)
                    button.can_focus = False
                    yield button

    async def action_on_field(self, action: str) -> None:
        """Runs an action of the focused field, for a button."""
        if self.focused:
            await self.focused.run_action(action)

    def on_resize(self) -> None:
        # A stylesheet cannot say "as tall as its content, but leave room for the buttons".
        for body in self.query("#dialog > VerticalScroll, #form, Fields"):
            body.styles.max_height = max(1, self.size.height - _FRAME_ROWS)


def cancel(label: str = "Cancel") -> Choice:
    return Choice("esc", label, "dismiss(None)")
