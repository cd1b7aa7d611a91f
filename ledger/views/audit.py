"""The audit's four separate answers: intact, lawful, witnessed and reproduced."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from ledger.rules.history import Progress
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.trust.verifier import StudyWitness, Trust, studies_elsewhere, weigh
from ledger.views.verdict import Verdict, verdict
from ledger.wording import counted


@dataclass(frozen=True)
class Answer:
    question: str
    ok: bool | None
    """None where the question was not, or could not be, answered."""
    detail: str
    event: int | None = None
    """The first bad event."""

    @property
    def word(self) -> str:
        return "not checked" if self.ok is None else "yes" if self.ok else "no"


class Audit(msgspec.Struct, frozen=True):
    passed: bool
    ledger: str | None
    events: int
    intact: Answer
    lawful: Answer
    witnessed: Answer
    reproduced: Answer
    remarks: list[str]
    studies: list[Verdict]
    """As they stood before the first bad event, if there is one."""
    witnesses: list[StudyWitness]

    @property
    def answers(self) -> tuple[Answer, ...]:
        return self.intact, self.lawful, self.witnessed, self.reproduced


def audit(
    path: Path,
    home: Home | None = None,
    *,
    trust: Trust | None = None,
    progress: Progress | None = None,
) -> Audit:
    return audit_record(Reader(path, home, thorough=True, progress=progress), trust)


def audit_record(record: Reader, trust: Trust | None = None) -> Audit:
    """The answers for a record that was opened with `thorough`."""
    trust = trust or Trust()
    weighed = weigh(record, trust)
    passed = record.fault is None and not weighed.failures
    witnessed = Answer(
        "witnessed", passed and bool(trust.keys), " ".join(weighed.failures + weighed.findings)
    )
    return Audit(
        passed=passed,
        ledger=record.chain.ledger_id if record.chain.size else None,
        events=record.state.size,
        intact=_intact(record),
        lawful=_lawful(record),
        witnessed=witnessed,
        reproduced=Answer(
            "reproduced",
            None,
            "Only `replay` answers this. Episodes, facts and choices are the author's word here.",
        ),
        remarks=[*record.remarks, *studies_elsewhere(record.state)],
        studies=[verdict(study, intervals=False) for study in record.state.studies.values()],
        witnesses=weighed.studies,
    )


def _intact(record: Reader) -> Answer:
    if fault := record.history.broken:
        return Answer("intact", False, f"Event {fault.seq}: {fault.reason}", fault.seq)
    chain = record.chain
    pinned = ". This machine has no pin of it, so it cannot tell whether this is an older copy"
    if record.pin and record.pin.size:
        part = f", which ends at event {record.pin.size}" if record.pin.size < chain.size else ""
        pinned = f", and it agrees with this machine's pin{part}"
    return Answer(
        "intact",
        True,
        f"{counted(chain.size, 'signed event')} and {counted(chain.batches, 'batch')} of"
        f" evidence match the ledger's own checkpoint{pinned}.",
    )


def _lawful(record: Reader) -> Answer:
    if fault := record.history.unlawful:
        return Answer("lawful", False, f"Event {fault.seq}: {fault.reason}", fault.seq)
    if broken := record.history.broken:
        return Answer("lawful", None, f"Nothing from event {broken.seq} on can be judged.")
    studies = record.state.studies.values()
    draws, gates, decisions = (
        counted(sum(len(getattr(study, f"{part}s")) for study in studies), part)
        for part in ("draw", "gate", "decision")
    )
    return Answer(
        "lawful",
        True,
        f"Every event keeps the rules. Recomputed: {draws}, {gates}, {decisions}.",
    )
