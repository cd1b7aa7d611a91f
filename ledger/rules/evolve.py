"""Applies an event that the check has admitted, without judging it again."""

from typing import Any, assert_never

from ledger.format import bodies
from ledger.format.bodies import Body
from ledger.format.citations import Parts
from ledger.format.events import Entry
from ledger.rules import amendments, draws
from ledger.rules.deferred import pack_flags, pack_numbers, unpack_numbers
from ledger.rules.design import group_of
from ledger.rules.exposure import column_digest
from ledger.rules.state import State
from ledger.rules.study import Draw, Request, Study

_REMARKS = bodies.Note | bodies.Timestamped | bodies.Deviated | bodies.Attached
"""No next step depends on these."""
_OUTSIDE_RESULT_DIGEST = (
    bodies.Seen
    | _REMARKS
    | bodies.Requested
    | bodies.Attempted
    | bodies.Witnessed
    | bodies.Retracted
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
            state.exposure.expose(entry.tables["items"]["id"], entry.seq)
            return
        case bodies.Gap():
            state.gaps.append(entry)
            for study in state.studies.unfinished():
                study.abandoned, study.moved_at = entry, entry.seq
                state.studies.update(study)
            return
        case bodies.Registered():
            study = _registered(state, entry)
        case _:
            study = state.studies[body.study]
    _evolve_study(state, study, entry)
    amendments.note_findings(study, entry)
    if isinstance(body, bodies.Results):
        if study.declaration.runner:
            study.result_digests.append(entry.digest)
    elif not isinstance(body, _OUTSIDE_RESULT_DIGEST):
        study.step_digests.append(entry.digest)
    if not isinstance(body, _REMARKS):
        study.moved_at = entry.seq
    state.studies.update(study)


def _evolve_study(state: State, study: Study, entry: Entry[Any]) -> None:
    body = entry.body
    match body:
        case bodies.Note():
            study.notes.append(entry.seq)
        case bodies.Registered():
            study.waiting = Request(entry, draws.sealed_purposes(body.declaration))
            if study.corrects:
                corrected = state.studies[study.corrects]
                corrected.corrected_by = study.name
                state.studies.update(corrected)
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
            study.results.setdefault((body.partition, body.arm), Parts()).add(
                entry.tables, "results"
            )
            if body.origin:
                origins = study.origins.setdefault((body.partition, body.arm), [])
                # A large file takes several events.
                if origins[-1:] != [body.origin]:
                    origins.append(body.origin)
        case bodies.Seen():
            study.seen.append(entry)
            items = set(entry.tables["items"]["id"])
            state.exposure.draw(study.labels, items, entry.seq, study.number)
        case bodies.GateOutcome():
            study.gates[body.name] = entry
        case bodies.Decided():
            study.decisions[body.partition] = entry
        case bodies.Abandoned():
            study.abandoned = entry
        case bodies.Deviated():
            study.deviations.append(entry)
        case bodies.Attached():
            study.attachments[body.part] = entry
        case bodies.Retracted():
            study.retracted = entry
        case _:
            assert_never(body)


def _registered(state: State, entry: Entry[bodies.Registered]) -> Study:
    catalogue = entry.tables["catalogue"]
    ids = catalogue["id"]
    partitions = entry.body.declaration.partitions.values()
    matters = any(partition.exposed != "allowed" for partition in partitions)
    study = Study(
        registered=entry,
        format=state.format,
        studies=state.studies,
        number=len(state.studies) + 1,
        listed=column_digest(ids),
        exposed_flags=pack_flags(map(bool, state.exposure.times(ids)) if matters else ()),
        gaps_before=tuple(gap.seq for gap in state.gaps),
    )
    if any(len(items) == len(ids) for items in study.eligible.values()):
        study.usable_flags = pack_flags(b"\1" * len(ids))
    else:
        study.usable_flags = pack_flags(map(study.usable.__contains__, ids))
    _note_earlier(state, study)
    _note_lookalikes(state, study)
    state.exposure.add_catalogue(catalogue)
    return study


def _note_earlier(state: State, study: Study) -> None:
    summaries = state.studies.summaries.values()
    others = [other for other in summaries if other.listed != study.listed]
    sharing = state.sharing(study.labels["id"], others)
    study.earlier_flags = pack_flags(
        other.name != study.name and (other.listed == study.listed or other.name in sharing)
        for other in summaries
    )


def _note_lookalikes(state: State, study: Study) -> None:
    for column, numbers in state.exposure.lookalikes(study.labels).items():
        if known := study.lookalike_numbers.get(column):
            numbers = list(map(max, numbers, unpack_numbers(known)))
        study.lookalike_numbers[column] = pack_numbers(numbers)


def _open(state: State, study: Study, entry: Entry[bodies.Opened]) -> None:
    partition, sheets = entry.body.partition, study.sheets
    draw = study.draws[partition] = Draw(entry, len(draws.undrawn(study, partition)))
    if study.shares_items:
        # Others may have run on its items since it was registered.
        _note_earlier(state, study)
    _note_lookalikes(state, study)
    draw.related = _related(state, study, draw)
    before = state.exposure.draw(study.labels, draw.positions, entry.seq, study.number)
    draw.reused, draw.most_reuses = len(before) - before.count(0), max(before)
    study.add_sheets(sheets, partition)


def _related(state: State, study: Study, draw: Draw) -> int:
    groups = study.groups or group_of(study.declaration, study.labels)
    exposed = state.exposure.among(study.labels["id"]) if groups else {}
    seen = {groups[item] for item in exposed if item in groups}
    return sum(groups.get(item) in seen and item not in exposed for item in draw.items if seen)


def _answered(study: Study, entry: Entry[Body]) -> None:
    assert study.waiting is not None
    if not study.statements or study.statements[-1].seq < study.waiting.entry.seq:
        study.statements.append(entry)
    del study.waiting.purposes[0]
    if not study.waiting.purposes:
        study.waiting = None
