"""Every failure that a user can cause, each with its exit status."""

from typing import Any, Literal

RULES = {
    1: "A declaration never changes.",
    2: "Admission opens only after the freeze, and confirmation only after admission.",
    3: "Nothing is proposed or frozen once a held-out partition is open.",
    4: "The freeze binds exactly the declared arms, and each has one result on each item.",
    5: "Gates and decisions are computed, never entered, and are final.",
    6: "An item that was drawn is exposed, and is never held out again.",
    7: "Until a study ends, no other may use its eligible items.",
    8: "A study that is given up stays on record, and giving up never replaces a decision.",
}


class LedgerError(Exception):
    """Shown as its message alone, never as a traceback."""

    exit_status = 2

    def __reduce__(self) -> tuple[Any, ...]:
        # Skips `__init__`, whatever it takes, so that every error can leave a worker process.
        return _rebuilt, (type(self), self.args), vars(self)


def _rebuilt(kind: type[LedgerError], args: tuple[Any, ...]) -> LedgerError:
    return kind.__new__(kind, *args)


class BadInput(LedgerError):
    """A file, name or option cannot be used."""


class TooFewItems(BadInput):
    """A declaration's partitions need more items than were given."""


class CheckFailed(LedgerError):
    """A ledger, archive, proof or replay failed verification."""

    exit_status = 1


class Refused(LedgerError):
    """The protocol forbids this step."""

    exit_status = 3


class Violation(Refused):
    """A refusal that names its rule, the event that makes it apply, and what to do instead."""

    def __init__(self, rule: int, reason: str, since: int | None, instead: str) -> None:
        super().__init__(rule, reason, since, instead)
        self.rule, self.reason, self.since, self.instead = rule, reason, since, instead

    @property
    def finding(self) -> str:
        since = f" (event {self.since})" if self.since else ""
        return f"{self.reason}{since}. Rule {self.rule}: {RULES[self.rule]}"

    def __str__(self) -> str:
        return f"{self.finding} {self.instead}"


class Fault(CheckFailed):
    """The first event that fails one of the audit's checks."""

    def __init__(self, question: Literal["intact", "lawful"], seq: int, reason: str) -> None:
        super().__init__(question, seq, reason)
        self.question, self.seq, self.reason = question, seq, reason

    def __str__(self) -> str:
        return f"Not {self.question} at event {self.seq}: {self.reason}"


class Waiting(LedgerError):
    """The evaluator has not answered. The request is on record, and nothing else has changed."""


class Stale(Refused):
    """Another process moved the study on while this step was being worked out."""
