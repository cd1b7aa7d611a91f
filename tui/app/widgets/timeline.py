"""The ledger tab: every checked event, read from the file as it comes into sight."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import Select

from ledger.format import KINDS
from ledger.views import EventView
from ledger.wording import counted
from tui.app.drawing import styled_text
from tui.app.drawing.styled_text import FAINT, MAIN, SOFT, Lines, fit, line
from tui.app.widgets.picture import Picture
from tui.app.widgets.rows import RowList
from tui.app.work.background import FAILURES, offload

_BLOCK = 128
_BLOCKS_KEPT = 16

Matching = Callable[[str | None, str | None], Sequence[int]]
Reading = Callable[[Sequence[int]], list[EventView]]


class TimelinePane(Vertical):
    BINDINGS = [
        Binding("enter", "travel", "As it stood", id="travel"),
        Binding("s", "filter('study')", "Study", id="filter-study"),
        Binding("f", "filter('kind')", "Kind", id="filter-kind"),
        # Still works here, but leaves the footer, which would overflow 80 columns.
        Binding("space", "screen.act('next')", show=False, id="next"),
    ]

    class Travel(Message):
        def __init__(self, event: EventView) -> None:
            super().__init__()
            self.event = event

    def __init__(self, matching: Matching, reading: Reading, id: str) -> None:
        super().__init__(id=id)
        self._matching, self._reading = matching, reading
        self._seqs: Sequence[int] = ()
        self._blocks: dict[int, list[EventView]] = {}
        self._turn = asyncio.Lock()
        self._studies: tuple[str, ...] = ()
        self._offered: tuple[str, ...] = ()
        self._size_wanted = self._name_width = 0
        self._listed: object = None
        self._detailed: EventView | None = None

    def compose(self) -> ComposeResult:
        with Horizontal(id="filters"):
            yield Select[str]([], prompt="Every study", compact=True, id="study-filter")
            kinds = [(kind, kind) for kind in KINDS]
            yield Select(kinds, prompt="Every kind", compact=True, id="kind-filter")
        with Container(id="events"):
            yield RowList(self._row)
            with VerticalScroll(id="event"):
                yield Picture()

    def set_ledger(self, size: int, studies: tuple[str, ...]) -> None:
        self._size_wanted, self._studies = size, studies
        self._name_width = min(14, max(map(len, studies), default=0))
        self._load()

    def event_at(self, row: int) -> EventView | None:
        block = self._blocks.get(row // _BLOCK, ())
        return block[row % _BLOCK] if row % _BLOCK < len(block) else None

    def on_show(self) -> None:
        self._load()

    def on_row_list_moved(self) -> None:
        self._load()

    def on_select_changed(self) -> None:
        if self.display:
            self.query_one(RowList).focus()
        self._load()

    def action_filter(self, name: str) -> None:
        self.query_one(f"#{name}-filter", Select).focus().action_show_overlay()

    def action_travel(self) -> None:
        if event := self.event_at(self.query_one(RowList).cursor):
            self.post_message(self.Travel(event))

    def _filter(self, name: str) -> str | None:
        return self.query_one(f"#{name}-filter", Select).selection

    @work
    async def _load(self) -> None:
        async with self._turn:
            if not self.display:
                return
            self._offer_studies()
            try:
                await self._list()
                await self._read_in_sight()
            except FAILURES as error:
                self._detailed, said = None, str(error)
                self.query_one(Picture).show(
                    lambda width: styled_text.wrapped(width, (said, styled_text.BAD))
                )

    def _offer_studies(self) -> None:
        if self._offered != self._studies:
            select, chosen = self.query_one("#study-filter", Select), self._filter("study")
            self._offered = self._studies
            with select.prevent(Select.Changed):
                select.set_options((line(name), name) for name in self._studies)
                select.value = chosen if chosen in self._studies else Select.NULL

    async def _list(self) -> None:
        rows, filters = self.query_one(RowList), (self._filter("study"), self._filter("kind"))
        wanted = filters, self._size_wanted
        if wanted == self._listed:
            return
        seqs = await offload(self._matching, *filters)
        same_filters = isinstance(self._listed, tuple) and self._listed[0] == filters
        follows = not same_filters or rows.cursor >= rows.count - 1
        self._seqs, self._listed = seqs, wanted
        self._blocks = {
            at: block
            for at, block in self._blocks.items()
            if same_filters and len(block) == _BLOCK and (at + 1) * _BLOCK <= len(seqs)
        }
        rows.border_title = counted(len(seqs), "event")
        rows.set_count(len(seqs), len(seqs) - 1 if follows else rows.cursor)

    async def _read_in_sight(self) -> None:
        rows = self.query_one(RowList)
        wanted = {row // _BLOCK for row in (*rows.in_sight, rows.cursor) if row < rows.count}
        for at in wanted - self._blocks.keys():
            seqs = self._seqs[at * _BLOCK : (at + 1) * _BLOCK]
            self._blocks[at] = await offload(self._reading, seqs)
            rows.refresh()
        for at in [at for at in self._blocks if at not in wanted][:-_BLOCKS_KEPT]:
            del self._blocks[at]
        event = self.event_at(rows.cursor)
        if event is not self._detailed:
            self._detailed = event
            self.query_one("#event").border_title = f"Event {event.seq:,}" if event else ""
            self.query_one(Picture).show(partial(_detail, event))

    def _row(self, row: int, width: int) -> Content:
        seq, event = f"{self._seqs[row]:>{len(str(self._size_wanted))}} ", self.event_at(row)
        if event is None:
            return line((seq, SOFT), ("…", FAINT))
        study = fit(event.study or "", self._name_width)
        return line((seq, SOFT), " ", study, "  ", fit((event.kind, MAIN), 12), event.summary)


def _detail(event: EventView | None, width: int) -> Lines:
    if event is None:
        return styled_text.wrapped(width, ("No event to show.", SOFT))
    body = [each for text in event.body().split("\n") for each in _indented(text, width)]
    return [*styled_text.listing(width, event.facts()), styled_text.heading("Body"), *body]


def _indented(text: str, width: int) -> Lines:
    indent = min(len(text) - len(text.lstrip()), width // 2)
    name, colon, value = text.lstrip().partition('": ')
    return styled_text.hanging(width, " " * indent, (name + colon, SOFT if colon else ""), value)
