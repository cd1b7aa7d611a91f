"""Applies an event that the check has admitted, without judging it again."""

from collections.abc import Iterable
from typing import Any, assert_never

from ledger.format import bodies
from ledger.format.bodies import Body
from ledger.format.events import Entry
from ledger.rules import draws
from ledger.rules.results import Sheet
from ledger.rules.state import Draw, Request, State, Study

_OUTSIDE_RESULT_DIGEST = (
    bodies.Note | bodies.Requested | bodies.Attempted | bodies.Witnessed | bodies.Timestamped
)


def evolve(state: State, entry: Entry[Any]) -> None:
    body: Body = entry.body
    state.size = entry.seq
    match body:
        case bodies.Created() | bodies.Upgraded():
            assert entry.envelope is not None and entry.envelope.format is not None
            state.format = entry.envelope.format
            return
        case bodies.KeyJoined():
            return
        case bodies.Exposed():
            _expose(state, entry.tables["items"]["id"], entry.seq)
            return
        case bodies.Gap():
            state.gaps.append(entry)
            for study in state.studies.values():
                if study.ending is None:
                    study.abandoned, study.moved_at = entry, entry.seq
            return
        case bodies.Registered():
            state.studies[body.study] = _registered(state, entry)
    study = state.studies[body.study]
    _evolve_study(state, study, entry)
    if isinstance(body, bodies.Results):
        study.result_digests.append(entry.digest)
    elif not isinstance(body, _OUTSIDE_RESULT_DIGEST):
        study.step_digests.append(entry.digest)
    if not isinstance(body, bodies.Note | bodies.Timestamped):
        study.moved_at = entry.seq


def _evolve_study(state: State, study: Study, entry: Entry[Any]) -> None:
    body = entry.body
    match body:
        case bodies.Note():
            study.notes.append(entry.seq)
        case bodies.Registered():
            study.waiting = Request(entry, draws.sealed_purposes(body.declaration))
        case bodies.Requested():
            purposes = draws.requested_purposes(study.declaration, body.partition)
            study.waiting = Request(entry, purposes)
            if body.partition is not None:
                study.asked[body.partition] = entry.seq
        case bodies.Sealed():
            study.seals[body.purpose] = entry
            _answered(study, entry)
        case bodies.Opened():
            _open(state, study, entry)
            _answered(study, entry)
        case bodies.Revealed():
            study.revealed[body.arm] = entry
            _answered(study, entry)
        case bodies.Witnessed():
            _answered(study, entry)
        case bodies.Timestamped():
            study.timestamps.append(entry)
        case bodies.Fact():
            study.facts[body.name] = entry
        case bodies.Acquired():
            study.acquisitions[body.name] = entry
        case bodies.Proposed():
            study.proposals[body.name] = entry
        case bodies.Frozen():
            study.freeze = entry
        case bodies.Attempted():
            sheet = study.sheets[body.partition][body.arm]
            sheet.attempts[sheet.cell(body.item, body.repeat)] += 1
        case bodies.Results():
            study.sheets[body.partition][body.arm].fill(entry.tables["results"])
        case bodies.GateOutcome():
            study.gates[body.name] = entry
        case bodies.Decided():
            study.decisions[body.partition] = entry
        case bodies.Abandoned():
            study.abandoned = entry
        case _:
            assert_never(body)


def _registered(state: State, entry: Entry[bodies.Registered]) -> Study:
    catalogue = entry.tables["catalogue"]
    eligible = draws.eligible_items(entry.body.declaration, catalogue, state.exposure)
    listed = frozenset(catalogue["id"])
    return Study(
        registered=entry,
        format=state.format,
        eligible=eligible,
        exposed_before={item: len(state.exposure[item]) for item in listed & state.exposure.keys()},
        usable=frozenset().union(*eligible.values()),
        earlier=tuple(s for s in state.studies.values() if not s.usable.isdisjoint(listed)),
        namesakes=state.namesakes(catalogue),
        gaps_before=tuple(gap.seq for gap in state.gaps),
    )


def _open(state: State, study: Study, entry: Entry[bodies.Opened]) -> None:
    partition, items = entry.body.partition, entry.tables["items"]["id"]
    positions = dict(zip(items, range(len(items)), strict=True))
    eligible = len(draws.undrawn(study, partition))
    study.draws[partition] = Draw(entry.seq, entry.body.secret, items, eligible, positions)
    study.namesakes = state.namesakes(study.registered.tables["catalogue"], but=study)
    _expose(state, items, entry.seq)
    declaration = study.declaration
    if study.freeze:
        study.sheets[partition] = {
            arm: Sheet(positions, declaration.arms[arm].repeats, declaration.metrics)
            for arm in declaration.partitions[partition].arms
            if study.freeze.body.arms[arm] is not None
        }


def _expose(state: State, items: Iterable[str], seq: int) -> None:
    once = (seq,)
    for item in items:
        state.exposure[item] = state.exposure[item] + once if item in state.exposure else once


def _answered(study: Study, entry: Entry[Body]) -> None:
    assert study.waiting is not None
    if not study.statements or study.statements[-1].seq < study.waiting.entry.seq:
        study.statements.append(entry)
    del study.waiting.purposes[0]
    if not study.waiting.purposes:
        study.waiting = None
