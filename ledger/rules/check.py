"""Decides whether an event keeps the rules, for the writer, the audit and the evaluator alike."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from operator import ge
from typing import Any, assert_never

from ledger.errors import BadInput, Violation
from ledger.format import bodies
from ledger.format.bodies import Body
from ledger.format.chain import Chain
from ledger.format.declaration import ADMISSION, CONFIRMATION, HELD_OUT
from ledger.format.events import Entry
from ledger.format.evidence import Table
from ledger.rules import amendments, draws, judging
from ledger.rules.declarations import require_known
from ledger.rules.envelopes import check_envelope
from ledger.rules.registration import check_ids, check_registration, check_unreserved
from ledger.rules.results import Sheet, check_columns
from ledger.rules.state import State, Study

SUCCESSOR = "Register a successor, with this study as its parent."


def check(state: State, entry: Entry[Body], chain: Chain) -> None:
    """Raises unless the event may follow `state`. Changes nothing."""
    check_body(state, entry.body, entry.tables)
    check_envelope(state, entry, chain)


def check_body(state: State, body: Body, tables: Mapping[str, Table]) -> None:
    match body:
        case bodies.Created() | bodies.Upgraded() | bodies.KeyJoined():
            pass
        case bodies.Gap():
            for study in state.studies.unfinished():
                _check_abandonment(study)
        case bodies.Note() | bodies.Timestamped():
            state.study(body.study)
        case bodies.Exposed():
            check_ids(_only(tables, "items"))
            check_unreserved(state, tables["items"]["id"])
        case bodies.Registered():
            check_registration(state, body, _only(tables, "catalogue"))
            if state.format > 1:
                amendments.check_correction(state, body, tables["catalogue"])
        case bodies.Requested():
            check_request(state.study(body.study), body.partition)
            if body.partition:
                amendments.check_inherited_deviations(state, state.study(body.study))
        case bodies.Sealed():
            _check_due(state.study(body.study), body.purpose, bodies.Registered)
        case bodies.Witnessed():
            _check_due(state.study(body.study), draws.WITNESS, bodies.Requested)
        case bodies.Opened():
            _check_opening(state.study(body.study), body, _only(tables, "items"))
        case bodies.Revealed():
            study = state.study(body.study)
            _check_secret(study, draws.arm_purpose(body.arm), body.secret, body.value)
        case bodies.Fact() | bodies.Acquired() | bodies.Proposed():
            _check_selection(state.study(body.study), body)
            if isinstance(body, bodies.Fact):
                amendments.check_corrected_step(state, state.study(body.study), body)
        case bodies.Frozen():
            _check_freeze(state.study(body.study), body)
            amendments.check_corrected_step(state, state.study(body.study), body)
        case bodies.Attempted():
            sheet = open_sheet(state.study(body.study), body.partition, body.arm)
            if body.repeat >= sheet.repeats:
                raise BadInput(f"Repeats are numbered from 0 to {sheet.repeats - 1}.")
            _check_cells(
                state.study(body.study), body, {"item": [body.item], "repeat": [body.repeat]}
            )
        case bodies.Results():
            study = state.study(body.study)
            sheet = open_sheet(study, body.partition, body.arm)
            check_columns(_only(tables, "results"), sheet, by_position=study.takes_positions)
            _check_cells(study, body, tables["results"])
        case bodies.Seen():
            _check_seen(state.study(body.study), _only(tables, "items"))
        case bodies.GateOutcome() | bodies.Decided():
            _check_judgement(state.study(body.study), body)
        case bodies.Abandoned():
            _check_abandonment(state.study(body.study))
        case bodies.Deviated():
            amendments.check_deviation(state.study(body.study), body)
        case bodies.Attached():
            amendments.check_attachment(state.study(body.study), body, _only(tables, "files"))
        case bodies.Retracted():
            amendments.check_retraction(state.study(body.study))
        case _:
            assert_never(body)


def check_request(study: Study, partition: str | None) -> None:
    if partition is not None:
        require_known(partition, study.declaration.partitions, "Opening", "partition")
        if partition in study.asked:
            reason = f"The partition {partition!r} of {study.name!r} was already opened"
            raise Violation(
                6, reason, study.asked[partition], "`relic-ledger open` prints its items again."
            )
        if partition == CONFIRMATION and study.decision != "admitted":
            decided = study.decisions.get(ADMISSION)
            raise Violation(
                2,
                f"{study.name!r} {'abstained' if decided else 'is not admitted'},"
                " so its confirmation stays sealed",
                (study.ending or study.registered).seq,
                SUCCESSOR if study.ending else "Take the study through admission first.",
            )
        _check_running(study)
        if partition == ADMISSION and study.freeze is None:
            reason = f"{study.name!r} has frozen nothing since it was registered"
            raise Violation(2, reason, study.registered.seq, "Take its steps up to the freeze.")
        if partition not in HELD_OUT:
            check_unfrozen(study)
    _check_answered(study)


def check_unfrozen(study: Study) -> None:
    if ADMISSION in study.asked:
        reason = f"The admission items of {study.name!r} have been opened"
        raise Violation(3, reason, study.asked[ADMISSION], SUCCESSOR)
    if study.freeze:
        reason = f"The arms of {study.name!r} are already frozen"
        raise Violation(4, reason, study.freeze.seq, f"Abandon it. {SUCCESSOR}")
    _check_running(study)
    _check_answered(study)


def open_sheet(study: Study, partition: str, arm: str) -> Sheet:
    """Returns this arm's result sheet, or raises if the study is not collecting results."""
    _check_undecided(study, partition)
    if arm not in study.sheets[partition]:
        raise Violation(
            4,
            f"{arm!r} is not an arm that {study.name!r} froze for {partition}",
            study.draws[partition].seq,
            f"Its arms are: {', '.join(study.sheets[partition])}.",
        )
    return study.sheets[partition][arm]


