"""The admission gates again, on other results: for more games, or for a candidate with no edge."""

from collections.abc import Mapping, Sequence
from copy import replace
from random import Random

from ledger.format.declaration import ADMISSION, Declaration
from ledger.rules.gates import Columns, failed_gates, rule_of
from ledger.rules.gates.scores import Number
from ledger.rules.judging import scores_of
from ledger.rules.state import Study

ByMetric = Mapping[str, Sequence[Number]]
"""One arm's value on each game, by metric."""


def admission_scores(study: Study) -> dict[str, ByMetric]:
    return {
        arm: {metric: sheet.values(metric) for metric in sheet.metrics}
        for arm, sheet in study.sheets[ADMISSION].items()
    }


def contests(declaration: Declaration) -> dict[tuple[str, str], list[str]]:
    """Each pair of arms that admission needs to differ, with the gates that two equals fail."""
    found: dict[tuple[str, str], list[str]] = {}
    for rule in map(rule_of, declaration.gates_of(ADMISSION)):
        if rule.needs_edge:
            found.setdefault((rule.arms[0], rule.arms[1]), []).append(rule.gate.name)
    return found


def failed_as_equals(study: Study, candidate: str, rival: str) -> list[str]:
    """Returns the gates that fail after randomly swapping two arms' episodes, unit by unit.

    Agreements stay as they fell: a twin of the candidate would have been swapped along with it.
    """
    scores, gates = admission_scores(study), study.declaration.gates_of(ADMISSION)
    drawn = scores_of(study, ADMISSION)
    if candidate in scores and rival in scores:
        coin = Random(f"{study.seed} {study.name} {candidate} {rival}")
        pair = scores[candidate], scores[rival]
        units = drawn.groups or range(drawn.size)
        toss_of = {unit: coin.random() < 0.5 for unit in dict.fromkeys(units)}
        tosses = list(map(toss_of.__getitem__, units))
        for side, arm in enumerate((candidate, rival)):
            scores[arm] = {
                metric: [pair[side ^ toss][metric][game] for game, toss in enumerate(tosses)]
                for metric in study.declaration.metrics
            }
    agreements = [gate.name for gate in gates if rule_of(gate).needs_sameness]
    swapped = replace(drawn, arms={arm: Columns(own) for arm, own in scores.items()})
    return [
        *failed_gates((gate for gate in gates if gate.name not in agreements), swapped),
        *(name for name in agreements if not study.gates[name].body.passed),
    ]
