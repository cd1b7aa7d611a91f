"""Small dialogs: a message, a question, what will be signed, and a refusal."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Button, Input, Select

from ledger.errors import RULES
from ledger.store.files import expanded
from ledger.views.declaration import Difference
from tui.app.drawing import pages, styled_text
from tui.app.drawing.differences import differences
from tui.app.drawing.styled_text import BAD, NOTICE, SOFT, STRONG, Lines, line, spaced, wrapped
from tui.app.views import form
from tui.app.views.signing import Signing
from tui.app.widgets.picture import Draw, Picture
from tui.app.work.background import FAILURES, offload
from tui.app.work.forbidden import Refusal
from tui.text import plain

Result = TypeVar("Result")

_FRAME_ROWS = 5


class Choice(NamedTuple):
    key: str
    label: str
    action: str


class Dialog(ModalScreen[Result | None], Generic[Result]):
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

    def on_resize(self) -> None:
        # A stylesheet cannot say "as tall as its content, but leave room for the buttons".
        for body in self.query("#dialog > VerticalScroll, #form, Fields"):
            body.styles.max_height = max(1, self.size.height - _FRAME_ROWS)


def cancel(label: str = "Cancel") -> Choice:
    return Choice("esc", label, "dismiss(None)")


class Notice(Dialog[None]):
    BINDINGS = [Binding("enter,q", "dismiss(None)", show=False)]

    def __init__(self, title: str, draw: Draw, classes: str = "") -> None:
        super().__init__(title, [cancel("Close")], classes)
        self._draw = draw

    def body(self) -> ComposeResult:
        yield VerticalScroll(Picture(self._draw))


def notice(title: str, words: object, classes: str = "") -> Notice:
    return Notice(title, lambda width: styled_text.with_commands(width, str(words)), classes)


class Confirm(Dialog[bool]):
    BINDINGS = [Binding("enter,y", "dismiss(True)", show=False)]

    def __init__(self, signing: Signing) -> None:
        super().__init__(signing.title, [Choice("enter", "Sign it", "dismiss(True)"), cancel()])
        self.add_class("-final")
        self._signing = signing

    def body(self) -> ComposeResult:
        yield VerticalScroll(Picture(self._signed))

    def _signed(self, width: int) -> Lines:
        signing = self._signing
        final = wrapped(width, ("This cannot be undone. ", f"bold {NOTICE}"), signing.final)
        digest = styled_text.digest(width, "digest", signing.digest)
        return spaced([*final, *digest], pages.sections(signing.sections, width))


class Refused(Dialog[str]):
    BINDINGS = [
        Binding("s", "choose('successor')", show=False),
        Binding("i", "choose('what_if')", show=False),
    ]

    def __init__(
        self, refusal: Refusal, changes: Sequence[Difference], offers: Sequence[str]
    ) -> None:
        choices = {
            "successor": Choice("s", "Draft the successor", "choose('successor')"),
            "what_if": Choice("i", "What if…", "choose('what_if')"),
        }
        title = f"Refused by rule {refusal.violation.rule}"
        super().__init__(title, [*map(choices.__getitem__, offers), cancel("Close")], "-refused")
        self._refusal, self._changes, self._offers = refusal, changes, offers

    def body(self) -> ComposeResult:
        yield VerticalScroll(Picture(self._explained))

    def action_choose(self, offer: str) -> None:
        if offer in self._offers:
            self.dismiss(offer)

    def _explained(self, width: int) -> Lines:
        violation = self._refusal.violation
        since = f" (event {violation.since:,})" if violation.since else ""
        facts: list[tuple[str, styled_text.Part]] = [
            ("You tried to", f"{self._refusal.tried}."),
            ("The rule", (RULES[violation.rule], f"bold {BAD}")),
            ("Because", f"{violation.reason}{since}."),
            ("Instead", (violation.instead, STRONG)),
        ]
        lawful = [
            styled_text.heading("A successor would differ like this"),
            *differences(self._changes, width),
        ]
        unsigned = wrapped(width, ("Nothing was signed.", SOFT))
        return spaced(styled_text.listing(width, facts), lawful if self._changes else [], unsigned)


class Paths(Suggester):
    async def get_suggestion(self, value: str) -> str | None:
        return await offload(self._complete, value)

    def _complete(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        try:
            names = sorted(found.name for found in expanded(folder + slash).iterdir())
        except (OSError, ValueError, RuntimeError):
            return None
        return next((plain(folder + slash + n) for n in names if n.startswith(start)), None)


class Ask(Dialog[Result], Generic[Result]):
    """Asks for one line, and stays open, with what was typed, until `use` has accepted it."""

    def __init__(
        self,
        title: str,
        about: str,
        verb: str,
        use: Callable[[str], Result],
        *,
        value: str = "",
        paths: bool = False,
    ) -> None:
        super().__init__(title, [Choice("enter", verb, "submit"), cancel()])
        self._about, self._use, self._value, self._paths = about, use, value, paths
        self._submitting = False

    def body(self) -> ComposeResult:
        yield Picture(lambda width: wrapped(width, self._about))
        yield from self.inputs()
        yield Picture(id="complaint")

    def inputs(self) -> ComposeResult:
        suggester = Paths(use_cache=False, case_sensitive=True) if self._paths else None
        yield Input(plain(self._value), suggester=suggester)

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        if not self._submitting:
            self._submitting = True
            self._submit(self.query_one(Input).value)

    @work
    async def _submit(self, text: str) -> None:
        try:
            self.dismiss(await offload(self._use, text))
        except FAILURES as error:
            said = str(error)
            self.query_one("#complaint", Picture).show(lambda width: wrapped(width, (said, BAD)))
            self._submitting = False


class WhatIf(Ask[bool]):
    AUTO_FOCUS = "Input"

    def __init__(
        self,
        thresholds: Sequence[form.Field],
        first: form.Place,
        value: str,
        explore: Callable[[form.Place, str], None],
    ) -> None:
        about = (
            "Judge one gate by another threshold. The answer is signed into the ledger as an"
            " exploratory note. The verdict stays as it is."
        )
        super().__init__(
            "What if? (exploratory)",
            about,
            "Record and show",
            partial(self._run, explore),
            value=value,
        )
        self._thresholds, self._place = thresholds, first

    def inputs(self) -> ComposeResult:
        options = [(line(f"{each.label} {each.value}"), each.place) for each in self._thresholds]
        yield Select(options, value=self._place, allow_blank=False)
        yield from super().inputs()

    def on_mount(self) -> None:
        self.query_one(Input).border_title = "Another threshold"

    def on_select_changed(self) -> None:
        self._place = self.query_one(Select).selection or self._place
        self.query_one(Input).focus()

    def _run(self, explore: Callable[[form.Place, str], None], value: str) -> bool:
        explore(self._place, value)
        return True
