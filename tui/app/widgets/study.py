"""The study tab: the steps on the left, and the page of the chosen one."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from tui.app.actions import LOCKED
from tui.app.drawing import judgement, pages, styled_text
from tui.app.drawing.styled_text import FAINT, GOOD, NOTICE, SOFT, Lines, line
from tui.app.views.ladder import Rung
from tui.app.views.study import Mark
from tui.app.views.wording import PHASES, sentence
from tui.app.widgets.grid import Grid
from tui.app.widgets.picture import Picture

_PAGES = (*PHASES, pages.NOTES)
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
    rung: Rung | None = None
    phase = PHASES[0]

    def compose(self) -> ComposeResult:
        yield Rail(
            *(Option(page, page) for page in _PAGES),
            Option(" ", disabled=True),
            Option(line(("Try to", SOFT)), disabled=True),
            *(Option(line(styled_text.key(a.key), (f" {a.title}", SOFT)), a.name) for a in LOCKED),
        )
        with Page(id="page"):
            yield Picture(id="above")
            yield Grid()
            yield Picture(id="below")
        with VerticalScroll(id="standing", can_focus=False) as standing:
            standing.border_title = "Where it stands"
            yield Picture()

    def set_rung(self, rung: Rung | None) -> None:
        before, self.rung = self.rung, rung
        rail = self.query_one(Rail)
        rail.border_title = line((rung.name if rung else "No study", "bold"))
        for phase in PHASES:
            mark, style = _MARKS[self._mark(phase)]
            rail.replace_option_prompt(phase, line((mark, style), f" {phase}"))
        notes = rung.study.verdict.notes if rung and rung.study else 0
        rail.replace_option_prompt(pages.NOTES, line(f"  notes {notes or ''}"))
        self.query_one("#standing Picture", Picture).show(partial(_standing, rung))
        if _position(rung) != _position(before):
            self.turn_to(rung.study.latest if rung and rung.study else PHASES[0])
        else:
            self._show_page()

    def turn_to(self, phase: str) -> None:
        self.phase = phase
        rail = self.query_one(Rail)
        with rail.prevent(OptionList.OptionHighlighted):
            rail.highlighted = _PAGES.index(phase)
        self.query_one(Page).scroll_home(animate=False, immediate=True)
        self._show_page()

    def on_option_list_option_highlighted(self) -> None:
        # Not the message's own option: a step may have turned the page since it was posted.
        at = self.query_one(Rail).highlighted or 0
        if at < len(_PAGES) and _PAGES[at] != self.phase:
            self.turn_to(_PAGES[at])

    async def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_id in _PAGES:
            self.query_one(Rail).action_enter_page()
        else:
            await self.screen.run_action(f"act('{event.option_id}')")

    def _mark(self, phase: str) -> Mark:
        if self.rung and self.rung.study:
            return self.rung.study.marks[phase]
        return "next" if self.rung and phase == PHASES[0] else "later"

    def _show_page(self) -> None:
        rung, phase, page = self.rung, self.phase, self.query_one(Page)
        word = f"  {_MARK_WORDS[self._mark(phase)]}" if phase in PHASES else ""
        page.border_title = line((sentence(phase), "bold"), (word, SOFT))
        for name, draw in (("#above", pages.above_grid), ("#below", pages.below_grid)):
            self.query_one(name, Picture).show(partial(draw, rung, phase) if rung else _no_study)
        grid = self.query_one(Grid)
        had_focus = grid.has_focus
        grid.set_view(rung.study.grids.get(phase) if rung and rung.study else None)
        if had_focus and grid.view is None:
            self.query_one(Rail).focus()


def _position(rung: Rung | None) -> object:
    return rung and (rung.name, rung.study and rung.study.moved_at)


def _no_study(width: int) -> Lines:
    return []


def _standing(rung: Rung | None, width: int) -> Lines:
    if rung is None:
        return []
    title = styled_text.wrapped(width, (rung.declaration.title or rung.name, "bold"))
    if rung.study is None:
        return styled_text.spaced(
            title, styled_text.wrapped(width, ("Not registered yet.", NOTICE))
        )
    verdict = rung.study.verdict
    return styled_text.spaced(
        title,
        judgement.verdict(verdict, width, brief=True),
        judgement.seals(verdict, width, rung.study.ended),
    )
