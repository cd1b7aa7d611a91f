"""Verify and replay."""

from ledger.store import Reader
from ledger.trust import Trust
from ledger.views import Answer, audit_record
from relic_engine import views
from tui.app.work.background import Task
from tui.app.work.session import Session

Answers = dict[str, tuple[Answer, int]]
"""By question, each with the size of the ledger that it was given for."""


def verify(session: Session, task: Task, trust: Trust | None = None) -> Answers:
    expected = session.existing().chain.size
    reader = Reader(session.path, thorough=True, progress=lambda done: task.report(done, expected))
    found = audit_record(reader, trust)
    if reader.fault:
        session.adopt(reader)
    return {a.question: (a, found.events) for a in (found.intact, found.lawful, found.witnessed)}


def replay(session: Session, task: Task) -> Answers:
    # A reader of its own holds still, while the one on show takes in other processes' events.
    reader = Reader(session.existing().path, progress=task.report)
    answer = views.reproduced(reader, session.context, task.report)
    return {answer.question: (answer, reader.state.size)}
