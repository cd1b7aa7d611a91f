"""The ladder tab: one card for each study, a page of them at a time."""

from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.message import Message

from relic_engine.views import StudyView
from tui.app.drawing import ladder
from tui.app.views.ladder import STUDIES_PER_PAGE, LadderView, common_context
from tui.app.widgets.picture import Picture


class StudyChosen(Message):
    def __init__(self, name: str, opened: bool) -> None:
        super().__init__()
        self.name, self.opened = name, opened


class StudyCard(Picture):
    study: StudyView | None = None
    _said_above: tuple[str, ...] = ()

    def set_study(self, study: StudyView, selected: bool, said_above: tuple[str, ...]) -> None:
        shown = self.study, self.has_class("-selected"), self._said_above
        if (study, selected, said_above) == shown:
            return
        self.study, self._said_above = study, said_above
        self.border_title = ladder.title(study, selected)
        self.set_class(selected, "-selected")
        self.show(partial(ladder.card, study, selected, said_above))

    def on_click(self, event: events.Click) -> None:
        if self.study:
            self.post_message(StudyChosen(self.study.name, opened=event.chain > 1))


class LadderPane(VerticalScroll):
    BINDINGS = [
        Binding("enter", "open", "Open", id="open-study"),
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("left,h", f"move(-{STUDIES_PER_PAGE})", show=False),
        Binding("right,l", f"move({STUDIES_PER_PAGE})", show=False),
    ]

    _names: tuple[str, ...] = ()
    _at = 0

    def compose(self) -> ComposeResult:
        yield Picture(id="common")

    def set_view(self, view: LadderView, selected: str | None) -> None:
        self._names = view.names
        self._at = view.names.index(selected) if selected in view.names else 0
        common, above = common_context(view.page), self.query_one("#common", Picture)
        above.display = bool(common) or view.is_new or len(view.page) < len(view.names)
        above.show(partial(ladder.heading, view, common))
        cards = list(self.query(StudyCard))
        added = [StudyCard() for _ in view.page[len(cards) :]]
        self.mount_all(added)
        for at, card in enumerate([*cards, *added]):
            card.display = at < len(view.page)
            if card.display:
                card.set_study(view.page[at], view.page[at].name == selected, common)
        self.on_show()

    def on_show(self) -> None:
        for card in self.query("StudyCard.-selected"):
            self.call_after_refresh(self.scroll_to_widget, card, animate=False)

    def action_move(self, by: int) -> None:
        if self._names:
            self._at = max(0, min(self._at + by, len(self._names) - 1))
            self.post_message(StudyChosen(self._names[self._at], opened=False))

    def action_open(self) -> None:
        if self._names:
            self.post_message(StudyChosen(self._names[self._at], opened=True))
