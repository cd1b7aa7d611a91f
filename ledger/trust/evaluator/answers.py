"""What an evaluator says to a request, and the events that embed what it said."""

import hmac
from collections.abc import Callable, Mapping
from typing import Any

from ledger.errors import BadInput
from ledger.format import bodies
from ledger.format.events import Answer, Draft, Head, Statement, citing, now
from ledger.format.signing import Signer
from ledger.rules import draws
from ledger.rules.state import State, Study
from ledger.store.home import Home

SequesteredValues = Mapping[str, Any]
"""The values that sequestered arms name, which only the evaluator is given."""
Values = tuple[dict[str, str], dict[str, Any]]

KEPT_SETTING = "kept"
_KEY_FILE = "evaluator.key"


class EvaluatorKeys:
    """The evaluator of one home. Its keys are made on first use."""

    def __init__(self, home: Home, kept: SequesteredValues) -> None:
        self.signer = Signer(home.secret(_KEY_FILE))
        self._master = home.secret("evaluator.secret")
        self._kept = kept_in(home, kept)

    @staticmethod
    def key_in(home: Home) -> str | None:
        """That home's evaluator key, without making one."""
        return Signer(home.secret(_KEY_FILE)).key if home.has_secret(_KEY_FILE) else None

    def sealed_in(self, state: State, answered: Study) -> int:
        """How many studies of one ledger it has sealed, once it has answered this one."""
        own = (s for s in state.studies.summaries.values() if s.evaluator == self.signer.key)
        return sum(each.sealed or each.name == answered.name for each in own)

    def answer(self, study: Study, head: Head, sealed: int) -> Statement:
        """Answers the request that the study waits on, which the check has admitted."""
        assert study.waiting is not None

        def secret(purpose: str) -> str:
            message = f"{study.registered.hash}\n{purpose}".encode()
            return hmac.digest(self._master, message, "sha256").hex()

        values, kept = values_due(study, self._kept, secret)
        answer = Answer(
            study.waiting.entry.hash, head, sealed, now(), self.signer.key, values, kept
        )
        return Statement.sign(answer, self.signer)


def values_due(
    study: Study, kept: SequesteredValues, private: Callable[[str], str] | None = None
) -> Values:
    """Returns the commitments or secrets that are due, and any revealed values, by purpose.

    `private` derives a secret; a rehearsal derives it from its public seed instead.
    """
    assert study.waiting is not None
    sequestered = {
        draws.arm_purpose(name): study.declaration.arms[name].sequestered or ""
        for name in study.declaration.sequestered_arms()
    }
    sealing = isinstance(study.waiting.entry.body, bodies.Registered)
    values, revealed = {}, {}
    for purpose in study.waiting.purposes:
        if purpose == draws.WITNESS:
            continue
        if study.seed is None:
            assert private is not None
            secret = private(purpose)
        else:
            secret = draws.rehearsal_secret(study.seed, study.name, purpose)
        value = kept_value(kept, sequestered[purpose]) if purpose in sequestered else None
        values[purpose] = draws.commitment(secret, value) if sealing else secret
        if purpose in sequestered and not sealing:
            revealed[purpose] = value
    return values, revealed


def kept_in(home: Home, kept: SequesteredValues) -> SequesteredValues:
    """Returns the sequestered values, with those that the operator added by `evaluator keep`."""
    return {**kept, **home.setting(KEPT_SETTING)}


def kept_value(kept: SequesteredValues, name: str) -> Any:
    if name not in kept:
        raise BadInput(f"The evaluator keeps nothing called {name!r}.")
    return kept[name]


def embedding(study: Study, values: Mapping[str, str], kept: SequesteredValues) -> list[Draft]:
    """Returns the events that put an answer on record, one for each purpose that is due."""
    assert study.waiting is not None
    drafts, name = [], study.name
    for purpose in study.waiting.purposes:
        kind, _, subject = purpose.partition(":")
        if purpose == draws.WITNESS:
            drafts.append(Draft(bodies.Witnessed(study=name)))
        elif purpose not in values:
            raise BadInput(f"The evaluator's answer says nothing of {purpose!r}.")
        elif isinstance(study.waiting.entry.body, bodies.Registered):
            drafts.append(Draft(bodies.Sealed(purpose, values[purpose], study=name)))
        elif kind == "partition":
            items = draws.draw(study, subject, values[purpose])
            opened = bodies.Opened(subject, values[purpose], study=name)
            drafts.append(citing(opened, items={"id": items}))
        else:
            revealed = bodies.Revealed(subject, values[purpose], kept.get(purpose), study=name)
            drafts.append(Draft(revealed))
    return drafts
