"""The author's side: sends a study's request to its evaluator, and records the answer."""

import tempfile
from contextlib import suppress
from pathlib import Path

from ledger.errors import BadInput, Refused, Violation, Waiting
from ledger.format import bodies
from ledger.format.events import Draft, Statement
from ledger.rules.state import State, Study
from ledger.store.files import replacing
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.trust import authority
from ledger.trust.attestations import statements
from ledger.trust.evaluator import messages, remotes, waits
from ledger.trust.evaluator.answers import EvaluatorKeys, Kept, embedding
from ledger.trust.evaluator.remotes import Remote
from ledger.wording import command_line


class AwaitingFile(Waiting):
    """Nothing is wrong: the request is written, and somebody has to carry it over."""


class Declined(Waiting):
    """The evaluator was reached, and refused."""

    exit_status = Refused.exit_status


def evaluator_key(home: Home, evaluator: str | None = None) -> str:
    """The key that a new registration names."""
    if evaluator is None:
        return EvaluatorKeys(home, {}).signer.key
    return remotes.named(home, evaluator).key


def what_to_send(record: Reader, study: Study) -> str | None:
    """What the author must do while the study waits for an outside party, in one line."""
    with record.lock:
        steps = waits.instructions(record, study)
    return " ".join(f"{step.sentence} `{step.command}`." for step in steps) or None


def settle(writer: Writer, name: str, kept: Kept) -> None:
    """Gets any timestamp and answer that the study needs to go on, or raises `Waiting`."""
    authority.stamp(writer, name)
    with writer.lock:
        study = writer.state.study(name)
        if study.waiting is None:
            return
        remote = remotes.with_key(writer.home, study.evaluator)
    if remote is None:
        _answer_here(writer, name, kept)
    elif remote.command:
        _settle_by_command(writer, name, remote)
    else:
        _settle_by_file(writer, name)


def witness(writer: Writer, name: str, kept: Kept) -> None:
    """Has outside parties sign the study as it stands, where that is due. Safe to repeat."""

    def request(state: State) -> list[Draft]:
        study = state.study(name)
        due = not study.waiting and waits.lacks_cosignature(study)
        return [Draft(bodies.Requested(study=name))] if due else []

    authority.stamp(writer, name)
    with writer.lock:
        evaluator = writer.state.study(name).evaluator
        if not request(writer.state) or remotes.with_key(writer.home, evaluator) is None:
            return
        writer.append(request)
    with suppress(AwaitingFile):
        settle(writer, name, kept)


def catch_up(writer: Writer, name: str, kept: Kept) -> None:
    """Does all that can be done now about the study's waits, and takes no step of its own."""
    with suppress(AwaitingFile):
        settle(writer, name, kept)
    witness(writer, name, kept)


def receive(writer: Writer, path: Path) -> tuple[str, bool]:
    """Records the answer in a passed file. Returns its study, and whether the answer was new."""
    try:
        with path.open("rb") as file:
            statement = _statement(messages.read_reply(file))
        with writer.lock:
            writer.refresh()
            for study in writer.state.studies.values():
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


def _answer_here(writer: Writer, name: str, kept: Kept) -> None:
    with writer.lock:
        study = writer.state.study(name)
        if study.waiting is None:
            return
        if EvaluatorKeys.key_in(writer.home) != study.evaluator:
            raise Waiting(
                f"The evaluator of {name!r} is not in {writer.home.folder}, and no other can answer"
                " for it. Copy that folder from the machine that registered the study or, for an"
                f" outside one, run `relic-ledger evaluator add NAME --key {study.evaluator}`."
            )
        local = EvaluatorKeys(writer.home, kept)
        statement = local.answer(study, writer.chain.head, local.sealed_in(writer.state, study))
    embed(writer, name, statement)


def _settle_by_file(writer: Writer, name: str) -> None:
    with writer.lock:
        writer.refresh()
        study = writer.state.study(name)
        if study.waiting is None:
            return
        due = waits.first_due(writer, study)
        with replacing(waits.request_file(writer, due)) as made, made.open("wb") as file:
            messages.write_request(file, writer, due)
        raise AwaitingFile(what_to_send(writer, study))


def _settle_by_command(writer: Writer, name: str, remote: Remote) -> None:
    """A refusal stands only once the ledger stops growing: recording any answer may cure it."""
    while True:
        with writer.lock:
            writer.refresh()
            size = writer.state.size
            queue = [study.name for study in waits.pending(writer.state, remote)]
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


def _ask(writer: Writer, name: str, remote: Remote) -> None:
    from ledger.trust.evaluator import transport

    with tempfile.TemporaryFile() as request:
        with writer.lock:
            study = writer.state.study(name)
            if study.waiting is None:
                return
            asked = study.waiting.entry
            messages.write_request(request, writer, study)
        try:
            statement = _statement(transport.call(remote.command, remote.timeout, request))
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
        studies = writer.state.studies.values()
        sent = [
            waits.request_file(writer, study)
            for study in studies
            if study.waiting and study.evaluator == statement.answer.key
        ]
        try:
            embed(writer, name, statement)
        except Violation as violation:
            raise BadInput(violation.reason[0].lower() + violation.reason[1:]) from None
    for file in sent:
        file.unlink(missing_ok=True)
