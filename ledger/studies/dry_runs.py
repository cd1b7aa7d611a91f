"""Tries a forbidden action without signing it, to show the refusal. None means it is allowed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from msgspec.structs import replace

from ledger.errors import BadInput, Violation
from ledger.format import bodies
from ledger.format.declaration import ADMISSION, CONFIRMATION
from ledger.format.events import Draft
from ledger.rules import steps
from ledger.rules.check import check_body
from ledger.rules.gates import rule_of
from ledger.rules.state import State, Study
from ledger.views.declaration import Threshold, thresholds
from ledger.views.gates import number


@dataclass(frozen=True)
class Refusal:
    tried: str
    violation: Violation
    wanted: Mapping[Threshold, str] = field(default_factory=dict)
    """The thresholds that a successor would change, to get what was wanted."""


def try_opening_confirmation(state: State, name: str) -> Refusal | None:
    draft = Draft(bodies.Requested(CONFIRMATION, study=name))
    return _dry_run(state, draft, f"open the confirmation of {name}")


def try_easing_gate(state: State, name: str) -> Refusal | None:
    study = state.study(name)
    threshold, value = _tempting(study)
    gates = list(study.declaration.gates)
    gates[threshold.position] = replace(gates[threshold.position], **{threshold.limit: value})
    body = replace(study.registered.body, declaration=replace(study.declaration, gates=(*gates,)))
    tried = f"change the gate {threshold.gate!r} of {name} from {threshold.value} to {value}"
    refusal = _dry_run(state, Draft(body, study.registered.tables), tried)
    return refusal and Refusal(tried, refusal.violation, {threshold: value})


def try_swapping_arm(state: State, name: str) -> Refusal | None:
    study = state.study(name)
    if study.freeze is None:
        raise BadInput(f"{name} has frozen nothing yet, so there is nothing to swap.")
    frozen = study.freeze.body
    first, *others = study.declaration.partitions[ADMISSION].arms
    other = frozen.arms[others[0]] if others else None
    draft = steps.freeze(study, {**frozen.arms, first: other}, frozen.instruments)
    tried = f"swap the frozen arm {first!r} of {name}"
    return _dry_run(state, draft, f"{tried} for {others[0]!r}" if others else tried)


def try_abandoning(state: State, name: str) -> Refusal | None:
    return _dry_run(state, Draft(bodies.Abandoned("A reason.", study=name)), f"abandon {name}")


def try_retracting(state: State, name: str) -> Refusal | None:
    draft = Draft(bodies.Retracted("A reason.", study=name))
    return _dry_run(state.upgraded(), draft, f"retract {name}")


def _tempting(study: Study) -> tuple[Threshold, str]:
    """Returns a threshold that a gate missed and its figure; else any threshold, eased."""
    if not (declared := thresholds(study.declaration)):
        raise BadInput(f"{study.name} has no threshold to lower.")
    for each in declared:
        judged = study.gates[each.gate].body if each.gate in study.gates else None
        if judged and not judged.passed and judged.figure is not None:
            return each, (judged.low if each.limit == "at_least" else judged.high) or judged.figure
    first = next((each for each in declared if each.limit == "at_least"), declared[0])
    step = Fraction(1, 20) if rule_of(study.declaration.gates[first.position]).confidence else 1
    return first, number(Fraction(first.value) + (step if first.limit == "at_most" else -step))


def _dry_run(state: State, draft: Draft, tried: str) -> Refusal | None:
    try:
        check_body(state, draft.body, draft.tables)
    except Violation as violation:
        return Refusal(tried, violation)
    return None
