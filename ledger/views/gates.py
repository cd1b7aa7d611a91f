"""A gate in words: what it measures, its threshold, and its figure once it has one."""

from dataclasses import dataclass
from fractions import Fraction

from ledger.format.bodies import GateOutcome
from ledger.format.declaration import BoundGate, FactGate, Gate, MarginGate
from ledger.rules.gates import Paired, sign_test


@dataclass(frozen=True)
class GateView:
    name: str
    about: str
    partition: str
    measure: str
    threshold: str
    at_least: str | None
    at_most: str | None
    passed: bool | None = None
    figure: str = ""
    exact: str | None = None
    paired: Paired | None = None
    sign_test: float | None = None

    @property
    def word(self) -> str:
        return "pending" if self.passed is None else "passed" if self.passed else "failed"

    @property
    def comparison(self) -> str:
        if self.paired is None:
            return ""
        wins, losses, ties = self.paired
        return f"{wins} won, {losses} lost, {ties} tied; sign test p = {self.sign_test:.3g}"


def gate_view(gate: Gate, outcome: GateOutcome | None = None) -> GateView:
    limits = (None, None) if isinstance(gate, FactGate) else (gate.at_least, gate.at_most)
    at_least, at_most = (None if limit is None else str(limit) for limit in limits)
    words = [f"{word} {at}" for word, at in (("at least", at_least), ("at most", at_most)) if at]
    threshold = " and ".join(words) or "holds"
    declared = gate.name, gate.about, gate.partition, measure(gate), threshold, at_least, at_most
    if outcome is None:
        return GateView(*declared)
    if isinstance(gate, FactGate):
        figure = "holds" if outcome.passed else "does not hold"
    elif outcome.figure is None:
        figure = "no such arm"
    else:
        figure = number(
            Fraction(outcome.figure), [Fraction(at) for at in (at_least, at_most) if at]
        )
    paired = Paired(*outcome.paired) if outcome.paired else None
    chance = float(sign_test(paired.wins, paired.losses)) if paired else None
    return GateView(*declared, outcome.passed, figure, outcome.figure, paired, chance)


def measure(gate: Gate) -> str:
    if isinstance(gate, FactGate):
        return f"the fact {gate.fact}"
    if isinstance(gate, BoundGate):
        over = f" minus {gate.over}" if isinstance(gate, MarginGate) else ""
        return f"{gate.of} of {gate.metric}, {gate.arm}{over}"
    return f"{gate.figure_name}, {gate.arm} against {gate.over} by {gate.utility}"


def number(value: Fraction, apart_from: list[Fraction] | None = None) -> str:
    """A figure for people, with enough digits not to look like a threshold that it misses."""
    if value.denominator == 1:
        return str(value)
    if abs(value) >= 1000 and not apart_from:
        return str(round(value))
    for digits in range(4, 16):
        text = f"{float(value):.{digits}g}" if abs(value) < 10**300 else str(value)
        shown = Fraction(text)
        if all((shown > at, shown < at) == (value > at, value < at) for at in apart_from or ()):
            return text
    return str(value)
