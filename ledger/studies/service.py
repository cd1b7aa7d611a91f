"""The service: every operation that applies to a study of any kind, once.

`Ledger` completes it with the kinds. The command line and the terminal UI call `Ledger` too, so a
guard cannot exist in one and be missing from another.
"""

# `inspect.signature`, and so a notebook's help, would evaluate names that are not imported.
from __future__ import annotations

import inspect
import os
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from ledger.errors import BadInput, Stale, TooFewItems, Violation
from ledger.format import bodies, canonical
from ledger.format.declaration import ADMISSION, Declaration
from ledger.format.events import Draft, SeenElsewhere
from ledger.format.evidence import Table
from ledger.rules.check import check_body, check_request
from ledger.rules.design import Eligible
from ledger.rules.draws import eligible_items
from ledger.rules.history import Progress
from ledger.rules.state import State, Study
from ledger.store.archive import Archive
from ledger.store.home import Home
from ledger.store.reader import Reader, open_source
from ledger.store.writer import Writer
from ledger.studies import amending, operations
from ledger.studies.elsewhere import seen_elsewhere
from ledger.studies.freezing import Places
from ledger.studies.kind import Kind, Registration, Step, opening
from ledger.studies.provenance import provenance
from ledger.studies.what_if import what_if_text
from ledger.toml import convert, declaration_of, parse_declaration, read_declaration
from ledger.trust import authority, owed
from ledger.trust.evaluator import client
from ledger.views.caveats import seen_words
from ledger.views.verdict import Verdict, verdict
from ledger.wording import DEFAULT_LEDGER

if TYPE_CHECKING:
    from ledger.views.audit import Audit

PathLike = str | os.PathLike[str]
Declared = PathLike | Mapping[str, Any] | Declaration
"""A TOML file, its text, or a dictionary with the same keys."""
Starting = Callable[[Step], None]
"""Told of each step before it is taken. It may raise, to stop there."""


@dataclass(frozen=True)
class Preview:
    """A registration that has passed every check, and is not signed yet."""

    registration: Registration
    body: bodies.Registered
    eligible: Eligible
    warnings: list[str]
    repeated: bool = False
    """Whether the ledger holds this very registration already."""
    findings: Mapping[str, Any] = field(default_factory=dict)
    """What its envelope will carry: the warnings, and the count of items seen elsewhere."""


