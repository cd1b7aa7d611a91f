"""The outside evaluator: audits one request, remembers it, and only then answers."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import chain, count
from pathlib import Path

from ledger.errors import BadInput, LedgerError, Refused
from ledger.format import canonical, checkpoint, evidence
from ledger.format.citations import EvidenceStore
from ledger.format.events import Head, Statement
from ledger.rules.history import History
from ledger.rules.state import Study
from ledger.store.archive import Spool, read_lines
from ledger.store.database import Database
from ledger.store.files import read_text
from ledger.store.home import Home
from ledger.store.locks import write_lock
from ledger.store.mirror import Mirror
from ledger.trust.checkpoints import disagreement
from ledger.trust.evaluator import memory
from ledger.trust.evaluator.answers import KEPT_SETTING, EvaluatorKeys, SequesteredValues
from ledger.trust.evaluator.memory import Memory
from ledger.trust.evaluator.messages import AskAnswer, AskKey, Reply, parse_header


class NoCopy(Refused):
    """The evaluator lacks the events that a request left out."""


def reply_to(stream: BufferedIOBase, home: Home, kept: SequesteredValues) -> Reply:
    """Answers one request. A refusal raises, and leaves the evaluator's memory unchanged."""
    lines = read_lines(stream)
    header = parse_header(next(lines, b""))
    keys = EvaluatorKeys(home, kept)
    if isinstance(header, AskKey):
        return Reply(key=keys.signer.key)
    # Before the audit, so that a stranger's archive is never even read.
    memory.recall(home, header.ledger)
    path = memory.mirror_path(home, header.ledger)
    with write_lock(path.with_suffix(".turn")):
        history, keep_copy = _audit(header.after, lines, path, home)
        if history.fault:
            raise history.fault
        if history.chain.ledger_id != header.ledger or not history.chain.extends(header.request):
            raise BadInput("The request's first line names an event that is not in its ledger.")
        with memory.locked(home):
            statement = _answer(header, history, home, keys)
            newest = memory.recall(home, header.ledger).checkpoint
        checked = history.chain.checkpoint
        if statement.answer.head == history.chain.head and checked and checked.note == newest:
            # The copy only spares the author sending those events again.
            with suppress(OSError, LedgerError):
                keep_copy()
    return Reply(statement)


def keep(home: Home, name: str, path: Path, kept: SequesteredValues) -> None:
    """Adds a value that sequestered arms may name. Seals commit to it, so it never changes."""
    try:
        value = canonical.decode(canonical.encode(json.loads(read_text(path), parse_float=str)))
    except (ValueError, RecursionError, BadInput) as error:
        raise BadInput(f"{path} is not JSON that can be signed: {error}.") from None
    with memory.locked(home):
        own = home.setting(KEPT_SETTING)
        if canonical.encode({**kept, **own}.get(name, value)) != canonical.encode(value):
            raise Refused(f"Another value is already kept as {name!r}. Choose a new name.")
        home.save_setting(KEPT_SETTING, {**own, name: value})


def _audit(
    after: Head | None, lines: Iterable[bytes], path: Path, home: Home
) -> tuple[History, Callable[[], None]]:
    """Returns the request's whole history, and a function that makes it the copy at `path`."""
    if after is None:
        return _audit_whole(lines, path)
    mirror = None
    with suppress(LedgerError):
        mirror = Mirror(path, home)
    if mirror is None or mirror.fault or not mirror.chain.extends(after):
        raise NoCopy(
            "The request leaves out events of which the evaluator has no copy. Once this reply is"
            " received, `relic-ledger evaluator send` writes a whole one."
        )
    if after == mirror.chain.head:
        return mirror.audit(lines), mirror.commit
    return _audit_whole(chain(_first_events(mirror, after.seq), lines), path)


def _first_events(mirror: Mirror, size: int) -> Iterator[bytes]:
    for line in mirror.lines():
        if (size := size - (not line.startswith(evidence.PREFIX))) < 0:
            return
        yield line


def _audit_whole(lines: Iterable[bytes], path: Path) -> tuple[History, Callable[[], None]]:
    history, spool = History(EvidenceStore(Spool())), Spool()

    def spooled() -> Iterator[bytes]:
        for number, line in enumerate(lines, 1):
            spool.keep(number, line)
            yield line

    def keep_copy() -> None:
        for stale in (path, path.with_name(f"{path.name}.wal")):
            stale.unlink(missing_ok=True)
        Database(path).create(spool.fetch(count(1)))

    history.read(spooled())
    return history, keep_copy


def _answer(header: AskAnswer, history: History, home: Home, keys: EvaluatorKeys) -> Statement:
    known, chain, asked = memory.recall(home, header.ledger), history.chain, header.request
    statement = known.answers.get(asked.hash)
    if statement and statement.answer.head == chain.head:
        return statement
    waiting = {s.waiting.entry.hash: s for s in history.state.studies.waiting() if s.waiting}
    _require_continuation(known, history, {} if statement else waiting)
    if statement is None:
        study = waiting.get(asked.hash)
        if study is None or study.evaluator != keys.signer.key:
            raise Refused(f"Event {asked.seq} is not an open request to this evaluator.")
        known.sealed = keys.sealed_in(history.state, study)
        others = (m for m in memory.every(home) if m.ledger != known.ledger)
        sealed = known.sealed + sum(m.sealed for m in others if m.author == known.author)
        statement = known.answers[asked.hash] = keys.answer(study, chain.head, sealed)
    assert chain.checkpoint is not None
    known.checkpoint = chain.checkpoint.note
    memory.store(home, known)
    return statement


def _require_continuation(known: Memory, history: History, waiting: dict[str, Study]) -> None:
    if known.checkpoint and (
        reason := disagreement(history.chain, checkpoint.parse_note(known.checkpoint))
    ):
        raise Refused(
            f"This history does not extend the one that the evaluator has seen: {reason}."
            " Send a request from the newest copy of the ledger. If that is lost, start a new"
            " ledger; the studies of this one stay in its author's count."
        )
    # The history holds every request that was answered, so an omitted answer is an open request.
    for request, study in waiting.items():
        if request in known.answers:
            raise Refused(
                f"This history omits the answer that was given to {study.name!r}. Record that"
                " first; sending its request again gets the same answer."
            )
