"""A gate in words: what it measures, its threshold, and its figure once it has one."""

from copy import replace
from fractions import Fraction

import msgspec

from ledger.format.bodies import GateOutcome
from ledger.format.declaration import Gate
from ledger.rules.gates import Paired, rule_of, sign_test
from ledger.rules.state import Study
from ledger.views.gauge import Gauge, gauge

_REASONS = {
    "no items": "no drawn item is in its subgroup",
    "one class": "the drawn items are all of one class",
    "too few units": "too few independent units were drawn for a bound at this confidence",
    "no variation": "the scores do not vary, and with no `range` nothing bounds an unseen one",
    "out of range": "a score lies outside its range",
}


class GateView(msgspec.Struct, frozen=True):
    name: str
    about: str
    partition: str
    measure: str
    threshold: str
    needs: str
    """The threshold in symbols."""
    at_least: str | None
    at_most: str | None
    confidence: float | None
    gauge: Gauge | None
    passed: bool | None = None
    figure: str = ""
    exact: str | None = None
    low: str | None = None
    high: str | None = None
    """The one-sided confidence bounds."""
    paired: Paired | None = None
    sign_test: float | None = None
    reason: str = ""
    """Why it could not be computed."""
    comparison: str = ""
    """What the outcome rests on: the bounds, the wins and losses, or the reason."""

    @property
    def word(self) -> str:
        return "pending" if self.passed is None else "passed" if self.passed else "failed"


def recorded_view(study: Study, gate: Gate) -> GateView:
    """The gate as its study has it. Wins and losses get a sign test, where that is valid."""
    entry, rule, declaration = study.gates.get(gate.name), rule_of(gate), study.declaration
    view = gate_view(gate, entry.body if entry else None)
    if view.paired is None:
        return view
    grouped = any(study.labels.get(declaration.group_column, ()))
    if rule.tests_signs:
        unit = f", by {declaration.group_column}" * (grouped and study.format > 1)
        return replace(view, comparison=view.comparison + unit)
    if grouped or len({declaration.arms[arm].repeats for arm in rule.arms}) > 1:
        return view
    chance = float(sign_test(view.paired.wins, view.paired.losses))
    return replace(
        view, sign_test=chance, comparison=f"{view.comparison}; sign test p = {chance:.3g}"
    )


def gate_view(gate: Gate, outcome: GateOutcome | None = None) -> GateView:
    rule = rule_of(gate)
    written = map(gate.limits().get, ("at_least", "at_most"))
    at_least, at_most = limits = [None if at is None else str(at) for at in written]
    level = f"{float(100 * rule.confidence):g}%" if rule.confidence else ""
    words, signs = (("above", "below"), "><") if level else (("at least", "at most"), "≥≤")
    threshold = " and ".join(f"{word} {at}" for word, at in zip(words, limits, strict=True) if at)
    needs = " ".join(f"{sign}{at}" for sign, at in zip(signs, limits, strict=True) if at)
    view = GateView(
        name=gate.name,
        about=gate.about,
        partition=gate.partition,
        measure=rule.describe(),
        threshold=f"{threshold}, with {level} confidence" if level else threshold or "holds",
        needs=f"{needs} at {level}" if level else needs,
        at_least=at_least,
        at_most=at_most,
        confidence=float(rule.confidence) if rule.confidence else None,
        gauge=gauge(None, None, None, rule.thresholds) if rule.thresholds else None,
    )
    if outcome is None:
        return view
    view = replace(view, passed=outcome.passed, exact=outcome.figure)
    if not rule.thresholds:
        return replace(view, figure="holds" if outcome.passed else "does not hold")
    exact = [
        None if at is None else Fraction(at) for at in (outcome.figure, outcome.low, outcome.high)
    ]
    figure, low, high = (None if at is None else number(at, rule.thresholds) for at in exact)
    paired = Paired(*outcome.paired) if outcome.paired else None
    reason = _REASONS.get(outcome.reason or "", "")
    if paired:
        comparison = f"{paired.wins} won, {paired.losses} lost, {paired.ties} tied"
    elif reason:
        comparison = f"not computable: {reason}"
    else:
        sides = ("lower", low, at_least), ("upper", high, at_most)
        bounds = [f"{side} bound {bound}" for side, bound, limit in sides if bound and limit]
        comparison = f"one-sided {level} {' and '.join(bounds)}" if bounds else ""
    return replace(
        view,
        gauge=gauge(exact[0], exact[1], exact[2], rule.thresholds),
        figure=figure or ("none" if reason else "no such arm"),
        low=low,
        high=high,
        paired=paired,
        sign_test=float(exact[0]) if rule.tests_signs and exact[0] is not None else None,
        reason=reason,
        comparison=comparison,
    )


def number(value: Fraction, apart_from: list[Fraction] | None = None) -> str:
    """Formats a figure, with enough digits to tell it from a threshold that it misses."""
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
