"""The `paired` gate: the items that an arm wins, minus those that it loses."""

from fractions import Fraction

from ledger.format.declaration import Declaration, PairedGate
from ledger.rules.gates.comparison import ComparisonRule
from ledger.rules.gates.rule import KnownRanges, Paired, Range


class PairedRule(ComparisonRule[PairedGate]):
    figure_name = "wins minus losses"
    needs_equal_repeats = True

    def __init__(self, gate: PairedGate) -> None:
        super().__init__(gate)
        self.needs_edge = not self.meets(Fraction(0))

    def figure(self, paired: Paired) -> Fraction:
        return Fraction(paired.wins - paired.losses)

    def range(self, declaration: Declaration, size: int, known: KnownRanges) -> Range:
        return -self._differing(size), self._differing(size)
