"""The study tab: the steps on the left, and the page of the chosen one."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ledger.format import CONFIRMATION
from ledger.wording import sentence
from relic_engine.views import StudyView
from tui.app.actions import LOCKED
from tui.app.drawing import judgement, pages, styled_text
from tui.app.drawing.styled_text import FAINT, GOOD, NOTICE, SOFT, Lines, line
from tui.app.widgets.grid import Grid
from tui.app.widgets.picture import Picture

_MARKS = {"done": ("✓", GOOD), "next": ("▶", NOTICE), "later": ("·", SOFT), "skipped": ("-", FAINT)}
_MARK_WORDS = {"done": "done", "next": "next", "later": "to come", "skipped": "not taken"}


class Rail(OptionList):
    BINDINGS = [
        Binding("k", "cursor_up", show=False),
        Binding("j", "cursor_down", show=False),
        Binding("right,l", "enter_page", show=False),
        Binding("pageup", "scroll_page(-1)", show=False),
        Binding("pagedown", "scroll_page(1)", show=False),
    ]

    def action_enter_page(self) -> None:
        grid = self.screen.query_one(Grid)
        (grid if grid.view else self.screen.query_one("#page")).focus()

    def action_scroll_page(self, by: int) -> None:
        page = self.screen.query_one("#page")
        page.scroll_relative(y=by * (page.size.height - 1), animate=False)


class Page(VerticalScroll):
    BINDINGS = [Binding("left,h", "leave", show=False)]

    def action_leave(self) -> None:
        self.screen.query_one(Rail).focus()

    def on_grid_left(self) -> None:
        self.action_leave()


class StudyPane(Horizontal):
    study: StudyView | None = None
    page = "register"

    def compose(self) -> ComposeResult:
        yield Rail()
        with Page(id="page"):
            yield Picture(id="above")
            yield Grid()
            yield Picture(id="below")
        with VerticalScroll(id="standing", can_focus=False) as standing:
            standing.border_title = "Where it stands"
            yield Picture()

    @property
    def _pages(self) -> list[str]:
        return [*self.study.phases, pages.NOTES] if self.study else []

    def set_study(self, study: StudyView | None) -> None:
        before, self.study = self.study, study
        rail = self.query_one(Rail)
        rail.border_title = line((study.name if study else "No study", "bold"))
        if study is not before:
            with rail.prevent(OptionList.OptionHighlighted):
                rail.set_options(_options(study) if study else [])
                rail.highlighted = self._pages.index(self.page) if self.page in self._pages else 0
        self.query_one("#standing Picture", Picture).show(partial(_standing, study))
        if _position(study) != _position(before):
            self.turn_to(study.recorded.latest if study and study.recorded else "register")
        else:
            self._show_page()

    def turn_to(self, page: str) -> None:
        self.page = page
        rail = self.query_one(Rail)
        with rail.prevent(OptionList.OptionHighlighted):
            rail.highlighted = self._pages.index(page) if self.study else None
        self.query_one(Page).scroll_home(animate=False, immediate=True)
        self._show_page()

    def on_option_list_option_highlighted(self) -> None:
        # Not the message's own option: a step may have turned the page since it was posted.
        at = self.query_one(Rail).highlighted or 0
        if at < len(self._pages) and self._pages[at] != self.page:
            self.turn_to(self._pages[at])

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_id in self._pages:
            self.query_one(Rail).action_enter_page()
        else:
            await self.screen.run_action(f"act('{event.option_id}')")

    def _show_page(self) -> None:
        study, page = self.study, self.page
        word = f"  {_MARK_WORDS[study.phases[page]]}" if study and page in study.phases else ""
        self.query_one(Page).border_title = line((sentence(page), "bold"), (word, SOFT))
        for name, draw in (("#above", pages.above_grid), ("#below", pages.below_grid)):
            self.query_one(name, Picture).show(partial(draw, study, page) if study else _no_study)
        grid = self.query_one(Grid)
        had_focus = grid.has_focus
        grid.set_view(study.recorded.grids.get(page) if study and study.recorded else None)
        if had_focus and grid.view is None:
            self.query_one(Rail).focus()


def _options(study: StudyView) -> list[Option]:
    notes = study.recorded.verdict.notes if study.recorded else 0
    locked = [a for a in LOCKED if CONFIRMATION in study.phases or a.name != "open_confirmation"]
    return [
        *(Option(line(_MARKS[mark], f" {phase}"), phase) for phase, mark in study.phases.items()),
        Option(line(f"  notes {notes or ''}"), pages.NOTES),
        Option(" ", disabled=True),
        Option(line(("Try to", SOFT)), disabled=True),
        *(Option(line(styled_text.key(a.key), (f" {a.title}", SOFT)), a.name) for a in locked),
    ]


def _position(study: StudyView | None) -> object:
    return study and (study.name, study.recorded and study.recorded.moved_at)


def _no_study(width: int) -> Lines:
    return []


def _standing(study: StudyView | None, width: int) -> Lines:
    if study is None:
        return []
    title = styled_text.wrapped(width, (study.declaration.title or study.name, "bold"))
    if study.recorded is None:
        return styled_text.spaced(
            title, styled_text.wrapped(width, ("Not registered yet.", NOTICE))
        )
    return styled_text.spaced(
        title,
        judgement.brief_verdict(study.recorded, width),
        judgement.seals(study.recorded, width),
    )
