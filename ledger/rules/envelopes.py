"""Checks that an event's envelope has what its kind needs, such as the evaluator's answer."""

from operator import attrgetter

from ledger.errors import BadInput, Violation
from ledger.format import bodies, canonical
from ledger.format.bodies import Body
from ledger.format.chain import Chain
from ledger.format.events import Entry, SeenElsewhere, Statement
from ledger.format.signing import public_key
from ledger.rules import draws
from ledger.rules.state import State, Study

Answering = bodies.Sealed | bodies.Opened | bodies.Revealed | bodies.Witnessed

_FIELDS = ("format", "nonce", "evaluator", "statement", "timestamp", "joins", "lost")
_extras = attrgetter(*_FIELDS)
_CARRIED: dict[type, tuple[str, ...]] = {
    bodies.Created: ("format", "nonce"),
    bodies.Upgraded: ("format",),
    bodies.Registered: ("evaluator",),
    bodies.Sealed: ("statement",),
    bodies.Opened: ("statement",),
    bodies.Revealed: ("statement",),
    bodies.Witnessed: ("statement",),
    bodies.Timestamped: ("timestamp",),
    bodies.KeyJoined: ("joins",),
    bodies.Gap: ("lost",),
}
_OPTIONAL: dict[str, tuple[type, ...]] = {
    "compared": (bodies.Registered, bodies.Frozen, bodies.Requested, bodies.Results),
    "seen": (bodies.Registered, bodies.Requested),
    "warnings": (bodies.Registered,),
}


def check_envelope(state: State, entry: Entry[Body], chain: Chain) -> None:
    body, envelope = entry.body, entry.envelope
    assert envelope is not None
    due = _CARRIED.get(type(body), ())
    extras = _extras(envelope)
    if extras.count(None) != len(_FIELDS) - len(due) or (
        due and any(getattr(envelope, name) is None for name in due)
    ):
        raise BadInput(f"A {body.kind} event carries {' and '.join(due) or 'no extra field'}.")
    for name, kinds in _OPTIONAL.items():
        if getattr(envelope, name) and (state.format == 1 or not isinstance(body, kinds)):
            raise BadInput(f"A {body.kind} event of format {state.format} carries no {name!r}.")
    if envelope.seen == SeenElsewhere() or list(envelope.compared) != sorted({*envelope.compared}):
        raise BadInput("`seen` counts some item, and `compared` lists each part once, in order.")
    if envelope.evaluator:
        public_key(envelope.evaluator)
        if envelope.evaluator in chain.keys:
            raise BadInput("The evaluator must be a second key, not one of the author's.")
    summaries = state.studies.summaries.values()
    if envelope.joins and any(envelope.joins == study.evaluator for study in summaries):
        raise BadInput("An evaluator's key cannot join as an author's.")
    if envelope.timestamp and not chain.extends(envelope.timestamp.of):
        raise BadInput("The timestamp is of an event that is not in this ledger.")
    if envelope.statement and isinstance(body, Answering):
        _check_statement(state.study(body.study), body, envelope.statement, chain)


def _check_statement(study: Study, body: Answering, statement: Statement, chain: Chain) -> None:
    assert study.waiting is not None
    request, answer = study.waiting.entry, statement.answer
    if answer.key != study.evaluator or not statement.holds():
        problem = "is not signed by the evaluator that the registration names"
    elif answer.request != request.hash:
        problem = "is to another request"
    elif answer.head.seq < request.seq or not chain.extends(answer.head):
        problem = "was given on another history"
    elif not _says(statement, body):
        problem = "does not say what this event records"
    else:
        return
    raise Violation(2, f"The answer {problem}", request.seq, "Send the request again.")


def _says(statement: Statement, body: Answering) -> bool:
    answer = statement.answer
    if isinstance(body, bodies.Sealed):
        return answer.values.get(body.purpose) == body.commitment
    if isinstance(body, bodies.Opened):
        return answer.values.get(draws.partition_purpose(body.partition)) == body.secret
    if isinstance(body, bodies.Revealed):
        purpose = draws.arm_purpose(body.arm)
        said = [answer.values.get(purpose), answer.kept.get(purpose)]
        return canonical.encode(said) == canonical.encode([body.secret, body.value])
    return True
