"""The author's side: sends a study's request to its evaluator, and records the answer."""

import tempfile
from itertools import chain
from pathlib import Path

from ledger.errors import BadInput, Refused, Violation, Waiting
from ledger.format.events import Draft, Statement
from ledger.rules.state import State, Study
from ledger.store.files import replacing
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.trust.attestations import statements
from ledger.trust.evaluator import messages, remotes
from ledger.trust.evaluator.answers import EvaluatorKeys, SequesteredValues, embedding
from ledger.trust.evaluator.remotes import Remote
from ledger.wording import command_line


class Declined(Waiting):
    """The evaluator was reached, and refused."""

    exit_status = Refused.exit_status


def evaluator_key(home: Home, evaluator: str | None = None) -> str:
    """Returns the key that a new registration names."""
    if evaluator is None:
        return EvaluatorKeys(home, {}).signer.key
    return remotes.named(home, evaluator).key


def get_answer(writer: Writer, name: str, kept: SequesteredValues) -> bool:
    """Records the answer to the study's request. Returns False if a file has to be sent first."""
    with writer.lock:
        writer.refresh()
        study = writer.state.study(name)
        if study.waiting is None:
            return True
        remote = remotes.with_key(writer.home, study.evaluator)
        if remote is None:
            embed(writer, name, _local_answer(writer, study, kept))
            return True
        if not remote.command:
            with replacing(file_to_send(writer, study)) as made, made.open("wb") as file:
                messages.write_request(file, writer, _first_due(writer.state, study))
            return False
    _ask_in_turn(writer, name, remote)
    return True


def file_to_send(reader: Reader, study: Study) -> Path:
    return _request_file(reader, _first_due(reader.state, study))


def receive(writer: Writer, path: Path) -> tuple[str, bool]:
    """Records the answer in a passed file. Returns its study, and whether the answer was new."""
    try:
        with path.open("rb") as file:
            reply = messages.read_reply(file)
        with writer.lock:
            writer.refresh()
            waiting = writer.state.studies.waiting()
            for study in waiting if reply.resend else ():
                messages.note_seen(writer, study.evaluator, None)
            statement = _statement(reply)
            for study in chain(waiting, writer.state.studies.values()):
                if statement in statements(study):
                    return study.name, False
                if _answers(statement, study):
                    _record(writer, study.name, statement)
                    return study.name, True
        raise BadInput("it answers no request that is waiting in this ledger")
    except BadInput as error:
        raise BadInput(f"{path} cannot be recorded: {error}. Nothing was changed.") from None


def embed(writer: Writer, name: str, statement: Statement) -> None:
    def drafts(state: State) -> list[Draft]:
        study, answer = state.study(name), statement.answer
        if not _answers(statement, study):
            return []  # Another process was quicker.
        due = embedding(study, answer.values, answer.kept)
        return [draft.carrying(statement=statement) for draft in due]

    writer.append(drafts)


def _answers(statement: Statement, study: Study) -> bool:
    return study.waiting is not None and study.waiting.entry.hash == statement.answer.request


def _queue(state: State, evaluator: str | None) -> list[Study]:
    """Returns the studies that wait for this evaluator, the oldest request first."""
    asked = {
        study.waiting.entry.seq: study
        for study in state.studies.waiting()
        if study.waiting and study.evaluator == evaluator
    }
    return [asked[seq] for seq in sorted(asked)]


def _first_due(state: State, study: Study) -> Study:
    """Returns whose request to send: an evaluator takes none until its last answer is recorded."""
    # One that was abandoned before its seal may be unanswerable, and must not block the rest.
    queue = _queue(state, study.evaluator)
    return next(each for each in queue if each is study or each.seals or not each.abandoned)


def _request_file(reader: Reader, study: Study) -> Path:
    assert study.waiting is not None
    return reader.path.with_name(f"{reader.path.stem}.request-{study.waiting.entry.seq}.jsonl")


def _local_answer(writer: Writer, study: Study, kept: SequesteredValues) -> Statement:
    if EvaluatorKeys.key_in(writer.home) != study.evaluator:
        raise Waiting(
            f"The evaluator of {study.name!r} is not in {writer.home.folder}, and no other can"
            " answer for it. Copy that folder from the machine that registered the study or, for"
            f" an outside one, run `relic-ledger evaluator add NAME --key {study.evaluator}`."
        )
    local = EvaluatorKeys(writer.home, kept)
    return local.answer(study, writer.chain.head, local.sealed_in(writer.state, study))


def _ask_in_turn(writer: Writer, name: str, remote: Remote) -> None:
    """Sends the waiting requests in order. A refusal is retried once another answer is recorded."""
    while True:
        with writer.lock:
            writer.refresh()
            size = writer.state.size
            queue = [study.name for study in _queue(writer.state, remote.key)]
        if name not in queue:
            return
        for each in queue:
            try:
                _ask(writer, each, remote)
            except Declined as declined:
                if each == name:
                    refusal = declined
            else:
                if each == name:
                    return
        writer.refresh()
        if writer.state.size == size:
            raise refusal


def _ask(writer: Writer, name: str, remote: Remote, *, resent: bool = False) -> None:
    from ledger.trust.evaluator import transport

    with tempfile.TemporaryFile() as request:
        with writer.lock:
            study = writer.state.study(name)
            if study.waiting is None:
                return
            asked = study.waiting.entry
            messages.write_request(request, writer, study)
        try:
            reply = transport.call(remote.command, remote.timeout, request)
            if reply.resend and not resent:
                messages.note_seen(writer, remote.key, None)
                _ask(writer, name, remote, resent=True)
                return
            statement = _statement(reply)
            if statement.answer.request != asked.hash:
                raise BadInput("its answer is to another request")
            _record(writer, name, statement)
        except BadInput as error:
            again = command_line(writer.path, "evaluator", "send", name)
            raise Waiting(
                f"The evaluator {remote.name} has not answered event {asked.seq}: {error}. {name}"
                f" is unchanged, and waits. To ask again: `{again}`."
            ) from None


def _statement(reply: messages.Reply) -> Statement:
    if reply.refused:
        raise Declined(f"The evaluator refused, so the study waits. It says: {reply.refused[:600]}")
    if reply.statement is None:
        raise BadInput("it holds no answer")
    return reply.statement


def _record(writer: Writer, name: str, statement: Statement) -> None:
    """Embeds an outside answer, and removes the request files that this makes out of date."""
    with writer.lock:
        sent = [_request_file(writer, each) for each in _queue(writer.state, statement.answer.key)]
        try:
            embed(writer, name, statement)
        except Violation as violation:
            raise BadInput(violation.reason[0].lower() + violation.reason[1:]) from None
    messages.note_seen(writer, statement.answer.key, statement.answer.head)
    for file in sent:
        file.unlink(missing_ok=True)
