"""The ladder tab: one card for each study."""

from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.message import Message

from tui.app.drawing import ladder
from tui.app.views.ladder import Rung, common_context
from tui.app.widgets.picture import Picture


class RungChosen(Message):
    def __init__(self, name: str, opened: bool) -> None:
        super().__init__()
        self.name, self.opened = name, opened


class RungCard(Picture):
    rung: Rung | None = None
    _said_above: tuple[str, ...] = ()

    def set_rung(self, rung: Rung, selected: bool, said_above: tuple[str, ...]) -> None:
        shown = self.rung, self.has_class("-selected"), self._said_above
        if (rung, selected, said_above) == shown:
            return
        self.rung, self._said_above = rung, said_above
        self.border_title = ladder.title(rung, selected)
        self.set_class(selected, "-selected")
        self.show(partial(ladder.rung, rung, selected, said_above))

    def on_click(self, event: events.Click) -> None:
        if self.rung:
            self.post_message(RungChosen(self.rung.name, opened=event.chain > 1))


class LadderPane(VerticalScroll):
    BINDINGS = [
        Binding("enter", "open", "Open", id="open-study"),
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
    ]

    _names: tuple[str, ...] = ()
    _at = 0

    def compose(self) -> ComposeResult:
        yield Picture(id="common")

    def set_rungs(self, rungs: tuple[Rung, ...], selected: str | None) -> None:
        self._names = tuple(rung.name for rung in rungs)
        common, above = common_context(rungs), self.query_one("#common", Picture)
        above.display = bool(common)
        above.show(partial(ladder.common_context, common))
        cards = list(self.query(RungCard))
        added = [RungCard() for _ in rungs[len(cards) :]]
        self.mount_all(added)
        for at, card in enumerate([*cards, *added]):
            card.display = at < len(rungs)
            if card.display:
                card.set_rung(rungs[at], rungs[at].name == selected, common)
                self._at = at if rungs[at].name == selected else self._at
        self.on_show()

    def on_show(self) -> None:
        for card in self.query("RungCard.-selected"):
            self.call_after_refresh(self.scroll_to_widget, card, animate=False)

    def action_move(self, by: int) -> None:
        if 0 <= self._at + by < len(self._names):
            self.post_message(RungChosen(self._names[self._at + by], opened=False))

    def action_open(self) -> None:
        if self._names:
            self.post_message(RungChosen(self._names[self._at], opened=True))