def _only(tables: Mapping[str, Table], name: str) -> Table:
    if list(tables) != [name]:
        raise BadInput(f"This event must cite one table of evidence with some rows, {name!r}.")
    return tables[name]


def _check_running(study: Study) -> None:
    if study.abandoned:
        raise Violation(8, f"{study.name!r} was abandoned", study.abandoned.seq, SUCCESSOR)
    if study.retracted:
        raise Violation(5, f"{study.name!r} was retracted", study.retracted.seq, SUCCESSOR)
    if study.ending:
        raise Violation(5, f"{study.name!r} is decided", study.ending.seq, SUCCESSOR)


def _check_answered(study: Study) -> None:
    if study.waiting:
        reason = f"{study.name!r} is waiting for its evaluator"
        raise Violation(2, reason, study.waiting.entry.seq, "Record the answer first.")


def _check_due(study: Study, purpose: str, request: type) -> None:
    waiting = study.waiting
    if not waiting or waiting.purposes[0] != purpose or not isinstance(waiting.entry.body, request):
        reason = f"No request of {study.name!r} is waiting for {purpose!r}"
        raise Violation(2, reason, study.moved_at, "Ask the evaluator first.")


def _check_secret(study: Study, purpose: str, secret: str, value: Any = None) -> None:
    _check_due(study, purpose, bodies.Requested)
    seal = study.seals[purpose]
    seeded = study.seed is None or secret == draws.rehearsal_secret(study.seed, study.name, purpose)
    if not seeded or draws.commitment(secret, value) != seal.body.commitment:
        reason = f"This is not the secret that {purpose!r} was sealed with"
        raise Violation(2, reason, seal.seq, "Ask the evaluator that sealed it.")


def _check_opening(study: Study, body: bodies.Opened, items: Table) -> None:
    purpose = draws.partition_purpose(body.partition)
    _check_secret(study, purpose, body.secret)
    if items != {"id": draws.draw(study, body.partition, body.secret)}:
        reason = f"These are not the items that the secret of {body.partition!r} draws"
        raise Violation(
            7, reason, study.seals[purpose].seq, "Use the items that the seal's secret draws."
        )


def _check_selection(study: Study, body: bodies.Fact | bodies.Acquired | bodies.Proposed) -> None:
    check_unfrozen(study)
    recorded: dict[type, Mapping[str, Entry[Body]]] = {
        bodies.Fact: study.facts,
        bodies.Acquired: study.acquisitions,
        bodies.Proposed: study.proposals,
    }
    if earlier := recorded[type(body)].get(body.name):
        reason = f"{study.name!r} already has {body.name!r} on record"
        raise Violation(1, reason, earlier.seq, "Give this one another name.")
    if isinstance(body, bodies.Acquired):
        pool = study.draws.get(body.partition)
        chosen = set(body.items)
        distinct = len(chosen) == len(body.items) and (chosen or study.format == 1)
        if pool is None or not distinct or not chosen <= pool.positions.keys():
            reason = f"{body.name!r} is not a choice among the drawn items of {body.partition!r}"
            raise Violation(
                7, reason, pool.seq if pool else None, "Open it, and choose among its items."
            )


