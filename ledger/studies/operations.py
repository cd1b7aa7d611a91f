"""The transactions that the service is made of. They apply the rules, and no kind's guards."""

import os
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from ledger.errors import BadInput, LedgerError, Waiting
from ledger.format import bodies, checkpoint
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.state import State, Study
from ledger.store.archive import Archive, write_archive
from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.locks import write_lock
from ledger.store.reader import Reader, open_source
from ledger.store.writer import Writer
from ledger.studies.provenance import provenance
from ledger.trust import owed
from ledger.trust.checkpoints import disagreement
from ledger.trust.evaluator import client
from ledger.trust.evaluator.answers import SequesteredValues, kept_in, kept_value

Registration = Callable[[State], Draft]


def register(
    writer: Writer,
    registration: Registration,
    kept: SequesteredValues,
    *,
    evaluator: str | None = None,
    origin: Mapping[str, Any] | None = None,
    registered: Callable[[Study], None] = lambda study: None,
) -> str:
    """Registers a study and has it sealed, or writes the file that asks to. Returns its name."""
    envelope = {
        "evaluator": client.evaluator_key(writer.home, evaluator),
        "provenance": {**provenance(writer.path), **(origin or {})},
    }
    names = []

    def drafts(state: State) -> list[Draft]:
        draft = registration(state)
        assert isinstance(draft.body, bodies.Registered)
        if evaluator is None:
            # Otherwise the study would be registered, and could never be sealed.
            for arm in draft.body.declaration.arms.values():
                if arm.sequestered:
                    kept_value(kept_in(writer.home, kept), arm.sequestered)
        names.append(draft.body.study)
        return [draft.carrying(**envelope)]

    writer.append(drafts)
    registered(writer.state.study(names[0]))
    owed.catch_up(writer, names[0], kept)
    return names[0]


def judge(writer: Writer, name: str, kept: SequesteredValues) -> None:
    """Records the gates and the decision, if every result is in."""
    for _ in ("gates", "decision"):
        writer.append(lambda state: steps.judgements(state.study(name)))
    owed.catch_up(writer, name, kept)


def note(writer: Writer, name: str, text: str, *, exploratory: bool = False) -> None:
    require_text(text, "A note needs some text.")
    writer.append([Draft(bodies.Note(text, exploratory, study=name))])


def abandon(writer: Writer, name: str, why: str, kept: SequesteredValues) -> None:
    require_text(why, "Say why the study is given up.")
    writer.append([Draft(bodies.Abandoned(why, study=name))])
    # The study is abandoned whether or not its evaluator can be reached; the status shows a wait.
    with suppress(Waiting):
        owed.catch_up(writer, name, kept)


def retract(writer: Writer, name: str, why: str, kept: SequesteredValues) -> None:
    require_text(why, "Say why the study is retracted.")
    earlier = writer.state.study(name).retracted
    if not (earlier and earlier.body.why == why):
        writer.append([Draft(bodies.Retracted(why, study=name))])
    with suppress(Waiting):
        owed.catch_up(writer, name, kept)


def require_text(text: str, if_empty: str) -> None:
    """Refuses a note or reason that is empty, or too long for an event."""
    if not text.strip():
        raise BadInput(if_empty)
    if len(text) > (limit := get_args(bodies.Text)[1].max_length):
        raise BadInput(
            f"That text has {len(text):,} characters, and the limit is {limit:,}. Shorten it, or"
            " put the rest in further notes."
        )


def export(record: Reader, path: Path) -> None:
    require_replaceable(path, record)
    write_archive(path, record.lines())


def require_replaceable(path: Path, record: Reader) -> None:
    """An archive may replace only one of which it holds every event."""
    if not path.name.endswith((".jsonl", ".jsonl.gz")):
        raise BadInput(f"An archive's name ends in .jsonl or .jsonl.gz, and {path.name} does not.")
    if not path.exists():
        return
    problem: str | None = "is not an archive, or not a whole one"
    with suppress(LedgerError):
        if isinstance(source := open_source(path.resolve()), Archive):
            for last in deque(source.lines(), maxlen=1):
                unshared = disagreement(record.chain, checkpoint.parse_line(last))
                problem = unshared and "holds events that this ledger does not"
    if problem:
        raise BadInput(f"{path} exists and {problem}, so it was left as it is.")


def import_archive(archive: Path, path: str | os.PathLike[str], home: Home | None = None) -> Reader:
    """Makes a ledger from an archive, once all of the archive has passed the audit."""
    target = Path(path).resolve()
    Database(target).require_free()
    record = Reader(archive, home, thorough=True)
    record.require_sound()
    with write_lock(target):
        Database(target).create(record.lines())
    return record
