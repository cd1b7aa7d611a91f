from collections.abc import Callable

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from tui.app.drawing.styled_text import Lines

Draw = Callable[[int], Lines]


class Picture(Widget):
    """Lines that are drawn for whatever width they are given."""

    def __init__(
        self, draw: Draw = lambda width: [], *, id: str | None = None, classes: str | None = None
    ) -> None:
        super().__init__(id=id, classes=classes)
        self._draw = draw
        self._drawn: dict[int, Lines] = {}

    def show(self, draw: Draw) -> None:
        width = self.content_size.width
        before, self._draw, self._drawn = self._drawn.get(width), draw, {}
        # Laying a screen out costs far more than drawing, and most changes leave most pictures be.
        if not before or len(before) != len(after := self._lines(width)):
            self.refresh(layout=True)
        elif not all(map(Content.is_same, before, after)):
            self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.content_size.width))

    def _lines(self, width: int) -> Lines:
        if width not in self._drawn:
            self._drawn[width] = self._draw(width) if width > 0 else []
        return self._drawn[width]
