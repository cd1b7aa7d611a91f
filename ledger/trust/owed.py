"""Collects the evaluator's answers and the timestamps that a study is waiting for."""

import os
import shlex
from contextlib import suppress
from typing import Literal

from ledger.errors import Waiting
from ledger.format import bodies
from ledger.format.events import Draft
from ledger.rules.state import Study
from ledger.store.reader import Reader
from ledger.store.writer import Writer
from ledger.trust import authority
from ledger.trust.attestations import outcomes, statements
from ledger.trust.evaluator import client, remotes
from ledger.trust.evaluator.answers import SequesteredValues
from ledger.wording import command_line, quoted


class AwaitingFile(Waiting):
    """The request is written to a file, which the author has to send to the evaluator."""


def owed(reader: Reader, study: Study) -> Literal["timestamp", "answer", "cosignature"] | None:
    """Returns what the study needs next. A timestamp comes first, as a later one shows less."""
    if authority.undated(study) and authority.authority_of(reader):
        return "timestamp"
    if study.waiting:
        return "answer"
    signed_to = max((statement.answer.head.seq for statement in statements(study)), default=0)
    unsigned = any(outcome.seq > signed_to for outcome in outcomes(study))
    return "cosignature" if unsigned and remotes.with_key(reader.home, study.evaluator) else None


def settle(writer: Writer, name: str, kept: SequesteredValues) -> None:
    """Collects all that the study is owed, or raises `Waiting`. Safe to repeat.

    A cosignature that it requests by file does not raise, since the step before it is complete.
    """
    request, cosigning = Draft(bodies.Requested(study=name)), False
    while True:
        with writer.lock:
            due = owed(writer, writer.state.study(name))
        if due is None:
            return
        if due == "timestamp":
            authority.stamp(writer, name)
        elif due == "cosignature":
            cosigning = True
            writer.append(
                lambda state: [request] if owed(writer, state.study(name)) == "cosignature" else []
            )
        elif not client.get_answer(writer, name, kept):
            if cosigning:
                return
            raise AwaitingFile(what_to_send(writer, writer.state.study(name)))


def catch_up(writer: Writer, name: str, kept: SequesteredValues) -> None:
    """Like `settle`, but a request that is written to a file is no error."""
    with suppress(AwaitingFile):
        settle(writer, name, kept)


def what_to_send(reader: Reader, study: Study) -> str | None:
    """Returns the `instructions` as one line."""
    with reader.lock:
        steps = instructions(reader, study)
    return " ".join(f"{sentence} `{command}`." for sentence, command in steps) or None


def instructions(reader: Reader, study: Study) -> list[tuple[str, str]]:
    """Returns what the author must do about a wait, as pairs of a sentence and a command."""
    if reader.is_archive or not owed(reader, study):
        return []
    waits = f"{quoted(study.name)} is waiting for"
    if (event := authority.undated(study)) and (named := authority.authority_of(reader)):
        again = command_line(reader.path, "timestamp")
        return [(f"{waits} {named.url} to date event {event.seq}. Ask again:", again)]
    if (remote := remotes.with_key(reader.home, study.evaluator)) is None:
        return []
    waits += f" the evaluator {remote.name}."
    send = command_line(reader.path, "evaluator", "send", study.name)
    if remote.command:
        return [(f"{waits} Ask again:", send)]
    if not study.waiting or not (file := client.file_to_send(reader, study)).exists():
        return [(f"{waits} Write the file to send:", send)]
    answer = file.name.removesuffix(".jsonl").replace(".request-", ".answer-") + ".json"
    evaluate = f"relic-ledger evaluate < {shlex.quote(file.name)} > {shlex.quote(answer)}"
    receive = command_line(reader.path, "evaluator", "receive", answer)
    return [
        (f"{waits} Send {os.path.relpath(file)} to its operator, who runs:", evaluate),
        ("When the answer comes back, record it:", receive),
    ]
