"""Checks a ledger against the keys, checkpoints and timestamp roots that its reader trusts.

A key that merely appears in the ledger counts for nothing.
"""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from ledger.errors import BadInput
from ledger.format.bodies import Body, Decided, Gap
from ledger.format.checkpoint import Checkpoint
from ledger.format.events import Entry
from ledger.rules.state import State, Study
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.trust import authority
from ledger.trust.attestations import milestones, outcomes, statements, timestamps
from ledger.trust.checkpoints import (
    disagreement,
    read_checkpoints,
    refuse_miscopied,
    without_unknown_signers,
)
from ledger.trust.evaluator import remotes
from ledger.trust.evaluator.answers import EvaluatorKeys
from ledger.wording import quoted


class Trust(msgspec.Struct, frozen=True):
    """What the reader got from somewhere other than the ledger."""

    keys: Sequence[str] = ()
    checkpoints: Sequence[Checkpoint] = ()
    roots: Sequence[Path] = ()
    """Files with the root certificates of timestamp authorities."""
    studies: Sequence[str] = ()
    """The studies that must be witnessed; none means all."""

    @classmethod
    def given(
        cls,
        home: Home,
        keys: Sequence[str] = (),
        checkpoints: Sequence[Path] = (),
        roots: Sequence[Path] = (),
        studies: Sequence[str] = (),
    ) -> Trust:
        """A key may be given by the name under which its evaluator is set up."""
        named = {remote.name: remote.key for remote in (remotes.every(home) if keys else ())}
        return cls(
            [named.get(key) or remotes.parse_key(key) for key in keys],
            [found for path in checkpoints for found in read_checkpoints(path)],
            roots,
            studies,
        )


class Attestation(NamedTuple):
    """A trusted party's word that every event up to `seq` existed at `time`."""

    time: str
    seq: int
    by: str


class Milestone(msgspec.Struct, frozen=True):
    what: str
    event: int
    author_clock: str
    existed_by: str | None
    """The earliest time that a trusted party gives it; None leaves only the author's clock."""
    according_to: str | None


class StudyWitness(msgspec.Struct, frozen=True):
    study: str
    sealed_by: str | None
    """The evaluator's key, if it is trusted and has sealed the study."""
    witnessed_to: int | None
    witnessed_by: str | None
    milestones: list[Milestone]

    @property
    def words(self) -> str:
        if self.witnessed_by is None:
            return f"{quoted(self.study)}: witnessed by no trusted key."
        sealer = _short(self.sealed_by) if self.sealed_by else "no trusted key"
        return (
            f"{quoted(self.study)}: sealed by {sealer}; witnessed up to event {self.witnessed_to}"
            f" by {_short(self.witnessed_by)}."
        )


