"""The `sign_test` gate: the exact one-sided p-value of an arm's wins, counted in units."""

from decimal import Decimal, localcontext
from fractions import Fraction
from functools import lru_cache

from ledger.format.declaration import Declaration, SignTestGate
from ledger.rules.gates.bounds import DECIMALS
from ledger.rules.gates.comparison import ComparisonRule
from ledger.rules.gates.rule import KnownRanges, Paired, Range
from ledger.rules.gates.scores import Scores
from ledger.wording import counted

_SMALLEST_P = Decimal("1e-100")


class SignTestRule(ComparisonRule[SignTestGate]):
    figure_name = "one-sided sign test p"
    needs_edge = needs_equal_repeats = tests_signs = True

    def __init__(self, gate: SignTestGate) -> None:
        super().__init__(gate)
        self.error_rate = self.at_most

    def figure(self, paired: Paired) -> Fraction:
        return sign_test(paired.wins, paired.losses)

    def range(self, declaration: Declaration, size: int, known: KnownRanges) -> Range:
        return sign_test(self._differing(size), 0), 1

    def step(self, declaration: Declaration, size: int) -> None:
        return None

    def scaled(self, factor: Fraction) -> SignTestGate:
        return self.gate

    def assumption(self, scores: Scores) -> str | None:
        declaration = scores.declaration
        if scores.groups is None and declaration.arms[self.gate.arm].repeats == 1:
            return None
        unit = "item" if scores.groups is None else declaration.group_column
        return (
            f"counts each {unit} as one win or loss, whatever its size. An arm can win most of"
            " them and be no better on average: for that, read the difference and its interval."
        )

    def check_written(self, declaration: Declaration, keys: set[str]) -> None:
        """A p-value is no count, so any threshold may be meant."""

    def check_design(self, eligible: Scores, share: Fraction) -> None:
        super().check_design(eligible, share)
        units = int(eligible.units * share)
        if eligible.groups is not None and sign_test(units, 0) > self.needed[1]:
            raise self.refusal(
                f"counts groups, and {self.gate.partition} would draw about"
                f" {counted(units, 'group')}: too few for p to reach {self.gate.at_most}."
            )


@lru_cache(maxsize=1024)
def sign_test(wins: int, losses: int) -> Fraction:
    """The chance of at least this many wins from a fair coin, to 12 significant digits.

    Whole-number binomials would cost quadratic time at a million items. Sixty digits hold them
    exactly up to about 190 items, and far beyond the twelfth digit after that.
    """
    tosses = wins + losses
    with localcontext(DECIMALS) as context:
        ways = total = Decimal(1)
        for tails in range(1, losses + 1):
            ways = ways * (tosses - tails + 1) / tails
            total += ways
        chance = total / Decimal(2) ** tosses
        context.prec = 12
        return Fraction(max(+chance, _SMALLEST_P))