class Service(ABC):
    sequestered: Mapping[str, Any] = {}
    """The values of sequestered arms that the local evaluator is given."""

    def __init__(self, path: PathLike | None = None, *, home: PathLike | None = None) -> None:
        self.path = Path(path or os.environ.get("RELIC_LEDGER") or DEFAULT_LEDGER).absolute()
        self.home = Home(Path(home) if home else None)
        self.warn: Callable[[str], None] = _warn
        self._opened: Reader | None = None
        self._opening = threading.Lock()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def __copy__(self) -> Self:
        """Returns another handle that shares this one's reader."""
        same = object.__new__(type(self))
        vars(same).update(vars(self))
        return same

    def __getstate__(self) -> dict[str, Any]:
        """Lets a worker process be given this object, and open the file for itself."""
        return {**vars(self), "_opened": None, "_opening": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _opening=threading.Lock())

    @abstractmethod
    def kind(self, declaration: Declaration) -> Kind:
        """The kind that runs this declaration. Refuses one that cannot be run here."""

    def attach(self, progress: Progress | None = None) -> Reader:
        """The file as it was last read, even if it failed its checks."""
        with self._opening:
            if self._opened is None:
                archive = isinstance(open_source(self.path.resolve()), Archive)
                self._opened = (Reader if archive else Writer)(
                    self.path, self.home, progress=progress
                )
            return self._opened

    def use(self, reader: Reader | None) -> None:
        """Reuses a reader that the caller has already opened on this file."""
        self._opened = reader

    def reader(self) -> Reader:
        """The file as it is now, every event of which has passed the check."""
        reader = self.attach()
        reader.refresh()
        reader.require_sound()
        return reader

    def writer(self, *, create: bool = False) -> Writer:
        if create and not self.path.exists():
            created = Writer.create_if_missing(self.path, self.home)
            with self._opening:
                self._opened = self._opened or created
        writer = self.attach()
        if not isinstance(writer, Writer):
            raise BadInput(f"{self.path} is an archive, which is read-only. Import it first.")
        with writer.lock:
            writer.refresh()
            writer.require_writable()
        return writer

    def state(self) -> State:
        """Returns the ledger's current state, which is empty if there is no ledger yet."""
        return self.reader().state if self.path.exists() else State()

    def study(self, name: str) -> Study:
        return self.reader().state.study(name)

    def declaration(self, given: Declared) -> Declaration:
        if isinstance(given, Declaration):
            return given
        if isinstance(given, Mapping):
            return declaration_of(given, "The declaration")
        if isinstance(given, str) and "\n" in given:
            return parse_declaration(given, "The declaration")
        return read_declaration(Path(given))

    def preview(
        self,
        declaration: Declared,
        items: Any = None,
        *,
        name: str | None = None,
        parent: str | None = None,
        seed: int | None = None,
    ) -> Preview:
        """Raises whatever `register` would, and signs nothing. The ledger need not exist."""
        declared = self.declaration(declaration)
        if name is not None:
            declared = msgspec.structs.replace(declared, name=name)
        if not isinstance(seed, int | None):
            raise BadInput("A seed is a whole number.")
        kind, state = self.kind(declared), self.state().upgraded()
        registration = kind.registration(declared, items, state, parent=parent, seed=seed)
        draft = registration(state)
        body = convert(canonical.decode(canonical.encode(draft.body)), bodies.Registered)
        if (study := state.studies.get(declared.name)) and _repeats(body, study, parent):
            return Preview(registration, study.registered.body, study.eligible, [], repeated=True)
        try:
            check_body(state, draft.body, draft.tables)
        except TooFewItems as error:
            raise TooFewItems(f"{error} {kind.more_items}".strip()) from None
        except Violation as refusal:
            if refusal.rule == 6:
                refusal.instead = f"{refusal.instead} {kind.more_items}".strip()
            raise
        eligible = eligible_items(declared, registration.catalogue, state.exposure)
        signed = (*registration.warnings(state), *kind.lint(declared, eligible))
        seen = self._seen_elsewhere(registration.catalogue, eligible)
        doubts = [*signed, *registration.notices(state), *(seen_words(seen) if seen else ())]
        findings = {"warnings": signed, "seen": seen, "compared": registration.compared}
        return Preview(registration, body, eligible, doubts, findings=findings)

    def sign(self, preview: Preview, evaluator: str | None = None) -> str:
        """Registers a previewed study and has it sealed. Returns its name."""
        registration, name = preview.registration, preview.body.study
        writer = self.writer(create=True)
        key = client.evaluator_key(self.home, evaluator)

        def repeated() -> bool:
            study = writer.state.studies.get(name)
            same = study and _repeats(preview.body, study, registration.parent)
            return bool(study and same and study.evaluator == key)

        try:
            if not repeated():
                operations.register(
                    writer,
                    lambda state: registration(state).carrying(**preview.findings),
                    self.sequestered,
                    evaluator=evaluator,
                    origin=registration.provenance,
                    registered=lambda study: registration.remember(writer, study),
                )
                return name
        except Violation as refusal:
            # Another process may have made this very registration since the preview.
            if refusal.rule != 1 or not repeated():
                raise
        owed.catch_up(writer, name, self.sequestered)
        return name

    def next_step(self, study: str) -> Step | None:
        """The step that is due, or None if the study has ended."""
        found = self.study(study)
        return self.kind(found.declaration).next_step(found)

    def take_step(self, name: str, starting: Starting = lambda step: None) -> Step | None:
        """Takes the step that is due and returns it, or None if the study has ended."""
        while True:
            writer = self.writer()
            with writer.lock:
                study = writer.state.study(name)
                step, decided_on = self.kind(study.declaration).next_step(study), study.moved_at
            if step is None:
                self.catch_up(name)
                return None
            starting(step)
            authority.stamp(writer, name)
            try:
                self._take(writer, study, step, decided_on)
            except Stale:
                continue
            return step

    def preview_step(self, name: str, step: Step) -> Draft:
        """The event that this freeze or opening would sign. Refuses if it is no longer due."""
        with self.attach().lock:
            study = self.study(name)
            kind = self.kind(study.declaration)
            _require_due(step, kind.next_step(study))
            [draft] = kind.derive(study, step)
            return draft

    def take_agreed_step(self, name: str, step: Step) -> None:
        """Takes that step and no other: the next may be irreversible, and nobody agreed to it."""
        self.take_step(name, lambda due: _require_due(step, due))

    def take_steps(self, name: str, starting: Starting = lambda step: None) -> Iterator[Step]:
        """Takes every remaining step, and yields each once it is on record."""
        return iter(lambda: self.take_step(name, starting), None)

    def open(self, study: str, partition: str = ADMISSION) -> list[str]:
        """The ids drawn for a partition, as text. The first call draws and exposes them."""
        while partition not in self.study(study).draws:
            writer = self.writer()
            self.kind(writer.state.study(study).declaration)
            self.judge_if_due(study)
            owed.settle(writer, study, self.sequestered)
            found = writer.state.study(study)
            if partition not in found.asked:
                try:
                    self._take(writer, found, opening(partition), found.moved_at)
                except Stale:
                    continue
        return _drawn_names(self.study(study), partition)

    def judge_if_due(self, name: str) -> None:
        """Also finishes what a process that was killed after its last result left undone."""
        study = self.study(name)
        if study.undecided and not study.abandoned and not study.missing(study.undecided):
            operations.judge(self.writer(), name, self.sequestered)

    def catch_up(self, name: str) -> None:
        """Gets every answer, cosignature and timestamp that can be had now."""
        owed.catch_up(self.writer(), name, self.sequestered)

    def note(self, study: str, text: str, *, exploratory: bool = False) -> None:
        """Signs a remark, which changes no verdict."""
        operations.note(self.writer(), study, text, exploratory=exploratory)

    def what_if(self, study: str, gate: str, limit: str, value: int | str) -> str:
        """Judges a gate by another `at_least` or `at_most`, and signs the answer as a note."""
        writer = self.writer()
        with writer.lock:
            text = what_if_text(writer.state.study(study), gate, limit, value)
        self.note(study, text, exploratory=True)
        return text

    def abandon(self, study: str, why: str) -> None:
        """Gives a study up. It stays on record with how far it got."""
        operations.abandon(self.writer(), study, why, self.sequestered)

    def retract(self, study: str, why: str) -> None:
        """Takes back a study's claim. Its decision stays, and is marked wherever it is shown."""
        self.judge_if_due(study)
        operations.retract(self.writer(), study, why, self.sequestered)

    def deviate(
        self,
        study: str,
        why: str,
        parts: Places | None = None,
        *,
        same: Iterable[str] = (),
        leave_out: str | Iterable[str] = (),
    ) -> None:
        """Signs a deviation: frozen files changed or are gone, or the `same` arms are identical.

        `parts` names new places. With nothing to record, it signs the reason alone.
        """
        operations.require_text(why, "Give the reason for the deviation.")
        amending.deviate(self.writer(), self.study(study), why, parts or {}, same, leave_out)

    def attach_files(self, study: str, *parts: str) -> None:
        """Puts the content of small frozen files or folders in the ledger, for every reader."""
        amending.attach(self.writer(), self.study(study), parts)

    def extract_files(self, study: str, folder: PathLike) -> list[Path]:
        """Writes a study's attached files into a new folder, and returns their paths."""
        return amending.extract(self.study(study), Path(folder))

    def missing(self, study: str) -> list[dict[str, Any]]:
        """The results that the open partition still lacks, as rows with arm, item and repeat."""
        found = self.study(study)
        if (partition := found.undecided) is None:
            return []
        names = _drawn_names(found, partition)
        return [
            {"arm": arm, "item": names[at], "repeat": repeat}
            for arm, sheet in found.sheets[partition].items()
            for at, repeat in sheet.missing_cells()
        ]

    def studies(self) -> list[str]:
        return list(self.state().studies)

    def status(self, study: str) -> Verdict:
        """The study's verdict, as `relic-ledger status STUDY --json` prints it."""
        reader = self.reader()
        with reader.lock:
            return verdict(reader.state.study(study))

    def verify(
        self, *, trust: str | Iterable[str] = (), checkpoint: PathLike | None = None
    ) -> Audit:
        """The full audit. A ledger that fails it raises nothing: look at `passed`."""
        from ledger.trust.verifier import Trust
        from ledger.views.audit import audit

        keys = [trust] if isinstance(trust, str) else list(trust)
        outside = Trust.given(self.home, keys, [Path(checkpoint)] if checkpoint else [])
        return audit(self.path, self.home, trust=outside)

    def burst(self) -> AbstractContextManager[None]:
        """Keeps the file attached between calls. Do not open or copy it by other means inside."""
        return self.writer().burst()

    def export(self, archive: PathLike) -> None:
        operations.export(self.reader(), Path(archive))

    def _seen_elsewhere(self, catalogue: Table, eligible: Eligible) -> SeenElsewhere | None:
        ledger_id = self.attach().chain.ledger_id if self.path.exists() else ""
        return seen_elsewhere(self.home, ledger_id, self.state(), catalogue, eligible)

    def _take(self, writer: Writer, study: Study, step: Step, decided_on: int) -> None:
        kind = self.kind(study.declaration)
        if step.by_user:
            raise BadInput(
                f"The results of {study.name!r} come from outside, so the next step is yours:"
                f" {step.words}, with `relic-ledger {step.action}`."
            )
        if step.action == "answer":
            drafts = []
        elif step.action == "open":
            check_request(study, step.subject)
            compared = tuple(sorted(kind.before_opening(study, step.subject)))
            seen = self._seen_elsewhere(study.catalogue, study.eligible)
            drafts = [
                each.carrying(compared=compared, seen=seen) for each in kind.derive(study, step)
            ]
        elif study.undecided and study.missing(study.undecided):
            drafts = kind.collect(writer, study, step)
        else:
            drafts = kind.derive(study, step)
        drafts = [
            draft.carrying(provenance=provenance(self.path))
            if isinstance(draft.body, bodies.Frozen)
            else draft
            for draft in drafts
        ]

        def unless_moved(state: State) -> list[Draft]:
            if state.study(study.name).moved_at != decided_on:
                raise Stale
            return drafts

        if drafts:
            writer.append(unless_moved)
        owed.settle(writer, study.name, self.sequestered)


def _require_due(step: Step, due: Step | None) -> None:
    if step != due:
        raise Stale("Another process has moved this study on, so nothing was signed here.")


def _repeats(body: bodies.Registered, study: Study, parent: str | None) -> bool:
    registered = study.registered.body
    # A parent that was only implied by `follows` may have been registered since.
    implied = msgspec.structs.replace(body, parent=registered.parent) if parent is None else body
    return canonical.digest_of(implied) == study.registered.digest


def _drawn_names(study: Study, partition: str) -> list[str]:
    """In draw order, by the user's own ids where the items have any."""
    items = study.draws[partition].items
    if "name" not in study.registered.tables["catalogue"]:
        return list(items)
    return list(map(study.item_names.__getitem__, items))


def _warn(doubt: str) -> None:
    """Points the warning at the line that called the ledger, however deep the doubt arose."""
    import traceback

    frames = enumerate(traceback.walk_stack(inspect.currentframe()), 1)
    inside = [
        depth for depth, (frame, _) in frames if isinstance(frame.f_locals.get("self"), Service)
    ]
    warnings.warn(doubt, stacklevel=max(inside, default=1) + 1)
