"""The gates' outcomes and the decision of a study, as the events that record them."""

from copy import replace
from fractions import Fraction
from typing import Any

from ledger.format.bodies import Decided, GateOutcome, Outcome
from ledger.format.declaration import ADMISSION, Gate
from ledger.rules.gates import Measured, Scores, rule_of
from ledger.rules.gates.scores import columns_of
from ledger.rules.state import Study


def scores_of(study: Study, partition: str) -> Scores:
    """The results of the arms that have them all. Format 1 took every item as independent."""
    declaration, items = study.declaration, study.draws[partition].items
    if partition not in study.unscored:
        names = [declaration.group_column, *declaration.item_columns()] if study.format > 1 else []
        columns, pool = columns_of(study.labels, names, items), None
        every = study.original.eligible[partition] if declaration.group_column in columns else ()
        if len(every) > len(items):
            pool = Scores(declaration, len(every), columns=columns_of(study.labels, names, every))
        study.unscored[partition] = Scores(declaration, len(items), columns=columns, pool=pool)
    return replace(
        study.unscored[partition],
        arms={arm: sheet for arm, sheet in study.sheets[partition].items() if not sheet.missing},
        facts={name: fact.body.holds for name, fact in study.facts.items()},
    )


def judge(study: Study, gate: Gate) -> GateOutcome:
    """The outcome of a gate whose partition has all its results."""
    rule, scores = rule_of(gate), scores_of(study, gate.partition)
    found = rule.measure(scores) if set(rule.arms) <= scores.arms.keys() else Measured(False)
    return GateOutcome(
        study=study.name,
        partition=gate.partition,
        name=gate.name,
        passed=found.passed,
        figure=_text(found.figure),
        paired=found.paired and (found.paired.wins, found.paired.losses, found.paired.ties),
        low=_text(found.low),
        high=_text(found.high),
        reason=found.reason,
    )


def decide(study: Study, partition: Any) -> Decided:
    """The decision on a partition whose gates are all on record."""
    gates = study.declaration.gates_of(partition)
    failed = tuple(gate.name for gate in gates if not study.gates[gate.name].body.passed)
    outcome: Outcome
    if partition == ADMISSION:
        outcome = "abstained" if failed else "admitted"
    else:
        outcome = "not confirmed" if failed else "confirmed"
    return Decided(study=study.name, partition=partition, outcome=outcome, failed=failed)


def gates_due(study: Study, partition: str) -> list[Gate]:
    return [gate for gate in study.declaration.gates_of(partition) if gate.name not in study.gates]


def _text(value: Fraction | None) -> str | None:
    return None if value is None else str(value)
