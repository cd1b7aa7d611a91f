"""The `agreement` gate: the items on which two arms do not tie."""

from fractions import Fraction

from ledger.format.declaration import AgreementGate, Declaration
from ledger.rules.gates.comparison import ComparisonRule
from ledger.rules.gates.rule import KnownRanges, Paired, Range


class AgreementRule(ComparisonRule[AgreementGate]):
    figure_name = "items that do not tie"
    needs_sameness = True

    def figure(self, paired: Paired) -> Fraction:
        return Fraction(paired.wins + paired.losses)

    def range(self, declaration: Declaration, size: int, known: KnownRanges) -> Range:
        return 0, self._differing(size)
