"""What a study is waiting for from outside, and what its author does about that. Reads only."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

from ledger.rules.state import State, Study
from ledger.store.reader import Reader
from ledger.trust import authority
from ledger.trust.attestations import outcomes, statements
from ledger.trust.evaluator import remotes
from ledger.trust.evaluator.remotes import Remote
from ledger.wording import command_line


class Instruction(NamedTuple):
    sentence: str
    command: str = ""


def instructions(record: Reader, study: Study) -> list[Instruction]:
    """Empty unless the study waits for an outside evaluator or authority."""
    if record.is_archive:
        return []
    if (event := authority.undated(study)) and (named := authority.of_ledger(record)):
        waits = f"{study.name} is waiting for {named.url} to date event {event.seq}. Ask again:"
        return [Instruction(waits, command_line(record.path, "timestamp"))]
    remote = remotes.with_key(record.home, study.evaluator)
    if remote is None or not (study.waiting or lacks_cosignature(study)):
        return []
    waits = f"{study.name} is waiting for the evaluator {remote.name}."
    send = command_line(record.path, "evaluator", "send", study.name)
    if remote.command:
        return [Instruction(f"{waits} Ask again:", send)]
    if not study.waiting or not (file := request_file(record, first_due(record, study))).exists():
        return [Instruction(f"{waits} Write the file to send:", send)]
    answer = file.name.removesuffix(".jsonl").replace(".request-", ".answer-") + ".json"
    return [
        Instruction(
            f"{waits} Send {os.path.relpath(file)} to its operator, who runs:",
            f"relic-ledger evaluate < {shlex.quote(file.name)} > {shlex.quote(answer)}",
        ),
        Instruction(
            "When the answer comes back, record it:",
            command_line(record.path, "evaluator", "receive", answer),
        ),
    ]


def lacks_cosignature(study: Study) -> bool:
    """Whether it has an outcome that its evaluator has not seen."""
    seen = max((statement.answer.head.seq for statement in statements(study)), default=0)
    return any(outcome.seq > seen for outcome in outcomes(study))


def pending(state: State, remote: Remote) -> list[Study]:
    """The studies that wait for this evaluator, the oldest request first."""
    asked = {
        study.waiting.entry.seq: study
        for study in state.studies.values()
        if study.waiting and study.evaluator == remote.key
    }
    return [asked[seq] for seq in sorted(asked)]


def first_due(record: Reader, study: Study) -> Study:
    """Whose request to send next: an evaluator takes none until its last answer is on record."""
    remote = remotes.with_key(record.home, study.evaluator)
    assert remote is not None
    # One that was given up before its seal may be unanswerable, and must not block the rest.
    queue = pending(record.state, remote)
    return next(each for each in queue if each is study or each.seals or not each.abandoned)


def request_file(record: Reader, study: Study) -> Path:
    assert study.waiting is not None
    return record.path.with_name(f"{record.path.stem}.request-{study.waiting.entry.seq}.jsonl")