@dataclass
class Witnessing:
    findings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Where the ledger falls short of what the reader asked for."""
    studies: list[StudyWitness] = field(default_factory=list)


def weigh(record: Reader, trust: Trust) -> Witnessing:
    """Returns what trusted parties vouch for. The audit has verified their signatures already."""
    found, state = Witnessing(), record.state
    asked = [] if record.fault else list(map(state.study, trust.studies))
    keys = _outside_keys(record, trust.keys, found)
    cosigned = _cosigned(state.studies.values(), keys)
    newest = max(cosigned, key=lambda attestation: attestation.seq, default=None)
    if not trust.keys:
        found.findings.append(_nobody_trusted(trust))
    elif newest is None:
        found.failures.append("No outside key that you trust has signed any of it.")
    else:
        found.findings.append(
            f"{_short(newest.by).capitalize()} has signed events 1 to {newest.seq} of {state.size}."
        )
        for study in asked or state.studies.values():
            found.failures += _shortfalls(study, keys, newest.seq, named=bool(asked))
    _check_checkpoints(record, trust.checkpoints, found)
    attestations = _by_short_key(cosigned) + _dated(state.studies.values(), trust.roots, found)
    if not attestations:
        found.findings.append("Its times are only the author's clock.")
    found.studies = [_study(study, keys, newest, attestations) for study in state.studies.values()]
    return found


def witness_of(reader: Reader, study: Study, trust: Trust) -> tuple[StudyWitness, list[str]]:
    """Returns who vouches for one study's dates, and remarks. Reads no other study's evidence.

    The evaluators and the authority that are set up on this machine are trusted too.
    """
    found, named = Witnessing(), authority.authority_of(reader)
    set_up = [remote.key for remote in remotes.every(reader.home)]
    keys = _outside_keys(reader, [*trust.keys, *set_up], found)
    cosigned = _cosigned([study], keys)
    dated = _dated([study], trust.roots, found, named.roots if named else "")
    newest = max(cosigned, key=lambda each: each.seq, default=None)
    witness = _study(study, keys, newest, _by_short_key(cosigned) + dated)
    # The evaluator's count of studies is in each of its answers, and highest in the latest.
    peers = [s for s in reader.state.studies.summaries.values() if s.evaluator == study.evaluator]
    latest = reader.state.study(peers[-1].name)
    elsewhere = _uncounted([study, latest], len(peers))
    return witness, [*found.failures, *found.findings, *elsewhere]


def studies_elsewhere(state: State) -> Iterator[str]:
    """Yields a remark for each evaluator that counted more studies than the ledger shows."""
    sealed = [study for study in state.studies.values() if study.seals]
    for key in dict.fromkeys(study.evaluator for study in sealed):
        shown = [study for study in sealed if study.evaluator == key]
        yield from _uncounted(shown, len(shown))


def _uncounted(studies: list[Study], shown: int) -> Iterator[str]:
    counted = max((each.answer.sealed for s in studies for each in statements(s)), default=0)
    if (key := studies[0].evaluator) and counted > shown:
        yield (
            f"The evaluator with {_short(key)} has sealed {counted} studies for this author,"
            f" and this ledger shows {shown}. Ask the author for the rest."
        )


def _check_checkpoints(
    record: Reader, checkpoints: Sequence[Checkpoint], found: Witnessing
) -> None:
    covered = 0
    for published in without_unknown_signers(record.chain, checkpoints):
        refuse_miscopied(record.chain, published)
        if reason := disagreement(record.chain, published):
            found.failures.append(f"It does not extend the checkpoint: {reason}.")
        else:
            found.findings.append(f"It extends the checkpoint of {published.size} events.")
            covered = max(covered, published.size)
    later = [
        f"{quoted(study.name)} ({_event_name(outcome)}, event {outcome.seq})"
        for study in record.state.studies.values()
        for outcome in outcomes(study)
        if outcome.seq > covered > 0
    ]
    if later:
        found.findings.append(
            f"Decided after the newest checkpoint, which does not cover them: {', '.join(later)}."
        )


def _outside_keys(record: Reader, keys: Sequence[str], found: Witnessing) -> set[str]:
    if not keys:
        return set()
    own = set(record.chain.keys)
    if own & record.home.signers().keys():
        own.update(filter(None, [EvaluatorKeys.key_in(record.home)]))
    found.findings += [
        f"The author holds {_short(key)}, so it does not count." for key in keys if key in own
    ]
    return set(keys) - own


def _nobody_trusted(trust: Trust) -> str:
    before = " before the checkpoint was published, or past its end" if trust.checkpoints else ""
    return f"No outside key is trusted, so the author could have rewritten it{before}."


def _shortfalls(study: Study, keys: set[str], witnessed_to: int, *, named: bool) -> Iterator[str]:
    name = quoted(study.name)
    if named and study.registered.seq > witnessed_to:
        yield f"{name} was registered after the last event that was witnessed."
    if late := [outcome.seq for outcome in outcomes(study) if outcome.seq > witnessed_to]:
        yield f"The outcome of {name} at event {late[0]} lies beyond what was witnessed."
    # Showing a finished study to a witness afterwards says nothing of the tries before it.
    if (named or study.asked) and study.evaluator not in keys and study.seed is None:
        yield (
            f"{name} was sealed by a key that you do not trust, so it could have been"
            " drawn again and again."
        )


def _cosigned(studies: Iterable[Study], keys: set[str]) -> list[Attestation]:
    return [
        Attestation(statement.answer.time, statement.answer.head.seq, statement.answer.key)
        for study in studies
        if study.evaluator in keys
        for statement in statements(study)
    ]


def _by_short_key(cosigned: list[Attestation]) -> list[Attestation]:
    return [each._replace(by=_short(each.by)) for each in cosigned]


def _dated(
    studies: Iterable[Study], root_files: Sequence[Path], found: Witnessing, pem: str = ""
) -> list[Attestation]:
    stamps = [stamp for study in studies for stamp in timestamps(study)]
    if not root_files and not pem:
        if stamps:
            found.findings.append(f"Timestamps that count only with --tsa-root: {len(stamps)}.")
        return []
    from ledger.trust import rfc3161

    roots = [root for path in root_files for root in rfc3161.read_roots(path)]
    roots += rfc3161.parse_roots(pem.encode()) if pem else ()
    attestations = []
    for stamp in stamps:
        with suppress(BadInput, ValueError):
            token = b64decode(stamp.token, validate=True)
            dated = rfc3161.check(token, bytes.fromhex(stamp.of.hash), roots)
            attestations.append(Attestation(dated.time, stamp.of.seq, dated.authority))
    (found.findings if attestations else found.failures).append(
        f"Timestamps that hold under your roots: {len(attestations)} of {len(stamps)}."
    )
    return attestations


def _study(
    study: Study, keys: set[str], newest: Attestation | None, attestations: list[Attestation]
) -> StudyWitness:
    seen = newest if newest and newest.seq >= study.registered.seq else None
    return StudyWitness(
        study.name,
        study.evaluator if study.evaluator in keys and study.seals else None,
        seen.seq if seen else None,
        seen.by if seen else None,
        [_milestone(entry, attestations) for entry in milestones(study)],
    )


def _milestone(entry: Entry[Body], attestations: list[Attestation]) -> Milestone:
    assert entry.envelope is not None
    first = min(
        (attestation for attestation in attestations if attestation.seq >= entry.seq), default=None
    )
    return Milestone(
        _event_name(entry),
        entry.seq,
        entry.envelope.time,
        first.time if first else None,
        first.by if first else None,
    )


def _event_name(entry: Entry[Body]) -> str:
    if isinstance(entry.body, Decided):
        return entry.body.outcome
    return "abandoned" if isinstance(entry.body, Gap) else entry.body.kind


def _short(key: str) -> str:
    return f"key {key[:12]}"
