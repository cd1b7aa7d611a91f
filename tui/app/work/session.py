"""One open ledger or archive, which need not exist yet, and the games that go with it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path

from ledger.errors import BadInput, LedgerError, Stale
from ledger.rules.history import Progress
from ledger.rules.state import State, Study
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.studies.kind import Step
from ledger.trust import owed
from ledger.views.timeline import matching, read_events
from relic_engine.api import Ledger
from relic_engine.declarations import LADDER, load_declaration
from relic_engine.playing.context import RunContext
from tui.app.views.events import EventView, event_view
from tui.app.views.ladder import LadderView, Rung
from tui.app.views.signing import Signing, step_signing
from tui.app.views.study import StudyView, study_view
from tui.app.work.background import Task

_MOVED_ON = "Another process has moved this study on, so nothing was signed here."


class Session:
    """With `keep_seed`, new studies are drawn like the ledger's last one."""

    def __init__(
        self, path: Path, context: RunContext, seed: int | None, *, keep_seed: bool = False
    ) -> None:
        self.path, self.context, self.seed = path, context, seed
        self.book = Ledger(path)
        self.book.context = context
        self.record: Reader | None = None
        self._keep_seed = keep_seed
        self._past: State | None = None
        self._views: dict[str, tuple[Study, object, StudyView]] = {}
        self._ladder = [load_declaration(name) for name in LADDER]

    def look(self, at: int | None = None, progress: Progress | None = None) -> LadderView:
        """The ledger now, or after that event. Equal views mean that nothing has changed."""
        record = self._opened(progress)
        if record is None:
            return LadderView(self.path, 0, tuple(map(Rung, self._ladder)), self.seed)
        with record.lock:
            # A ledger that has failed stays on show as it was found, until it is opened again.
            if not record.fault:
                record.refresh(progress)
            if at is not None and (self._past is None or self._past.size != at):
                self._past = record.state_at(at)
            self._past = None if at is None else self._past
            studies = (self._past or record.state).studies
            if self._keep_seed and record.state.studies:
                self.seed = [*record.state.studies.values()][-1].seed
            rungs = [Rung(s.declaration, self._view(s, record)) for s in studies.values()]
            read_only = self._why_read_only(record)
            if not read_only and at is None and (not studies or studies.keys() & set(LADDER)):
                rungs += [Rung(each) for each in self._ladder if each.name not in studies]
            fault = str(record.fault) if record.fault else None
            remarks = tuple(record.remarks)
            return LadderView(
                self.path, record.state.size, tuple(rungs), self.seed, fault, read_only, remarks, at
            )

    def adopt(self, record: Reader) -> None:
        """Shows a record in which a full audit found a fault that opening did not look for."""
        self.record = record
        self.book.use(record)

    @contextmanager
    def state(self) -> Iterator[State]:
        """The state that is on show, which holds still meanwhile."""
        if self.record is None:
            yield State()
            return
        with self.record.lock:
            yield self._past or self.record.state

    def existing(self) -> Reader:
        if (record := self._opened()) is None:
            raise BadInput("There is no ledger yet. The first registration makes it.")
        return record

    def book_for(self, task: Task) -> Ledger:
        """The service, reporting the games that it plays to this task."""
        book = copy(self.book)
        book.context = replace(self.context, progress=task.report)
        return book

    def preview(self, name: str, step: Step, final: str, task: Task) -> Signing:
        with self.state() as state:
            study = state.study(name)
            kind = self.book_for(task).kind(study.declaration)
            if kind.next_step(study) != step:
                raise Stale(_MOVED_ON)
            [draft] = kind.derive(study, step)
            return step_signing(study, step, final, draft)

    def take(self, name: str, step: Step, task: Task) -> list[str]:
        """Takes that step and no other. Returns warnings."""

        def only_this(due: Step) -> None:
            # The step after it may be irreversible, and nobody has agreed to that one.
            if due != step:
                raise Stale(_MOVED_ON)

        book, warnings = self.book_for(task), list[str]()
        book.warn = warnings.append
        book.take_step(name, only_this)
        return warnings

    def what_to_send(self, name: str) -> str | None:
        with self.state() as state:
            return owed.what_to_send(self.existing(), state.study(name))

    def matching(self, study: str | None, kind: str | None) -> Sequence[int]:
        return matching(self.record, study, [kind] if kind else ()) if self.record else ()

    def events(self, seqs: Sequence[int]) -> list[EventView]:
        return [event_view(event) for event in read_events(self.existing(), seqs)]

    def _opened(self, progress: Progress | None = None) -> Reader | None:
        if self.record is None and self.path.exists():
            self.record = self.book.attach(progress)
            self.context.recall_data(self.record)
        return self.record

    def _why_read_only(self, record: Reader) -> str | None:
        try:
            record.require_sound()
            if not isinstance(record, Writer):
                return "This is an archive, which takes no writes."
            record.require_writable()
        except LedgerError as error:
            return str(error)
        return None

    def _view(self, study: Study, record: Reader) -> StudyView:
        # A view of half a million results takes a while, so it is kept until its study moves.
        cited = (*study.earlier, *(other for other, _ in study.namesakes))
        stamp = study.moved_at, len(study.notes), [other.moved_at for other in cited]
        kept = self._views.get(study.name)
        if kept is None or kept[0] is not study or kept[1] != stamp:
            kept = self._views[study.name] = (
                study,
                stamp,
                study_view(study, self.book.kind(study.declaration), record),
            )
        return kept[2]
