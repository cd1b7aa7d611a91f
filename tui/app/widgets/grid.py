from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.message import Message
from textual.widget import Widget

from ledger.views import Cell, GridView
from tui.app.drawing import grid as drawing
from tui.app.widgets.picture import Picture


class Grid(Picture, can_focus=True):
    BINDINGS = [
        Binding("enter", "watch", "Episode", id="episode"),
        Binding("m", "next_metric", "Metric", id="metric"),
        Binding("f", "find('failure')", "Failure", id="next-failure"),
        Binding("d", "find('difference')", "Differs", id="next-difference"),
        # These still work here, but leave the footer, which would overflow 80 columns.
        Binding("v", "screen.act('verify')", show=False, id="verify"),
        Binding("p", "screen.act('replay')", show=False, id="replay"),
        Binding("space", "screen.act('next')", show=False, id="next"),
        Binding("up,k", "move(-1, 0)", show=False),
        Binding("down,j", "move(1, 0)", show=False),
        Binding("left,h", "move(0, -1)", show=False),
        Binding("right,l", "move(0, 1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
    ]

    class Chosen(Message):
        def __init__(self, cell: Cell) -> None:
            super().__init__()
            self.cell = cell

    class Left(Message):
        """The cursor ran off the left edge."""

    view: GridView | None = None
    cursor = (0, 0)
    metric = ""

    def set_view(self, view: GridView | None) -> None:
        same = view and self.view and view.cell(0, 0) == self.view.cell(0, 0)
        if view and not same:
            self.cursor = (0, 0)
            self.metric = "success" if "success" in view.metrics else next(iter(view.metrics))
        self.view, self.display = view, view is not None
        self._redraw(self.has_focus)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "watch" or bool(self.view and self.view.has_episodes)

    def action_move(self, down: int, right: int) -> None:
        assert self.view
        row, column = self.cursor[0] + down, self.cursor[1] + right
        if (column, right) == (-1, -1):
            self.post_message(self.Left())
        elif not 0 <= row < len(self.view.rows) and isinstance(self.parent, Widget):
            self.parent.scroll_relative(y=down * 3, animate=False)
        else:
            self._move_to(row, column)

    def action_page(self, by: int) -> None:
        self._move_to(self.cursor[0], self.cursor[1] + by * len(self._shape().columns))

    def action_next_metric(self) -> None:
        assert self.view
        names = list(self.view.metrics)
        self.metric = names[(names.index(self.metric) + 1) % len(names)]
        self._redraw(self.has_focus)

    def action_find(self, what: str) -> None:
        assert self.view
        search = self.view.next_failure if what == "failure" else self.view.next_difference
        if found := search(self.cursor, self.metric):
            self._move_to(*found)
        else:
            self.notify(f"The grid holds no {what}.")

    def action_watch(self) -> None:
        if self.view and self.view.has_episodes:
            self.post_message(self.Chosen(self.view.cell(*self.cursor)))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if self.view is None or offset is None:
            return
        row, column = offset.y - drawing.HEADER_ROWS, self._shape().column_at(offset.x)
        if column is not None and 0 <= row < len(self.view.rows):
            self._move_to(row, column)
            if event.chain > 1:
                self.action_watch()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self._redraw(_has_focus)

    def _shape(self) -> drawing.Layout:
        assert self.view
        return drawing.layout(self.view, self.metric, self.cursor[1], self.content_size.width)

    def _move_to(self, row: int, column: int) -> None:
        assert self.view
        self.cursor = row, max(0, min(column, len(self.view.items) - 1))
        self._redraw(self.has_focus)
        if isinstance(self.parent, Widget):
            around = Region(0, self.virtual_region.y + row, 1, drawing.HEADER_ROWS + 4)
            self.parent.scroll_to_region(around, animate=False)

    def _redraw(self, focused: bool) -> None:
        view, metric, cursor = self.view, self.metric, self.cursor
        self.show(lambda width: drawing.grid(view, metric, cursor, width, focused) if view else [])
