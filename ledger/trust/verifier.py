"""Whose word counts. Only the reader says: a key that merely appears in a ledger never does."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ledger.errors import BadInput
from ledger.format.bodies import Body, Decided, Gap
from ledger.format.checkpoint import Checkpoint
from ledger.format.events import Entry
from ledger.rules.state import State, Study
from ledger.store.home import Home
from ledger.store.reader import Reader
from ledger.trust.attestations import milestones, outcomes, statements, timestamps
from ledger.trust.checkpoints import disagreement, read_checkpoints
from ledger.trust.evaluator import remotes
from ledger.trust.evaluator.answers import EvaluatorKeys


@dataclass(frozen=True)
class Trust:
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
    ) -> "Trust":
        """A key may be given by the name under which its evaluator is set up."""
        named = {remote.name: remote.key for remote in (remotes.every(home) if keys else ())}
        return cls(
            [named.get(key) or remotes.parse_key(key) for key in keys],
            [found for path in checkpoints for found in read_checkpoints(path)],
            roots,
            studies,
        )


class Sighting(NamedTuple):
    """A trusted party's word that every event up to `seq` existed at `time`."""

    time: str
    seq: int
    by: str


@dataclass(frozen=True)
class Milestone:
    what: str
    event: int
    author_clock: str
    existed_by: str | None
    """The earliest time that a trusted party gives it; None leaves only the author's clock."""
    according_to: str | None


@dataclass(frozen=True)
class StudyWitness:
    study: str
    sealed_by: str | None
    """The evaluator's key, if it is trusted and has sealed the study."""
    witnessed_to: int | None
    witnessed_by: str | None
    milestones: list[Milestone]

    @property
    def words(self) -> str:
        if self.witnessed_by is None:
            return f"{self.study}: witnessed by no trusted key."
        sealer = _short(self.sealed_by) if self.sealed_by else "no trusted key"
        return (
            f"{self.study}: sealed by {sealer}; witnessed up to event {self.witnessed_to}"
            f" by {_short(self.witnessed_by)}."
        )


@dataclass
class Witnessing:
    findings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """Where the ledger falls short of what the reader asked for."""
    studies: list[StudyWitness] = field(default_factory=list)


def weigh(record: Reader, trust: Trust) -> Witnessing:
    """Rests on the record's state, so on statements whose signatures the audit has checked."""
    found, state = Witnessing(), record.state
    asked = [] if record.fault else list(map(state.study, trust.studies))
    keys = _outside_keys(record, trust.keys, found)
    cosigned = [
        Sighting(statement.answer.time, statement.answer.head.seq, statement.answer.key)
        for study in state.studies.values()
        if study.evaluator in keys
        for statement in statements(study)
    ]
    newest = max(cosigned, key=lambda sighting: sighting.seq, default=None)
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
    for published in trust.checkpoints:
        if reason := disagreement(record.chain, published):
            found.failures.append(f"It does not extend the checkpoint: {reason}.")
        else:
            found.findings.append(f"It extends the checkpoint of {published.size} events.")
    sightings = [sighting._replace(by=_short(sighting.by)) for sighting in cosigned]
    sightings += _dated(state, trust.roots, found)
    if not sightings:
        found.findings.append("Its times are only the author's clock.")
    found.studies = [_study(study, keys, newest, sightings) for study in state.studies.values()]
    return found


def studies_elsewhere(state: State) -> Iterator[str]:
    """Where an evaluator has counted more of this author's studies than the ledger shows."""
    sealed = [study for study in state.studies.values() if study.seals]
    for key in dict.fromkeys(study.evaluator for study in sealed):
        shown = [study for study in sealed if study.evaluator == key]
        counted = max(each.answer.sealed for study in shown for each in statements(study))
        if key and counted > len(shown):
            yield (
                f"The evaluator with {_short(key)} has sealed {counted} studies for this author,"
                f" and this ledger shows {len(shown)}. Ask the author for the rest."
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
    if named and study.registered.seq > witnessed_to:
        yield f"{study.name} was registered after the last event that was witnessed."
    if late := [outcome.seq for outcome in outcomes(study) if outcome.seq > witnessed_to]:
        yield f"The outcome of {study.name} at event {late[0]} lies beyond what was witnessed."
    # Showing a finished study to a witness afterwards says nothing of the tries before it.
    if (named or study.asked) and study.evaluator not in keys and study.seed is None:
        yield (
            f"{study.name} was sealed by a key that you do not trust, so it could have been"
            " drawn again and again."
        )


def _dated(state: State, root_files: Sequence[Path], found: Witnessing) -> list[Sighting]:
    stamps = [stamp for study in state.studies.values() for stamp in timestamps(study)]
    if not root_files:
        if stamps:
            found.findings.append(f"Timestamps that count only with --tsa-root: {len(stamps)}.")
        return []
    from ledger.trust import rfc3161

    roots = [root for path in root_files for root in rfc3161.read_roots(path)]
    sightings = []
    for stamp in stamps:
        with suppress(BadInput, ValueError):
            token = b64decode(stamp.token, validate=True)
            dated = rfc3161.check(token, bytes.fromhex(stamp.of.hash), roots)
            sightings.append(Sighting(dated.time, stamp.of.seq, dated.authority))
    (found.findings if sightings else found.failures).append(
        f"Timestamps that hold under your roots: {len(sightings)} of {len(stamps)}."
    )
    return sightings


def _study(
    study: Study, keys: set[str], newest: Sighting | None, sightings: list[Sighting]
) -> StudyWitness:
    seen = newest if newest and newest.seq >= study.registered.seq else None
    return StudyWitness(
        study.name,
        study.evaluator if study.evaluator in keys and study.seals else None,
        seen.seq if seen else None,
        seen.by if seen else None,
        [_milestone(entry, sightings) for entry in milestones(study)],
    )


def _milestone(entry: Entry[Body], sightings: list[Sighting]) -> Milestone:
    assert entry.envelope is not None
    body = entry.body
    what = "abandoned" if isinstance(body, Gap) else body.kind
    first = min((sighting for sighting in sightings if sighting.seq >= entry.seq), default=None)
    return Milestone(
        body.outcome if isinstance(body, Decided) else what,
        entry.seq,
        entry.envelope.time,
        first.time if first else None,
        first.by if first else None,
    )


def _short(key: str) -> str:
    return f"key {key[:12]}"
