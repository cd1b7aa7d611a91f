"""One open ledger or archive, which need not exist yet, and the games that go with it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, replace
from pathlib import Path

from ledger.errors import BadInput, LedgerError
from ledger.rules import Progress, State
from ledger.store import Reader, Writer
from ledger.studies import Step
from ledger.trust import what_to_send
from ledger.views import Cell, EventView, event_view, matching, read_events
from relic_engine import views
from relic_engine.api import Ledger
from relic_engine.declarations import LADDER, STRONGER
from relic_engine.playing import RunContext
from tui.app.views.ladder import STUDIES_PER_PAGE, LadderView
from tui.app.work.background import Task


class Session:
    """With `keep_seed`, new studies are drawn like the ledger's last one.

    With `ladder`, an empty ledger offers the shipped studies.
    """

    def __init__(
        self, path: Path, context: RunContext, seed: int | None, *, keep_seed: bool, ladder: bool
    ) -> None:
        self.path, self.context, self.seed = path, context, seed
        self.book = Ledger(path)
        self.book.context = context
        self.reader: Reader | None = None
        self._keep_seed, self._offers_ladder = keep_seed, ladder
        self._past: State | None = None
        self._views: dict[str, tuple[object, views.StudyView]] = {}

    def look(
        self, selected: str | None = None, at: int | None = None, progress: Progress | None = None
    ) -> LadderView:
        """The ledger now, or after that event. Equal views mean that nothing has changed."""
        reader = self._opened(progress)
        if reader is None:
            return self._ladder(State(), selected, writable=True)
        with reader.lock:
            # A ledger that has failed stays on show as it was found, until it is opened again.
            if not reader.fault:
                reader.refresh(progress)
            if at is None or self._past is None or self._past.size != at:
                self._past = None if at is None else reader.state_at(at)
            if self._keep_seed and (names := list(reader.state.studies)):
                self.seed = reader.state.studies[names[-1]].seed
            read_only = _why_read_only(reader)
            return replace(
                self._ladder(self._past or reader.state, selected, not read_only and at is None),
                size=reader.state.size,
                fault=str(reader.fault) if reader.fault else None,
                read_only=read_only,
                remarks=tuple(reader.remarks),
                at=at,
            )

    def adopt(self, reader: Reader) -> None:
        """Shows a ledger in which a full audit found a fault that opening did not look for."""
        self.reader, self._views = reader, {}
        self.book.use(reader)

    @contextmanager
    def state(self) -> Iterator[State]:
        """The state that is on show, which holds still meanwhile."""
        if self.reader is None:
            yield State()
            return
        with self.reader.lock:
            yield self._past or self.reader.state

    def existing(self) -> Reader:
        if (reader := self._opened()) is None:
            raise BadInput("There is no ledger yet. The first registration makes it.")
        return reader

    def book_for(self, task: Task) -> Ledger:
        """The service, reporting its progress and warnings to this task."""
        book = copy(self.book)
        book.context = replace(self.context, progress=task.report)
        book.warn = task.warnings.append
        return book

    def preview(self, name: str, step: Step, task: Task) -> views.Signing:
        with self.state() as state:
            draft = self.book_for(task).preview_step(name, step)
            return views.step_signing(state.study(name), step, draft)

    def game(self, cell: Cell) -> views.GameView:
        with self.state() as state:
            return views.game_view(state.study(cell.study), cell, self.context)

    def what_to_send(self, name: str) -> str | None:
        with self.state() as state:
            return what_to_send(self.existing(), state.study(name))

    def matching(self, study: str | None, kind: str | None) -> Sequence[int]:
        return matching(self.reader, study, [kind] if kind else ()) if self.reader else ()

    def events(self, seqs: Sequence[int]) -> list[EventView]:
        return [event_view(event) for event in read_events(self.existing(), seqs)]

    def _opened(self, progress: Progress | None = None) -> Reader | None:
        if self.reader is None and self.path.exists():
            self.reader = self.book.attach(progress)
            self.context.recall_data(self.reader)
        return self.reader

    def _ladder(self, state: State, selected: str | None, writable: bool) -> LadderView:
        """Loads the page of studies that holds the selected one, or else the one that is due."""
        summaries = state.studies.summaries
        begun = summaries.keys() & set(LADDER) if summaries else self._offers_ladder
        shipped = (*LADDER, *STRONGER) if writable and begun else ()
        to_register = [name for name in shipped if name not in summaries]
        names = (*summaries, *to_register)
        due = next(
            iter([*(n for n, each in summaries.items() if not each.ended), *to_register]), ""
        )
        focus = next((names.index(n) for n in (selected, due) if n in names), len(names) - 1)
        first = focus - focus % STUDIES_PER_PAGE
        page = names[first : first + STUDIES_PER_PAGE]
        self._views = {name: self._view(state, name) for name in (*page, due) if name}
        shown = tuple(self._views[name][1] for name in page)
        return LadderView(
            self.path, 0, names, shown, self._views[due][1] if due else None, self.seed
        )

    def _view(self, state: State, name: str) -> tuple[object, views.StudyView]:
        """A view of half a million results takes a while, so it is kept until its study moves."""
        study, stamp = state.studies.get(name), None
        if study:
            amendments = len(study.notes), len(study.deviations), len(study.attachments)
            outcomes = [each.outcome for each in state.studies.summaries.values()]
            stamp = study.moved_at, amendments, outcomes
        if name in self._views and self._views[name][0] == stamp:
            return self._views[name]
        if study is None:
            declaration = self.book.declaration(name)
            return stamp, views.unregistered_view(declaration, self.book.kind(declaration))
        return stamp, views.study_view(study, self.book.kind(study.declaration), self.existing())


def _why_read_only(reader: Reader) -> str | None:
    try:
        reader.require_sound()
        if not isinstance(reader, Writer):
            return "This is an archive, which takes no writes."
        reader.require_writable()
    except LedgerError as error:
        return str(error)
    return None