def _check_freeze(study: Study, body: bodies.Frozen) -> None:
    check_unfrozen(study)
    declaration, since = study.declaration, study.registered.seq
    declared = sorted(declaration.arms), sorted(declaration.instruments)
    instruments = set(body.instruments)
    if study.format > 1 and declaration.runner:
        code = {name for name in instruments if name.startswith(amendments.CODE_PREFIX)}
        instruments -= code.difference(declaration.instruments)
    if (sorted(body.arms), sorted(instruments)) != declared:
        reason = f"This would freeze {', '.join([*body.arms, *body.instruments]) or 'nothing'}"
        raise Violation(
            4, reason, since, f"Freeze exactly: {', '.join(declared[0] + declared[1])}."
        )
    for arm in declaration.sequestered_arms():
        seal = study.seals[draws.arm_purpose(arm)]
        if body.arms[arm] != {"sealed": seal.body.commitment}:
            reason = f"The arm {arm!r} is sequestered"
            raise Violation(4, reason, seal.seq, "Freeze it as its commitment.")
    for gate, fact in declaration.facts_needed().items():
        if fact not in study.facts:
            reason = f"The gate {gate!r} needs the fact {fact!r}"
            raise Violation(3, reason, since, "Record the fact before the freeze.")


def _check_undecided(study: Study, partition: str) -> None:
    if decided := study.decisions.get(partition):
        reason = f"The {partition} of {study.name!r} is decided: {decided.body.outcome}"
        raise Violation(5, reason, decided.seq, SUCCESSOR)
    _check_running(study)
    if partition not in study.sheets:
        reason = f"The {partition} items of {study.name!r} are still sealed"
        raise Violation(2, reason, study.registered.seq, "Open them first.")
    if study.waiting and study.waiting.purposes != [draws.WITNESS]:
        _check_answered(study)


def _check_cells(study: Study, body: bodies.Results | bodies.Attempted, table: Table) -> None:
    sheet, since = study.sheets[body.partition][body.arm], study.draws[body.partition].seq
    try:
        cells = sheet.cells(table)
    except KeyError as error:
        reason = f"The item {error} was not drawn for {body.partition}"
        raise Violation(4, reason, since, "Record the drawn items only.") from None
    repeated = any(map(ge, cells, islice(cells, 1, None))) and len(set(cells)) != len(cells)
    if repeated or any(map(sheet.filled.__getitem__, cells)):
        counts = Counter(cells)
        row = next(n for n, cell in enumerate(cells) if counts[cell] > 1 or sheet.filled[cell])
        reason = f"{body.arm!r} would have two results on the item {table['item'][row]}"
        raise Violation(4, reason, since, "The first result stands.")


def _check_seen(study: Study, items: Table) -> None:
    check_ids(items)
    _check_undecided(study, study.undecided or ADMISSION)
    unseen = set(study.labels["id"]).difference(
        study.seen_items(), *(draw.items for draw in study.draws.values())
    )
    if study.format == 1 or not unseen.issuperset(items["id"]):
        raise BadInput("Only a study of format 2 can mark items as seen: undrawn ones, each once.")


def _check_judgement(study: Study, body: bodies.GateOutcome | bodies.Decided) -> None:
    _check_undecided(study, body.partition)
    since = study.draws[body.partition].seq
    if missing := study.missing(body.partition):
        reason = f"{missing} results on the {body.partition} items are missing"
        raise Violation(4, reason, since, "Record them, or abandon the study.")
    due = judging.gates_due(study, body.partition)
    computed = judging.judge(study, due[0]) if due else judging.decide(study, body.partition)
    if body != computed:
        reason = f"It records {_judgement(body)}, but the results give {_judgement(computed)}"
        raise Violation(5, reason, since, SUCCESSOR)


def _judgement(body: bodies.GateOutcome | bodies.Decided) -> str:
    if isinstance(body, bodies.Decided):
        return f"the decision {body.outcome!r} with {len(body.failed)} failed gates"
    figure = "" if body.figure is None else f" at {body.figure}"
    paired = f" {body.paired}" if body.paired else ""
    bounds = f" ({body.low} to {body.high})" if body.low or body.high else ""
    outcome = "passed" if body.passed else "failed"
    return f"the gate {body.name!r} {outcome}{figure}{paired}{bounds}"


def _check_abandonment(study: Study) -> None:
    if study.ending:
        reason = f"{study.name!r} has already ended"
        raise Violation(8, reason, study.ending.seq, "Add a note, or register a successor.")
    amendments.check_no_decision_due(study)
