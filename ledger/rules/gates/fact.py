"""The `fact` gate: something established before the freeze."""

from ledger.format.declaration import FactGate
from ledger.rules.gates.rule import Measured, Rule
from ledger.rules.gates.scores import Scores


class FactRule(Rule[FactGate]):
    def describe(self) -> str:
        return f"the fact {self.gate.fact}"

    def measure(self, scores: Scores) -> Measured:
        return Measured(scores.facts[self.gate.fact])
