"""Gates, as pure functions of plain scores. Only `RULES` tells the kinds apart."""

from collections.abc import Callable, Iterable
from typing import Any

from ledger.format import declaration
from ledger.rules.gates.agreement import AgreementRule
from ledger.rules.gates.bound import BoundRule
from ledger.rules.gates.comparison import utility_key
from ledger.rules.gates.fact import FactRule
from ledger.rules.gates.margin import MarginRule
from ledger.rules.gates.paired import PairedRule
from ledger.rules.gates.rule import Measured, Paired, Rule
from ledger.rules.gates.scores import Columns, Scores
from ledger.rules.gates.signs import SignTestRule, sign_test

__all__ = [
    "Columns",
    "Measured",
    "Paired",
    "Rule",
    "Scores",
    "failed_gates",
    "rule_of",
    "sign_test",
    "utility_key",
]

RULES: dict[type, Callable[[Any], Rule[Any]]] = {
    declaration.FactGate: FactRule,
    declaration.BoundGate: BoundRule,
    declaration.MarginGate: MarginRule,
    declaration.PairedGate: PairedRule,
    declaration.SignTestGate: SignTestRule,
    declaration.AgreementGate: AgreementRule,
}


def rule_of(gate: declaration.Gate) -> Rule[Any]:
    return RULES[type(gate)](gate)


def failed_gates(gates: Iterable[declaration.Gate], scores: Scores) -> list[str]:
    """The names of those that these scores fail, without working out their bounds."""
    return [
        rule.gate.name
        for rule in map(rule_of, gates)
        if not (set(rule.arms) <= scores.arms.keys() and rule.passes(scores))
    ]
