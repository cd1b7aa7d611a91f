"""Verify and replay."""

from ledger.errors import CheckFailed
from ledger.store.reader import Reader
from ledger.trust.verifier import Trust
from ledger.views.audit import Answer, audit_record
from relic_engine.studies import replay as replaying
from tui.app.work.background import Task
from tui.app.work.session import Session

Answers = dict[str, tuple[Answer, int]]
"""By question, each with the size of the ledger that it was given for."""


def verify(session: Session, task: Task, trust: Trust | None = None) -> Answers:
    expected = session.existing().chain.size
    record = Reader(session.path, thorough=True, progress=lambda done: task.report(done, expected))
    found = audit_record(record, trust)
    if record.fault:
        session.adopt(record)
    return {a.question: (a, found.events) for a in (found.intact, found.lawful, found.witnessed)}


def replay(session: Session, task: Task) -> Answers:
    # A record of its own holds still, while the one on show takes in other processes' events.
    record = Reader(session.existing().path, progress=task.report)
    try:
        report = replaying.replay(record, session.context, progress=task.report)
        answer = Answer("reproduced", True, " ".join([f"{report.headline}.", *report.sentences]))
    except CheckFailed as failure:
        answer = Answer("reproduced", False, str(failure))
    return {answer.question: (answer, record.state.size)}
