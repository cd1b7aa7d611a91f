"""Small dialogs: a message, a question, what will be signed, and a refusal."""

from collections.abc import Callable, Sequence
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Input, OptionList, Select

from ledger.errors import RULES
from ledger.studies import Refusal
from ledger.views import Difference, Threshold
from relic_engine.views import Signing
from tui.app.drawing import pages, styled_text
from tui.app.drawing.differences import differences
from tui.app.drawing.styled_text import BAD, NOTICE, SOFT, STRONG, Lines, line, spaced, wrapped
from tui.app.screens.base import Choice, Dialog, cancel
from tui.app.screens.files import BROWSE, PathInput
from tui.app.views.wording import PRIORITY
from tui.app.widgets.picture import Draw, Picture
from tui.app.work.background import FAILURES, offload
from tui.text import plain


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
        digest = styled_text.digest(width, *signing.digest) if signing.digest else []
        programs = any(" > " in what for _, what in signing.sections.get("Arms", ()))
        return spaced(
            [*final, *digest],
            pages.sections(signing.sections, width),
            wrapped(width, (PRIORITY, SOFT)) if programs else [],
        )


class Choose(Dialog[int]):
    """Returns the position of the chosen option."""

    AUTO_FOCUS = "OptionList"

    def __init__(self, title: str, about: str, options: Sequence[str], classes: str = "") -> None:
        super().__init__(title, [Choice("enter", "Choose", "choose"), cancel()], classes)
        self._about, self._options = about, options

    def body(self) -> ComposeResult:
        yield Picture(lambda width: wrapped(width, self._about))
        yield OptionList(*map(line, self._options))

    def on_option_list_option_selected(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        self.dismiss(self.query_one(OptionList).highlighted)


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


class Ask[Result](Dialog[Result]):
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
        super().__init__(title, [Choice("enter", verb, "submit"), *[BROWSE] * paths, cancel()])
        self._about, self._use, self._value, self._paths = about, use, value, paths
        self._submitting = False

    def body(self) -> ComposeResult:
        yield Picture(lambda width: wrapped(width, self._about))
        yield from self.inputs()
        yield Picture(id="complaint")

    def inputs(self) -> ComposeResult:
        yield (PathInput if self._paths else Input)(plain(self._value))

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
        labels: dict[Threshold, str],
        first: Threshold,
        value: str,
        explore: Callable[[Threshold, str], object],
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
        self._labels, self._threshold = labels, first

    def inputs(self) -> ComposeResult:
        options = [(line(f"{label} {each.value}"), each) for each, label in self._labels.items()]
        yield Select(options, value=self._threshold, allow_blank=False)
        yield from super().inputs()

    def on_mount(self) -> None:
        self.query_one(Input).border_title = "Another threshold"

    def on_select_changed(self) -> None:
        self._threshold = self.query_one(Select).selection or self._threshold
        self.query_one(Input).focus()

    def _run(self, explore: Callable[[Threshold, str], object], value: str) -> bool:
        explore(self._threshold, value)
        return True
