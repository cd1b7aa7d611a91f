"""The admission gates again, on other results: for more games, or for a candidate with no edge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from random import Random

import msgspec

from ledger.format.declaration import (
    ADMISSION,
    AgreementGate,
    BoundGate,
    Declaration,
    FactGate,
    Gate,
    MarginGate,
    PairedGate,
    SignTestGate,
)
from ledger.rules.gates import judge
from ledger.rules.results import Number, Sheet
from ledger.rules.state import Study

Scores = Mapping[str, Sequence[Number]]
"""One arm's value on each game, by metric."""


def failed_gates(study: Study, gates: Iterable[Gate], scores: Mapping[str, Scores]) -> list[str]:
    """Which of these gates the study would fail, had its arms scored so."""
    sheets = {}
    for arm, columns in scores.items():
        games = range(len(next(iter(columns.values()))))
        # A gate only counts the positions, and a game may be here twice.
        sheets[arm] = Sheet(games, 1, study.declaration.metrics)  # type: ignore[arg-type]
        sheets[arm].columns = columns  # type: ignore[assignment]
    imagined = replace(study, sheets={ADMISSION: sheets})
    return [gate.name for gate in gates if not judge(imagined, gate).passed]


def admission_scores(study: Study) -> dict[str, Scores]:
    return {
        arm: {metric: sheet.values(metric) for metric in sheet.metrics}
        for arm, sheet in study.sheets[ADMISSION].items()
    }


def scaled(gate: Gate, factor: Fraction) -> Gate:
    """The gate for `factor` times the games. It asks the same per game, and the same p."""
    if isinstance(gate, FactGate | SignTestGate) or (
        isinstance(gate, BoundGate) and gate.of == "mean"
    ):
        return gate
    at_least, at_most = (
        None if limit is None else str(Fraction(limit) * factor)
        for limit in (gate.at_least, gate.at_most)
    )
    return msgspec.structs.replace(gate, at_least=at_least, at_most=at_most)


def contests(declaration: Declaration) -> dict[tuple[str, str], list[str]]:
    """Each pair of arms that admission needs to differ, with the gates that two equals fail."""
    found: dict[tuple[str, str], list[str]] = {}
    for gate in declaration.gates_of(ADMISSION):
        if isinstance(gate, SignTestGate) or (
            isinstance(gate, MarginGate | PairedGate)
            and not Fraction(gate.at_least or 0) <= 0 <= Fraction(gate.at_most or 0)
        ):
            found.setdefault((gate.arm, gate.over), []).append(gate.name)
    return found


def failed_as_equals(study: Study, candidate: str, rival: str) -> list[str]:
    """The gates that fail once a coin has decided, game by game, which arm had which episode.

    Agreements stay as they fell: a twin of the candidate would have been swapped along with it.
    """
    scores, gates = admission_scores(study), study.declaration.gates_of(ADMISSION)
    if candidate in scores and rival in scores:
        coin = Random(f"{study.seed} {study.name} {candidate} {rival}")
        pair = scores[candidate], scores[rival]
        tosses = [coin.random() < 0.5 for _ in study.draws[ADMISSION].items]
        for side, arm in enumerate((candidate, rival)):
            scores[arm] = {
                metric: [pair[side ^ toss][metric][game] for game, toss in enumerate(tosses)]
                for metric in study.declaration.metrics
            }
    agreements = [gate.name for gate in gates if isinstance(gate, AgreementGate)]
    return [
        *failed_gates(study, (gate for gate in gates if gate.name not in agreements), scores),
        *(name for name in agreements if not study.gates[name].body.passed),
    ]
