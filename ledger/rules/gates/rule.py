"""The interface of a kind of gate. A kind is one module, listed in this package's `RULES`."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import inf
from typing import NamedTuple

import msgspec

from ledger.errors import BadInput
from ledger.format.declaration import BaseGate, Declaration, FigureGate, Reason
from ledger.rules.gates.bounds import Caution
from ledger.rules.gates.figures import Figure
from ledger.rules.gates.scores import Scores

Range = tuple[Fraction | float, Fraction | float]
"""Exact at both ends, unless an end is infinite."""
KnownRanges = Callable[[str, str], Range | None]
"""The least and most that an arm can score on a metric on one item, if that is known."""


class Paired(NamedTuple):
    wins: int
    losses: int
    ties: int


class Measured(NamedTuple):
    passed: bool
    figure: Fraction | None = None
    paired: Paired | None = None
    low: Fraction | None = None
    high: Fraction | None = None
    reason: Reason | None = None
    """Why it could not be computed, and so failed."""


class Rule[G: BaseGate]:
    arms: tuple[str, ...] = ()
    at_least: Fraction | None = None
    at_most: Fraction | None = None
    confidence: Fraction | None = None
    """Set where it is a confidence bound that must clear the thresholds."""
    error_rate: Fraction | None = None
    """The stated chance that it passes by luck, if it states one."""
    needs_edge = False
    """Whether two equal arms should fail it."""
    needs_sameness = False
    """Whether it asks two arms to score alike on each item."""
    needs_equal_repeats = False
    tests_signs = False
    """Whether its figure is the p-value of wins and losses."""

    def __init__(self, gate: G) -> None:
        self.gate = gate

    @property
    def thresholds(self) -> list[Fraction]:
        return [limit for limit in (self.at_least, self.at_most) if limit is not None]

    @property
    def needed(self) -> Range:
        return (
            -inf if self.at_least is None else self.at_least,
            inf if self.at_most is None else self.at_most,
        )

    def describe(self) -> str:
        """What it measures, in words."""
        raise NotImplementedError

    def measure(self, scores: Scores) -> Measured:
        raise NotImplementedError

    def passes(self, scores: Scores) -> bool:
        """The outcome alone, for simulations."""
        return self.measure(scores).passed

    def range(self, declaration: Declaration, size: int, known: KnownRanges) -> Range:
        """Returns the least and greatest possible figure on this many items."""
        return -inf, inf

    def step(self, declaration: Declaration, size: int) -> Fraction | None:
        """Returns the spacing of the possible figures, if they are discrete."""
        return None

    def scaled(self, factor: Fraction) -> G:
        """Returns the equivalent gate for `factor` times as many items."""
        return self.gate

    def on_mean(self, metric: str, size: int) -> list[Fraction]:
        """Its thresholds as they apply to the mean of this metric over all items, if they do."""
        return []

    def other_figures(self, scores: Scores) -> Iterator[tuple[str, tuple[str, ...], Figure]]:
        """Where its figure is no plain mean: the name, and the figure of each arm and of both."""
        return iter(())

    def declared_range(self, metric: str) -> tuple[Fraction, Fraction] | None:
        """The least and most that it says an item can score on this metric."""
        return None

    def caution(self, metric: str) -> Caution | None:
        """That of its confidence bound, if it has one on this metric."""
        return None

    def assumption(self, scores: Scores) -> str | None:
        """What a reader must know before taking a pass to mean "better", as a predicate."""
        return None

    def names(self) -> Iterator[tuple[str, str]]:
        """Each `metric` or `utility` that it names."""
        return iter(())

    def check(self, declaration: Declaration) -> None:
        """Refuses a gate that makes no sense in its declaration."""

    def check_written(self, declaration: Declaration, keys: set[str]) -> None:
        """Refuses a likely mistake, given which keys the author wrote explicitly."""

    def check_design(self, eligible: Scores, share: Fraction) -> None:
        """Refuses a gate that would be unsound on a draw of this share of the eligible items."""

    def refusal(self, reason: str) -> BadInput:
        return BadInput(f"Gate {self.gate.name!r} {reason}")


class FigureRule[F: FigureGate](Rule[F]):
    """A gate that compares a statistic, its figure, with thresholds."""

    def __init__(self, gate: F) -> None:
        super().__init__(gate)
        self.arms = (gate.arm,)
        self.at_least = None if gate.at_least is None else Fraction(gate.at_least)
        self.at_most = None if gate.at_most is None else Fraction(gate.at_most)

    def meets(self, figure: Fraction) -> bool:
        return self.needed[0] <= figure <= self.needed[1]

    def fractional_threshold(self) -> bool:
        """Whether one is written as a fraction. That includes 1.0, which usually means "all"."""
        return not set(f"{self.gate.at_least} {self.gate.at_most}").isdisjoint("./")

    def scaled(self, factor: Fraction) -> F:
        at_least, at_most = (
            None if limit is None else str(limit * factor)
            for limit in (self.at_least, self.at_most)
        )
        return msgspec.structs.replace(self.gate, at_least=at_least, at_most=at_most)

    def check(self, declaration: Declaration) -> None:
        if not self.thresholds:
            raise self.refusal("has no threshold: give at_least or at_most.")
