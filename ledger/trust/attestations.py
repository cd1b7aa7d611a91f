"""The events of a study that an outside party should vouch for, and what it has said of them."""

from ledger.format.bodies import Body
from ledger.format.events import Entry, Statement, Timestamp
from ledger.rules.state import Study


def outcomes(study: Study) -> list[Entry[Body]]:
    """Returns the study's decisions, its abandonment and its retraction, in order."""
    endings: list[Entry[Body] | None] = [study.abandoned, study.retracted]
    return [*study.decisions.values(), *filter(None, endings)]


def milestones(study: Study) -> list[Entry[Body]]:
    """Returns the study's registration, freeze and outcomes, in order."""
    return [study.registered, *filter(None, [study.freeze]), *outcomes(study)]


def statements(study: Study) -> list[Statement]:
    envelopes = (entry.envelope for entry in study.statements)
    return [envelope.statement for envelope in envelopes if envelope and envelope.statement]


def timestamps(study: Study) -> list[Timestamp]:
    envelopes = (entry.envelope for entry in study.timestamps)
    return [envelope.timestamp for envelope in envelopes if envelope and envelope.timestamp]
