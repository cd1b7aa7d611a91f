"""One game step by step, with two arms side by side."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer

from relic_engine.views import GameView, Transcript, first_difference
from tui.app.drawing import episode as drawing
from tui.app.drawing.styled_text import BAD, GOOD, NOTICE, SOFT, Lines, line, wrapped
from tui.app.widgets.picture import Picture
from tui.app.widgets.rows import RowList

_AS_RECORDED = {
    True: ("✓ text matches its digest", GOOD),
    False: ("✗ text differs from the record", BAD),
    None: ("game not here", NOTICE),
}
_GUTTER = 6


class EpisodeScreen(Screen[None]):
    AUTO_FOCUS = "RowList"
    BINDINGS = [
        Binding("escape", "dismiss", "Back", id="back"),
        Binding("d", "difference", "Difference", id="difference"),
        Binding("c", "compare", "Other arm", id="compare"),
        Binding("m", "messages", "Messages", id="messages"),
    ]

    def __init__(self, view: GameView) -> None:
        super().__init__()
        self._view = view
        self._ours, *self._others = view.episodes

    @property
    def _pair(self) -> list[Transcript]:
        return [self._ours, *self._others[:1]]

    @property
    def _differs_at(self) -> int | None:
        return first_difference(self._ours, self._others[0]) if self._others else None

    def compose(self) -> ComposeResult:
        yield Picture(self._heading, id="game")
        yield RowList(self._row)
        with Horizontal(id="answers"):
            for _ in self._pair:
                yield VerticalScroll(Picture())
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._list_steps(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "messages":
            return any(move.messages for each in self._view.episodes for move in each.moves)
        return bool(self._others) or action not in ("difference", "compare")

    def action_difference(self) -> None:
        self.query_one(RowList).move_to(self._differs_at or 0)

    def action_compare(self) -> None:
        self._others.append(self._others.pop(0))
        self._list_steps(self._differs_at or 0)

    def action_messages(self) -> None:
        self.toggle_class("-messages")
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        step, unfolded = self.query_one(RowList).cursor, self.has_class("-messages")
        for episode, box in zip(self._pair, self.query(VerticalScroll), strict=True):
            box.border_title = line((episode.arm, "bold $foreground"))
            box.border_subtitle = line(_AS_RECORDED[episode.as_recorded])
            lists = self._view.commands.get(episode.arm, ())
            box.query_one(Picture).show(partial(drawing.step, episode, lists, step, unfolded))

    def _heading(self, width: int) -> Lines:
        title, task = line((self._view.title, "bold")), line(self._view.task)
        together = line(title, "   ", task)
        drawn = [together] if together.cell_length <= width else [title, task]
        if why := self._view.why_no_game:
            drawn += wrapped(width, (f"The game could not be played again. {why}", NOTICE))
        return drawn

    def _list_steps(self, cursor: int) -> None:
        rows, at = self.query_one(RowList), self._differs_at
        relation = f"they first differ at step {at}" if at else "the same commands throughout"
        arms = " and ".join(episode.arm for episode in self._pair)
        rows.border_title = line((arms, "bold"), f": {relation}" if self._others else "")
        rows.set_count(max(map(drawing.row_count, self._pair)), cursor)

    def _row(self, step: int, width: int) -> Content:
        mark = ("≠", f"bold {NOTICE}") if step == self._differs_at else " "
        half = width // len(self._pair)
        cells = (
            drawing.command(episode, step, half - _GUTTER * (episode is self._ours))
            for episode in self._pair
        )
        return line((f"{step:>3} ", SOFT), mark, " ", *cells)
