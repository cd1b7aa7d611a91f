"""Dry runs of what a finished study tempts one to do. The ledger's own check answers them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from ledger.errors import BadInput, Violation
from ledger.format import bodies
from ledger.format.declaration import CONFIRMATION
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.check import check_body
from ledger.rules.state import State, Study
from relic_engine.playing.arms import describe_arm
from tui.app.views import form
from tui.app.work.session import Session


@dataclass(frozen=True)
class Refusal:
    tried: str
    violation: Violation
    values: Mapping[form.Place, str] = field(default_factory=dict)
    """What a successor would change, to get what was wanted."""


def open_confirmation(session: Session, name: str) -> Refusal | None:
    """None if the rules allow it."""
    with session.state() as state:
        draft = Draft(bodies.Requested(CONFIRMATION, study=name))
        return _dry_run(state, draft, f"open the confirmation of {name}")


def lower_margin(session: Session, name: str) -> Refusal | None:
    with session.state() as state:
        study = state.study(name)
        wanted, value = _tempting(study)
        _, at, bound = wanted.place
        declared = list(study.declaration.gates)
        gate = declared[int(at)]
        declared[int(at)] = replace(gate, **{str(bound): form.typed(value)})
        declaration = replace(study.declaration, gates=tuple(declared))
        body = replace(study.registered.body, declaration=declaration)
        tried = f"change the gate {gate.name!r} of {name} from {wanted.value} to {value}"
        return _dry_run(state, Draft(body, study.registered.tables), tried, {wanted.place: value})


def swap_program(session: Session, name: str) -> Refusal | None:
    with session.state() as state:
        study = state.study(name)
        if study.freeze is None:
            raise BadInput(f"{name} has frozen nothing yet, so there is nothing to swap.")
        frozen = study.freeze.body
        first, *others = study.declaration.partitions["admission"].arms
        other = frozen.arms[others[0]] if others else None
        draft = steps.freeze(study, {**frozen.arms, first: other}, frozen.instruments)
        tried = f"swap the frozen arm {first!r} of {name}"
        return _dry_run(state, draft, f"{tried} for {describe_arm(other)}" if other else tried)


def abandon(session: Session, name: str) -> Refusal | None:
    """Asked before the reason is, so that nobody writes one in vain."""
    with session.state() as state:
        return _dry_run(state, Draft(bodies.Abandoned("A reason.", study=name)), f"abandon {name}")


def what_if(session: Session, name: str, place: form.Place, value: str) -> None:
    """Judges one gate by another threshold. The answer is on record before anyone sees it."""
    _, at, limit = place
    gate = session.book.study(name).declaration.gates[int(at)]
    session.book.what_if(name, gate.name, str(limit), form.typed(value))


def _tempting(study: Study) -> tuple[form.Field, str]:
    """A threshold that a gate missed and the figure that it reached; failing that, any and 0."""
    thresholds = form.threshold_fields(study.declaration)
    if not thresholds:
        raise BadInput(f"{study.name} has no threshold to lower.")
    for each in thresholds:
        judged = study.gates.get(study.declaration.gates[int(each.place[1])].name)
        if judged and not judged.body.passed and judged.body.figure is not None:
            return each, judged.body.figure
    lower_bounds = (each for each in thresholds if each.place[-1] == "at_least")
    return next(lower_bounds, thresholds[0]), "0"


def _dry_run(
    state: State, draft: Draft, tried: str, values: Mapping[form.Place, str] | None = None
) -> Refusal | None:
    try:
        check_body(state, draft.body, draft.tables)
    except Violation as violation:
        return Refusal(tried, violation, values or {})
    return None
