"""The base of gates that compare two arms by a utility, and count wins and losses."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import compress, count
from operator import eq, gt, lt
from typing import Any, ClassVar

from ledger.format.declaration import ComparisonGate, Declaration
from ledger.rules.gates.rule import FigureRule, Measured, Paired
from ledger.rules.gates.scores import DecimalTexts, Scores, by_group, exact_sum
from ledger.wording import counted


class ComparisonRule[C: ComparisonGate](FigureRule[C]):
    figure_name: ClassVar[str]

    def __init__(self, gate: C) -> None:
        super().__init__(gate)
        self.arms = gate.arm, gate.over

    def figure(self, paired: Paired) -> Fraction:
        raise NotImplementedError

    def describe(self) -> str:
        gate = self.gate
        return f"{self.figure_name}, {gate.arm} against {gate.over} by {gate.utility}"

    def measure(self, scores: Scores) -> Measured:
        paired = self._compare(scores, scores.groups if self.tests_signs else None)
        figure = self.figure(paired)
        return Measured(self.meets(figure), figure, paired)

    def step(self, declaration: Declaration, size: int) -> Fraction | None:
        return Fraction(1)

    def names(self) -> Iterator[tuple[str, str]]:
        yield self.gate.utility, "utility"

    def check_written(self, declaration: Declaration, keys: set[str]) -> None:
        if self.fractional_threshold():
            raise self.refusal(f"holds a count, the {self.figure_name}, against a fraction.")

    def _differing(self, size: int) -> int:
        return 0 if self.gate.arm == self.gate.over else size

    def check_design(self, eligible: Scores, share: Fraction) -> None:
        ours, theirs = (eligible.declaration.arms[arm].repeats for arm in self.arms)
        if self.needs_equal_repeats and ours != theirs:
            raise self.refusal(
                f"counts wins with {counted(ours, 'repeat')} against {theirs}, and then one"
                " of two equal models can win most items. Give both arms the same repeats, or use"
                ' kind = "margin" with of = "mean", at_least = 0 and confidence = 0.95.'
            )

    def _compare(self, scores: Scores, groups: Sequence[Hashable] | None) -> Paired:
        utility = scores.declaration.utilities[self.gate.utility]

        def column(arm: str, metric: str) -> Sequence[Any]:
            values = scores.arms[arm].values(metric)
            return values if groups is None else list(map(exact_sum, by_group(values, groups)))

        def keys(first: str, second: str) -> Sequence[Any]:
            # Where less is better the sides swap, since negating a Decimal would round it.
            columns = (
                column(second, term[1:]) if term[0] == "-" else column(first, term)
                for term in utility
            )
            return next(columns) if len(utility) == 1 else list(zip(*columns, strict=True))

        left, right = keys(*self.arms), keys(*reversed(self.arms))
        wins, losses = _wins_and_losses(left, right)
        return Paired(wins, losses, len(left) - wins - losses)


def _wins_and_losses(left: Sequence[Any], right: Sequence[Any]) -> tuple[int, int]:
    if type(left) is DecimalTexts and type(right) is DecimalTexts:
        # Rounding keeps the order, so only unequal texts with equal floats need their exact values.
        wins, losses = _wins_and_losses(left.floats, right.floats)
        tied = compress(count(), map(eq, left.floats, right.floats))
        close = [at for at in tied if left.texts[at] != right.texts[at]]
        more = _wins_and_losses([left[at] for at in close], [right[at] for at in close])
        return wins + more[0], losses + more[1]
    return sum(map(gt, left, right)), sum(map(lt, left, right))


def utility_key(utility: Sequence[str], value: Callable[[str], Any]) -> tuple[Any, ...]:
    """Returns a sort key that is higher for the result that the utility prefers."""
    return tuple(-value(term[1:]) if term[0] == "-" else value(term) for term in utility)
