"""The ladder tab: one card for each study."""

from functools import partial

from textual import events
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.message import Message

from tui.app.drawing import ink, ladder
from tui.app.views.ladder import Rung
from tui.app.widgets.picture import Picture


class RungChosen(Message):
    def __init__(self, name: str, opened: bool) -> None:
        super().__init__()
        self.name, self.opened = name, opened


class RungCard(Picture):
    rung: Rung | None = None

    def set_rung(self, rung: Rung, selected: bool) -> None:
        if (rung, selected) == (self.rung, self.has_class("-selected")):
            return
        self.rung = rung
        mark, title = "▶ " * selected, rung.declaration.title
        self.border_title = ink.line((mark + rung.name, "bold"), f"  {title}" if title else "")
        state = "not registered"
        if rung.study:
            state = f"next: {rung.study.step.words}" if rung.study.step else "ended"
        self.border_subtitle = ink.line(state)
        self.set_class(selected, "-selected")
        self.show(partial(ladder.rung, rung))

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

    def set_rungs(self, rungs: tuple[Rung, ...], selected: str | None) -> None:
        self._names = tuple(rung.name for rung in rungs)
        cards = list(self.query(RungCard))
        added = [RungCard() for _ in rungs[len(cards) :]]
        self.mount_all(added)
        for at, card in enumerate([*cards, *added]):
            card.display = at < len(rungs)
            if card.display:
                card.set_rung(rungs[at], rungs[at].name == selected)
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
