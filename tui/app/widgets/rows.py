from collections.abc import Callable

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from tui.app.drawing.styled_text import fit, line


class RowList(ScrollView, can_focus=True):
    """A list of any length, of which only the rows in sight are ever drawn."""

    COMPONENT_CLASSES = {"rows--cursor"}
    BINDINGS = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
    ]

    class Moved(Message):
        """The cursor has moved, or other rows are in sight."""

    def __init__(self, draw: Callable[[int, int], Content]) -> None:
        super().__init__()
        self._draw = draw
        self.count = self.cursor = 0

    @property
    def in_sight(self) -> range:
        top = int(self.scroll_y)
        return range(top, min(self.count, top + self.size.height))

    def set_count(self, count: int, cursor: int) -> None:
        self.count, self.virtual_size = count, Size(0, count)
        self.move_to(cursor)
        self.call_after_refresh(self._reveal)

    def move_to(self, row: int) -> None:
        self.cursor = max(0, min(row, self.count - 1))
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.move_to(self.cursor + by * self.size.height)

    def action_jump(self, to: int) -> None:
        self.move_to(to % max(1, self.count))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.move_to(int(self.scroll_y) + offset.y)

    def on_resize(self) -> None:
        self._reveal()
        self.post_message(self.Moved())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        row, width = int(self.scroll_y) + y, self.scrollable_content_region.width
        if row >= self.count:
            return Strip.blank(width, self.rich_style)
        chosen = row == self.cursor
        style = self.get_visual_style("rows--cursor") if chosen else self.visual_style
        drawn = fit(line("▶" if chosen else " ", self._draw(row, width - 1)), width)
        return Visual.to_strips(self, drawn, width, 1, style, pad=True)[0]

    def _reveal(self) -> None:
        # Forced, since a list that has just outgrown its frame has no scrollbar yet.
        row = Region(0, self.cursor, 1, 1)
        self.scroll_to_region(row, animate=False, immediate=True, force=True)
        self.vertical_scrollbar.position = self.scroll_y
